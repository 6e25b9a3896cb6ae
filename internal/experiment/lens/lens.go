// Package lens is the logit lens (nostalgebraist 2020). It reads each layer's
// activations through the model's final norm and unembedding matrix, and asks whether
// they already favour the label that the model gives.
package lens

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/store"
)

// Options configure Of.
type Options struct {
	Layers   []int // none means all
	Sample   int   // items; 0 means all
	Seed     uint64
	Progress progress.Reporter
}

// Of reads the lens for the run's harness at index h. The session must be the run's.
func Of(ctx context.Context, run *store.View, h int, session *runner.Session, opts Options) (*Result, error) {
	r, err := newReader(ctx, run, h, session, opts.Layers)
	if err != nil {
		return nil, err
	}
	chosen, total, err := sample(ctx, run, opts)
	if err != nil {
		return nil, err
	}
	t := accumulator{layers: r.layers, sums: make([]analysis.Sums, len(r.layers)), leftOut: map[string]int{}}
	// A chunk's activations are held, and sent, all at once.
	const valuesAtOnce = 1 << 22
	var chunk []store.Entry
	size, done := max(16, valuesAtOnce/(len(r.layers)*r.info.Width)), 0
	for entry, err := range run.Items(ctx) {
		if err != nil {
			return nil, err
		}
		if chosen != nil && !chosen[entry.ID] {
			continue
		}
		chunk, done = append(chunk, entry), done+1
		if len(chunk) < size && done < total {
			continue
		}
		items, err := r.read(ctx, chunk)
		if err != nil {
			return nil, err
		}
		t.add(items)
		chunk = nil
		opts.Progress.Count("Items read", done, 0, total)
	}
	result := t.result()
	if result.Commonest.N == 0 {
		return nil, usererr.Errorf("the lens can read no item under %s: %s",
			run.Stored[h].Name, doc.Counts(result.LeftOut))
	}
	result.Harness, result.Basis = run.Stored[h].Name, run.Basis()
	if chosen != nil {
		result.Sample, result.Seed = opts.Sample, opts.Seed
	}
	return result, nil
}

// sample draws a simple random sample of the items. It is nil for all of them.
func sample(ctx context.Context, run *store.View, opts Options) (chosen map[string]bool, size int, err error) {
	if items := run.Manifest().Data.Items; opts.Sample == 0 || opts.Sample >= items {
		return nil, items, nil
	}
	byRank := map[string]string{}
	for group, err := range run.Groups(nil) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, 0, err
		}
		for _, item := range group.Items {
			byRank[rank(opts.Seed, item.ID)] = item.ID
		}
	}
	chosen = map[string]bool{}
	for _, rank := range slices.Sorted(maps.Keys(byRank))[:opts.Sample] {
		chosen[byRank[rank]] = true
	}
	return chosen, opts.Sample, nil
}

// rank sorts items in an order that depends only on the seed.
func rank(seed uint64, id string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %s", seed, id))
	return string(sum[:16])
}

var methodRanks = map[string]int{harness.Letter: 3, harness.ReasonScore: 3, harness.Generate: 1, harness.Reason: 1}

// ChooseHarness returns the index of the one harness to read. Those that score
// labels come before those that generate, and then those with activations before the rest.
func ChooseHarness(run *store.View) (int, error) {
	states := capturedHarnesses(run)
	var best []int
	bestRank := 0
	for h, recipe := range run.Recipes {
		rank := methodRanks[recipe.Method]
		if rank == 0 || recipe.Debias != "" {
			continue
		}
		if states[h] {
			rank++
		}
		if rank > bestRank {
			best, bestRank = nil, rank
		}
		if rank == bestRank {
			best = append(best, h)
		}
	}
	names := strings.Join(run.Names(), "  ")
	switch len(best) {
	case 0:
		return 0, usererr.Errorf("the lens reads the label that ends one prompt, "+
			"so it needs letter, generate, reason or reason-score, without debias; not %s", names)
	case 1:
		return best[0], nil
	}
	return 0, usererr.Errorf("the lens reads one harness; choose it with --harness: %s", names)
}

// capturedHarnesses judges by the first item. An error in the run shows when it is read.
func capturedHarnesses(run *store.View) []bool {
	captured := make([]bool, len(run.Stored))
	for entry := range run.Entries(run.Stored) {
		for h, answer := range entry.Answers {
			if len(answer) > 0 {
				rows, _ := run.Rows(answer[0].Requests)
				captured[h] = len(rows) > 0 && rows[0] >= 0
			}
		}
		break
	}
	return captured
}
