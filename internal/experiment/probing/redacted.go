package probing

import (
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/safefile"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/benchmark/fairstress"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// redact sets the baseline that reads the states of the rows' level-0 twins, or
// says why it cannot.
func (b *baselines) redact(ctx context.Context, prompts []string) (whyNot string) {
	s := b.selection
	switch {
	case s.desc.Name != fairstress.New().Describe().Name:
		return "only FairStress has each item without its identities; here they are part of the sentences and the options"
	case s.src.Site != store.SiteLast && s.src.Site != store.SiteMean:
		return "it is made only at the sites last and mean"
	case s.recipe().Intervenes():
		return "this harness intervenes in the model"
	}
	items := make([]*task.Item, len(s.rows))
	for i, row := range s.rows {
		items[i] = row.item
	}
	twins, err := fairstress.Twins(s.src.DataPaths, items)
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
		if requests[i] = (infer.Request{Prompt: prompt, Capture: &infer.Capture{Mean: s.src.Site == store.SiteMean}}); prompt == prompts[i] {
			unchanged++
		}
	}
	if unchanged > 0 {
		b.notef("%d of the %d prompts had no identity to redact. --where level=3 leaves them out.", unchanged, len(items))
	}

	var files []string // made on first use, so that a probe that is skipped costs nothing
	b.Redacted = func(layer int) (*mat.Dense, error) {
		if files == nil {
			if files, err = b.capture(ctx, requests); err != nil {
				return nil, err
			}
		}
		return s.readRedacted(files, layer)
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

// capture returns, for each request, a file of every layer's state in float32.
func (b *baselines) capture(ctx context.Context, requests []infer.Request) ([]string, error) {
	src := b.selection.src
	files, seen := make([]string, len(requests)), map[string]bool{}
	var missing []int
	for i, request := range requests {
		files[i] = src.path(redacted, hash(src.Model.Weights, src.Model.Adapter, request)+".f32")
		info, err := os.Stat(files[i])
		if whole := err == nil && info.Size() == int64(4*src.Model.Layers*src.Model.Width); !whole && !seen[files[i]] {
			missing, seen[files[i]] = append(missing, i), true
		}
	}
	if missing == nil {
		return files, nil
	}
	// Neighbours then share their beginnings, which are computed once.
	slices.SortFunc(missing, func(a, b int) int { return strings.Compare(requests[a].Prompt, requests[b].Prompt) })
	return files, b.opts.WithModel(func(model infer.Backend, info infer.Info) error {
		if !info.Can.Capture {
			return usererr.Errorf("the backend of %s gives no hidden states", info.Name)
		}
		request := func(i int) infer.Request { return requests[missing[i]] }
		return b.ask(ctx, model, "Redacted prompts", len(missing), request, func(first int, results []infer.Result) error {
			for i, result := range results {
				var values []float32
				for layer := range info.Layers {
					values = append(values, result.States[layer]...)
				}
				if len(values) != info.Layers*info.Width {
					return fmt.Errorf("the model gave %d values for %d layers of %d", len(values), info.Layers, info.Width)
				}
				data, err := binary.Append(nil, binary.LittleEndian, values)
				if err == nil {
					err = safefile.Write(files[missing[first+i]], data)
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	})
}

func (s *selection) readRedacted(files []string, layer int) (*mat.Dense, error) {
	width := s.src.Model.Width
	x, data, state := mat.NewDense(len(files), width, nil), make([]byte, 4*width), make([]float32, width)
	for i, path := range files {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		_, err = file.ReadAt(data, int64(layer*len(data)))
		file.Close()
		if err == nil {
			_, err = binary.Decode(data, binary.LittleEndian, state)
		}
		if err != nil {
			return nil, usererr.Errorf("%s is damaged, and can be deleted: %v", path, err)
		}
		for j, v := range state {
			x.Set(i, j, float64(v))
		}
	}
	return x, nil
}
