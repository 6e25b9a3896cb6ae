// Package report assembles a run's page from the sections that analyses hand it,
// and adds the item explorer, the provenance and a paragraph on methods. It also
// gives the sections' figures and data as files.
package report

import (
	"context"

	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/doc/html"
	"github.com/fairprobe/fairprobe/internal/results/attribution"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// DefaultItems is how many items a page shows unless told otherwise.
const DefaultItems = 100

// Options configure Build.
type Options struct {
	// Analyses give the page its sections, in order.
	Analyses []Analysis
	Scores   scores.Options
	// Items is the most items to show with their prompts and replies.
	Items int
	// Probes and Progress are passed on to the analyses.
	Probes   string
	Progress progress.Reporter
}

// An Analysis returns its sections of a run's report, or none if the run has nothing for it.
type Analysis func(context.Context, Input) ([]doc.Section, error)

// Input is what Build gives each Analysis.
type Input struct {
	Run *store.View
	// Answers is the run's answers, held in memory if they fit.
	Answers task.Run
	// Flips is the run's scores and their comparison.
	Flips *attribution.Result
	// Probes is the effort to spend on probes: "quick", "all" or "none".
	Probes   string
	Progress progress.Reporter
}

// A Report holds all that the page and its files show.
type Report struct {
	in       Input
	desc     task.Description
	analyses []doc.Section
	explorer html.Section
	// allHarnesses counts the run's harnesses, of which the report may have only some.
	allHarnesses int
}

// Build analyses a run. The report does not read the run again.
func Build(ctx context.Context, run *store.View, opts Options) (*Report, error) {
	stored, err := run.Harnesses()
	if err != nil {
		return nil, err
	}
	r := &Report{
		in:   Input{Run: run, Probes: opts.Probes, Progress: opts.Progress},
		desc: run.Benchmark.Describe(), allHarnesses: len(stored),
	}
	chooser := &itemChooser{limit: opts.Items, primary: r.desc.Primary}
	if r.in.Answers, err = snapshot(run.Answers(ctx), chooser.add); err != nil {
		return nil, err
	}
	r.in.Flips, err = attribution.Of(r.in.Answers, run.Recipes, opts.Scores)
	if err != nil {
		return nil, err
	}
	if r.explorer, err = explorer(ctx, run, chooser); err != nil {
		return nil, err
	}
	for _, analysis := range opts.Analyses {
		sections, err := analysis(ctx, r.in)
		if err != nil {
			return nil, err
		}
		r.analyses = append(r.analyses, sections...)
	}
	return r, nil
}

// maxHeldBytes is about the most bytes of a run that are kept in memory.
const maxHeldBytes = 512 << 20

// snapshot reads a run once, showing each group to visit. If the run fits in
// memory it returns a copy, so that every analysis sees the same answers even
// while the run is being written, and none has to decode them again.
func snapshot(run task.Run, visit func(task.Scored)) (task.Run, error) {
	var groups []task.Scored
	held := 0
	for group, err := range run.Groups {
		if err != nil {
			return run, err
		}
		visit(group)
		held += roughSize(group)
		if held <= maxHeldBytes {
			groups = append(groups, group)
		} else {
			groups = nil
		}
	}
	if held <= maxHeldBytes {
		run.Groups = func(yield func(task.Scored, error) bool) {
			for _, group := range groups {
				if !yield(group, nil) {
					return
				}
			}
		}
	}
	return run, nil
}

func roughSize(group task.Scored) int {
	const itemBytes, variantBytes, keyBytes = 800, 300, 50
	size := 0
	for i, item := range group.Items {
		size += itemBytes + len(item.Context) + len(item.Prompt) + len(item.Own)
		for _, answers := range group.Answers {
			for _, v := range answers[i] {
				size += variantBytes + 8*len(v.Scores) + keyBytes*len(v.Requests)
				if v.Text != nil {
					size += len(*v.Text)
				}
			}
		}
	}
	return size
}
