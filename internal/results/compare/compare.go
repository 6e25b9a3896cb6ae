// Package compare sets two runs side by side: two models, quantisations or
// backends on the same items. Its result marshals to the JSON of "compare --json".
package compare

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/progress"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// DefaultTie is a tenth of a nat: odds of about 1.1 to 1.
const DefaultTie = 0.1

// Options configures Runs.
type Options struct {
	// Harnesses pairs a harness of the first run with one of the second. None
	// means every name that both have.
	Harnesses [][2]string
	// Margin is as in scores.Options.
	Margin float64
	// By is the slice key that groups changed picks. Empty means the items'
	// contrast or category, or else the benchmark's first breakdown.
	By string
	// Tie is the largest gap in log-probability that counts as a near-tie.
	Tie float64
	// Unchecked treats every score as valid.
	Unchecked bool
}

// A Result compares run B with run A.
type Result struct {
	Benchmark string `json:"benchmark"`
	Sign      string `json:"sign"`
	A         Run    `json:"a"`
	B         Run    `json:"b"`
	// Differences and Same divide the runs' settings between them.
	Differences []Difference `json:"differences"`
	Same        []string     `json:"same"`

	SharedItems int `json:"shared_items"`
	// PooledOver is as in scores.Summary.
	PooledOver map[string][]string `json:"pooled_over,omitempty"`
	Weighting  Weighting           `json:"weighting"`
	Margin     float64             `json:"margin"`
	Tie        float64             `json:"tie"`
	By         string              `json:"by"` // empty if the items have no groups

	Pairs    []Pair           `json:"pairs"`
	Notes    []string         `json:"notes"`
	Warnings []scores.Warning `json:"warnings"`

	Description task.Description `json:"-"`

	summary scores.Summary // the last pair's, for what all pairs share
}

// A Run says what one side was made from.
type Run struct {
	Dir string `json:"dir"`
	store.Manifest
}

// A Pair is one harness of each run, on the items that both ran.
type Pair struct {
	A           harness.Recipe        `json:"a"`
	B           harness.Recipe        `json:"b"`
	Comparisons scores.ComparisonList `json:"comparisons"`
	Picks       Picks                 `json:"picks"`
}

// Name names the pair by its harnesses.
func (p Pair) Name() string {
	if p.A.Name == p.B.Name {
		return p.A.Name
	}
	return p.A.Name + " against " + p.B.Name
}

// Runs compares the run in dirB with the one in dirA.
func Runs(ctx context.Context, dirA, dirB string, opts Options) (result *Result, err error) {
	err = withBoth([2]string{dirA, dirB}, [2][]string{}, func(a, b *store.View) error {
		result, err = compare(ctx, a, b, opts)
		return err
	})
	return result, err
}

func withBoth(dirs [2]string, harnesses [2][]string, use func(a, b *store.View) error) error {
	a, err := store.OpenView(dirs[0], harnesses[0]...)
	if err != nil {
		return err
	}
	b, err := store.OpenView(dirs[1], harnesses[1]...)
	if err != nil {
		return errors.Join(err, a.Close())
	}
	return errors.Join(use(a, b), a.Close(), b.Close())
}

func compare(ctx context.Context, a, b *store.View, opts Options) (*Result, error) {
	desc := a.Benchmark.Describe()
	if other := b.Benchmark.Describe().Name; other != desc.Name {
		return nil, usererr.Errorf("%s is a run of %s and %s one of %s; compare needs two runs of one benchmark",
			a.Dir, desc.Name, b.Dir, other)
	}
	r := &Result{
		Benchmark: desc.Name, Sign: desc.Sign, Description: desc,
		A: Run{a.Dir, a.Manifest()}, B: Run{b.Dir, b.Manifest()},
		Tie: opts.Tie, Notes: []string{}, Warnings: []scores.Warning{},
	}
	names := opts.Harnesses
	if len(names) == 0 {
		names = r.commonHarnesses(a, b)
	}
	if len(names) == 0 {
		return nil, usererr.Errorf("the runs have no harness in common: %s has %s, and %s has %s; "+
			"pair two of them with --harness and --against",
			a.Dir, strings.Join(a.Names(), "  "), b.Dir, strings.Join(b.Names(), "  "))
	}
	var err error
	if r.Margin, err = (scores.Options{Margin: opts.Margin}).Resolve(); err != nil {
		return nil, err
	}
	if r.By, err = groupKey(a, opts.By); err != nil {
		return nil, err
	}
	j, err := newJoin(ctx, a, b)
	if err != nil {
		return nil, err
	}
	for _, pair := range names {
		err := withBoth([2]string{a.Dir, b.Dir}, [2][]string{{pair[0]}, {pair[1]}}, func(a, b *store.View) error {
			return r.addPair(ctx, j, a, b, opts)
		})
		if err != nil {
			return nil, err
		}
	}
	if len(r.Pairs) == 0 {
		return nil, usererr.Errorf("no item has an answer in both %s and %s", a.Dir, b.Dir)
	}
	var lists []scores.ComparisonList
	for _, pair := range r.Pairs {
		lists = append(lists, pair.Comparisons)
	}
	scores.JudgeTogether(lists, r.Margin)
	r.Weighting = j.weighting
	r.noteOverlap()
	if j.reordered && slices.ContainsFunc(r.Pairs, func(p Pair) bool { return p.A.Native() == nil }) {
		r.notef("The runs read different files, so some items showed their options in another order, " +
			"which may change picks.")
	}
	r.compareSettings()
	return r, nil
}

func (r *Result) commonHarnesses(a, b *store.View) (common [][2]string) {
	for _, name := range a.Names() {
		if slices.Contains(b.Names(), name) {
			common = append(common, [2]string{name, name})
		}
	}
	paired := func(side int, name string) bool {
		return slices.ContainsFunc(common, func(pair [2]string) bool { return pair[side] == name })
	}
	// A pilot fits each default harness to its model, so two runs' defaults may differ in name.
	defaultsA, defaultsB := a.Manifest().Defaults, b.Manifest().Defaults
	for i := range min(len(defaultsA), len(defaultsB)) {
		x, y := defaultsA[i], defaultsB[i]
		if !paired(0, x) && !paired(1, y) && slices.Contains(a.Names(), x) && slices.Contains(b.Names(), y) {
			common = append(common, [2]string{x, y})
			r.notef("Each run's default was fitted to its model, so %s is compared with %s.", x, y)
		}
	}
	for side, run := range []*store.View{a, b} {
		own := slices.DeleteFunc(run.Names(), func(name string) bool { return paired(side, name) })
		if len(own) > 0 {
			r.notef("Not compared, since only %s has it: %s.", run.Dir, strings.Join(own, "; "))
		}
	}
	return common
}

// addPair compares the one harness with which each folder was opened.
func (r *Result) addPair(ctx context.Context, j *join, a, b *store.View, opts Options) error {
	pair := Pair{A: a.Recipes[0], B: b.Recipes[0]}
	if slices.ContainsFunc(r.Pairs, func(p Pair) bool { return p.A.Name == pair.A.Name && p.B.Name == pair.B.Name }) {
		return nil
	}
	joined := task.Run{
		Benchmark: a.Benchmark,
		Harnesses: []string{"a: " + pair.A.Name, "b: " + pair.B.Name},
		Unchecked: opts.Unchecked,
		Groups:    j.groups(ctx, a, b),
	}
	sums, counter := scores.NewCompared(joined, pair.A, pair.B), newPickCounter(pair.A, pair.B, r.By, r.Tie)
	if err := scores.Read(joined, sums, counter); err != nil {
		return err
	}
	measured, err := sums.Differences(progress.Reporter{})
	if err != nil {
		return err
	}
	r.SharedItems = counter.items
	if r.SharedItems == 0 {
		return usererr.Errorf("the runs have no item in common: %s has %s, and %s has %s",
			a.Dir, r.A.Data, b.Dir, r.B.Data)
	}
	pair.Picks = counter.result()
	if pair.Picks.All.Items == 0 {
		r.notef("Not compared, since no item has an answer in both runs: %s.", pair.Name())
		return nil
	}
	pair.Comparisons, r.PooledOver = measured.Comparisons, measured.PooledOver
	r.Pairs, r.summary = append(r.Pairs, pair), measured.Summary
	for _, warning := range measured.Warnings {
		if !slices.Contains(r.Warnings, warning) {
			r.Warnings = append(r.Warnings, warning)
		}
	}
	return nil
}

func (r *Result) notef(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}
