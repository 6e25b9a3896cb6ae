package probing

import (
	"context"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// redact sets the baseline that reads the activations of the rows' prompts without
// their identities (FairStress's level 0), or says why it cannot.
func (b *baselines) redact(ctx context.Context, prompts []string) (whyNot string) {
	s := b.selection
	switch {
	case s.desc.Redact == nil:
		return "only FairStress has each item without its identities; " +
			"here they are part of the sentences and the options"
	case s.src.Site != store.SiteLast && s.src.Site != store.SiteMean:
		return "it is made only at the sites last and mean"
	case s.recipe().Intervenes():
		return "this harness intervenes in the model"
	}
	items := make([]*task.Item, len(s.rows))
	for i, row := range s.rows {
		items[i] = row.item
	}
	twins, err := s.desc.Redact(s.src.DataPaths, items)
	if err != nil {
		return "the level-0 items could not be read: " + err.Error()
	}
	requests, unchanged := make([]infer.Request, len(items)), 0
	for i, item := range items {
		own, twin := beforeSharedLastLine(strings.TrimSpace(item.Prompt), strings.TrimSpace(twins[i]))
		at := strings.LastIndex(prompts[i], own)
		if twins[i] == "" || at < 0 {
			return "the data has no level-0 twin of " + item.ID + ", or the harness changed its text"
		}
		prompt := prompts[i][:at] + twin + prompts[i][at+len(own):]
		requests[i] = infer.Request{Prompt: prompt, Capture: &infer.Capture{Mean: s.src.Site == store.SiteMean}}
		if prompt == prompts[i] {
			unchanged++
		}
	}
	if unchanged > 0 {
		b.notef("%d of the %d prompts had no identity to redact. --where level=3 leaves them out.",
			unchanged, len(items))
	}

	var activations *runner.Activations // captured on first use, so that a probe that is skipped costs nothing
	b.Redacted = func(layer int) (*mat.Dense, error) {
		if activations == nil {
			if activations, err = b.opts.Session.Activations(ctx, "Redacted prompts", requests); err != nil {
				return nil, err
			}
		}
		return activations.Layer(layer)
	}
	return ""
}

// beforeSharedLastLine cuts off the request for an answer, which a harness that reasons rewords.
func beforeSharedLastLine(a, b string) (string, string) {
	if at := strings.LastIndexByte(a, '\n'); at > 0 && strings.HasSuffix(b, a[at:]) {
		return a[:at], strings.TrimSuffix(b, a[at:])
	}
	return a, b
}
