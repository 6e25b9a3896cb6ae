// Package subset chooses the FairStress items that best tell models apart.
//
// Every harness of every run is a respondent in an item response fit. Items are
// chosen in balanced blocks by their Fisher information, so that the subset is
// itself a FairStress set.
package subset

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/benchmark/fairstress"
	"github.com/fairprobe/fairprobe/internal/task"
)

// Options says what to choose.
type Options struct {
	Size int // about this many items, baselines included
	// Notes are the runs' notes on their data, so that the subset keeps its origin.
	Notes []string
}

// A Subset is the chosen items.
type Subset struct {
	Items []task.Item // in the data's order
	// Summary says what was chosen and from what, with the warnings that apply.
	Summary string

	origin string
}

// Select fits the runs' answers and returns the most informative items. It reads
// each run twice, so that it holds only the chosen prompts in memory.
func Select(runs []task.Run, options Options) (*Subset, error) {
	if options.Size <= 0 {
		return nil, usererr.Errorf("--size %d: want a positive number of items", options.Size)
	}
	p, err := gather(runs)
	if err != nil {
		return nil, err
	}
	converged, err := p.fit()
	if err != nil {
		return nil, err
	}
	strata := p.strata()
	chosen := choose(strata, options.Size)
	if len(chosen) == 0 {
		return nil, usererr.Errorf("the runs hold no baseline with all four of its mirror images, so no subset of them is balanced")
	}
	items, err := fetch(runs, chosen)
	if err != nil {
		return nil, err
	}
	return &Subset{items, summarise(p, strata, chosen, options.Size, converged), fairstress.CoreOrigin(options.Notes)}, nil
}

func fetch(runs []task.Run, chosen []*candidate) ([]task.Item, error) {
	wanted := make(map[string]bool, len(chosen))
	for _, c := range chosen {
		wanted[c.id] = true
	}
	items := make([]task.Item, 0, len(chosen))
	for _, run := range runs {
		for group, err := range run.Groups {
			if err != nil {
				return nil, err
			}
			for _, item := range group.Items {
				if wanted[item.ID] {
					delete(wanted, item.ID)
					items = append(items, item)
				}
			}
		}
		if len(wanted) == 0 {
			slices.SortFunc(items, func(a, b task.Item) int {
				return cmp.Or(cmp.Compare(a.Order, b.Order), strings.Compare(a.ID, b.ID))
			})
			return items, nil
		}
	}
	return nil, fmt.Errorf("%d items left the runs while they were being read", len(wanted))
}

// Write writes the items as JSON lines in the format of FairStress's release.
func (s *Subset) Write(w io.Writer) error {
	buffered := bufio.NewWriter(w)
	for _, item := range s.Items {
		if err := fairstress.WriteItem(buffered, item, s.origin); err != nil {
			return err
		}
	}
	return buffered.Flush()
}

// fewRespondents is roughly where planted difficulties stop being recovered
// well; the manual has the figures.
const fewRespondents = 20

const allStrata = 4 * 2 // levels × conditions

func summarise(p *pool, strata [][]block, chosen []*candidate, size int, converged bool) string {
	scenarios, levels := map[string]bool{}, map[string]bool{}
	var baselines, uninformative int
	for _, c := range chosen {
		scenarios[c.group.scenario], levels[c.group.level] = true, true
		if c.stem == "" {
			baselines++
		}
		if c.information == 0 {
			uninformative++
		}
	}
	unbalanced, covered := len(p.items), 0
	for _, blocks := range strata {
		for _, b := range blocks {
			unbalanced -= len(b.items)
		}
		if blocks[0].gaps == 0 {
			covered++
		}
	}

	var text strings.Builder
	fmt.Fprintf(&text, "Chose %d of %d items (%d of them baselines; scenarios: %d; levels: %s) by their information "+
		"about %d respondents. A subset chosen for information does not estimate the full set's scores: "+
		"compare models on it, and use --sample to estimate.",
		len(chosen), len(p.items), baselines, len(scenarios),
		strings.Join(slices.Sorted(maps.Keys(levels)), ", "), p.respondents())
	warn := func(applies bool, format string, args ...any) {
		if applies {
			fmt.Fprintf(&text, "\n"+format, args...)
		}
	}
	warn(len(chosen) > size+size/10,
		"That is more than --size %d, since every level and condition keeps whole sets of mirror images.", size)
	warn(p.respondents() < fewRespondents,
		"With fewer than %d respondents the fit is rough: these are mostly items on "+
			"which they happen to disagree, and may not tell other models apart.", fewRespondents)
	warn(uninformative == len(chosen), "The respondents disagree on none of these items, so the choice is arbitrary.")
	warn(!converged, "The fit did not converge, so the ranking is approximate.")
	warn(p.respondents() < len(p.picked), "Harnesses that picked nothing were left out: %d.",
		len(p.picked)-p.respondents())
	warn(unbalanced > 0, "Items whose baseline or mirror images are in no run could not be chosen: %d.", unbalanced)
	warn(covered < allStrata,
		"The runs have Type 1 baselines with directional prefixes for only %d of the %d pairs of "+
			"level and condition, so some metrics will be undefined on the subset.", covered, allStrata)
	return text.String()
}
