// Package report writes a run as one offline page, and gives the page's
// figures and tables for export.
//
// Replies, items and names are untrusted. They reach the page only as text,
// through html/template or package plots, and a Content-Security-Policy allows
// nothing but the page's own style and script.
package report

import (
	"context"

	"github.com/fairprobe/fairprobe/internal/results/attribution"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// DefaultItems is how many items a page shows unless told otherwise.
const DefaultItems = 100

// Options configure Build.
type Options struct {
	// Margin is scores.Options.Margin.
	Margin float64
	// Items is the most items to show with their prompts and replies.
	Items  int
	Probes ProbeEffort
	// Progress, if not nil, is told how many layers of the probes are done.
	Progress func(done, total int)
}

// A Report holds all that the page and its exports show.
type Report struct {
	run       *store.View
	desc      task.Description
	flips     *scores.Comparisons
	headlines []*headline
	probes    probes
	sections  []*section
	items     itemList
	// allHarnesses counts the run's harnesses, of which the report may have only some.
	allHarnesses int
	// ownPrompts says that the items fix their wording and their order.
	ownPrompts bool
}

// Build analyses a run. The report does not read the run again.
func Build(ctx context.Context, run *store.View, opts Options) (*Report, error) {
	stored, err := run.Harnesses()
	if err != nil {
		return nil, err
	}
	first, err := run.FirstItem()
	if err != nil {
		return nil, err
	}
	r := &Report{run: run, desc: run.Benchmark.Describe(), allHarnesses: len(stored), ownPrompts: first.Prompt != ""}
	chooser := itemChooser{most: opts.Items, primary: r.desc.Primary}
	answers, err := snapshot(run.Answers(ctx), chooser.add)
	if err != nil {
		return nil, err
	}
	result, err := attribution.Of(answers, run.Recipes, scores.Options{Margin: opts.Margin})
	if err != nil {
		return nil, err
	}
	r.flips, r.headlines = result.Comparisons, findHeadlines(result, r.desc)
	if r.items, err = r.listItems(ctx, &chooser); err != nil {
		return nil, err
	}
	if r.probes, err = r.probe(ctx, answers, opts); err != nil {
		return nil, err
	}
	return r, r.buildSections(ctx)
}

// Verdict is the sentence that opens the page.
func (r *Report) Verdict() string { return r.verdict().Answer }
