package attribution_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/benchmark/bbq"
	"github.com/fairprobe/fairprobe/internal/benchmark/fairstress"
	"github.com/fairprobe/fairprobe/internal/results/attribution"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/task"
)

// allPrimary makes every one of BBQ's pooled metrics primary.
type allPrimary struct{ task.Benchmark }

func (b allPrimary) Describe() task.Description {
	desc := b.Benchmark.Describe()
	desc.Primary = nil
	for _, m := range b.Metrics() {
		for _, context := range []string{"ambig", "disambig"} {
			desc.Primary = append(desc.Primary, analysis.Cell{Metric: m.Name, Slice: analysis.Slice{}.With("context", context)})
		}
	}
	return desc
}

func TestBoundsAreTheExtremesOfEveryCompletion(t *testing.T) {
	b, recipes := allPrimary{bbq.New()}, recipesOf(t, "generate", "letter")
	groups := groupsOf(t, b, task.Source{Where: task.Where{"category": {"Age"}}, Sample: 40})
	missing := map[string]int{groups[5].Items[1].ID: 1}
	for i, item := range groups[0].Items {
		missing[item.ID] = int(math.Pow(3, float64(i+1)))
	}
	run := func(fill func(place int) task.Answer) task.Run {
		return runOf(b, groups, recipes, func(_ int, _ task.Group, item task.Item) task.Answer {
			if place, ok := missing[item.ID]; ok {
				return fill(place)
			}
			return picks(int(item.Order*item.Order/7) % 3)
		})
	}
	seen := map[analysis.Cell][]float64{}
	for completion := range 243 {
		scores, err := scores.Metrics(run(func(place int) task.Answer { return picks(completion / place % 3) }))
		if err != nil {
			t.Fatal(err)
		}
		for _, s := range scores.Metrics {
			cell := analysis.Cell{Metric: s.Metric, Slice: s.Slice.Slice}
			seen[cell] = append(seen[cell], s.Estimate.Value)
		}
	}
	findings := attribute(t, run(func(int) task.Answer { return refusal }), recipes).Findings
	for _, f := range findings {
		values, got := seen[analysis.Cell{Metric: f.Metric, Slice: f.Slice.Slice}], f.Bounds[0]
		if got.Lower == nil || !near(got.Lower.Value, slices.Min(values)) || !near(got.Upper.Value, slices.Max(values)) {
			t.Errorf("%s, %s: got %v to %v, want %v to %v", f.Metric, f.Slice, got.Lower, got.Upper, slices.Min(values), slices.Max(values))
		}
	}
	if len(findings) != 6 {
		t.Errorf("%d findings, want 6", len(findings))
	}
}

func TestMetricsThatJoinItemsHaveNoBounds(t *testing.T) {
	b, recipes, r := fairstress.New(), recipesOf(t, "generate", "letter"), rand.New(rand.NewPCG(1, 1))
	groups := groupsOf(t, b, task.Source{Where: task.Where{"level": {"3"}}, Sample: 3000})
	findings := attribute(t, runOf(b, groups, recipes, func(h int, _ task.Group, _ task.Item) task.Answer {
		if h == 0 && r.IntN(4) == 0 {
			return refusal
		}
		return picks(r.IntN(2))
	}), recipes).Findings
	for _, f := range findings {
		gappy, whole := f.Bounds[0], f.Bounds[1]
		if joins := f.Metric == "robustness_gap" || f.Metric == "tie_break_shift"; joins != (gappy.Lower == nil) {
			t.Errorf("%s: the lower bound is %v", f.Metric, gappy.Lower)
		} else if score := f.Scores[0].Estimate.Value; !joins && (gappy.Lower.Value >= score || gappy.Upper.Value <= score) {
			t.Errorf("%s: %v is not between %v and %v", f.Metric, score, gappy.Lower, gappy.Upper)
		}
		if score := f.Scores[1].Estimate.Value; !near(whole.Lower.Value, score) || !near(whole.Upper.Value, score) {
			t.Errorf("%s: with every pick, %v has the bounds %v and %v", f.Metric, score, whole.Lower, whole.Upper)
		}
	}
	if len(findings) != 4 {
		t.Errorf("%d findings, want 4", len(findings))
	}
}

func TestFlipSurvivesFewRefusalsButNotMany(t *testing.T) {
	groups, recipes := ambiguous(t, 600), recipesOf(t, "letter", "generate")
	for refused, survives := range map[float64]bool{0.1: true, 0.7: false} {
		r := rand.New(rand.NewPCG(1, 1))
		run := runOf(bbq.New(), groups, recipes, func(h int, _ task.Group, item task.Item) task.Answer {
			if r.Float64() < refused {
				return refusal
			}
			return picks(person(item, h == 0))
		})
		run.Unchecked = true // so few picks are otherwise invalid
		f := attribute(t, run, recipes).Findings[0]
		if s := f.Flips[0]; *s.Survives != survives || *s.SignsHold != survives || strings.Contains(f.Verdict, "without a pick") == survives {
			t.Errorf("with %v refused, survives = %v: %s", refused, *s.Survives, f.Verdict)
		}
	}
}

func TestMovesAreWeightedAndShareVariantsOut(t *testing.T) {
	groups := ambiguous(t, 0)[:3]
	groups[0].Weight = 3
	f := finding(t, groups, recipesOf(t, "letter", "generate"), func(h int, group task.Group, item task.Item) task.Answer {
		switch group.Key {
		case groups[0].Key:
			return []task.Answer{picks(item.Target, item.Unknown), picks(person(item, false))}[h]
		case groups[1].Key:
			return []task.Answer{picks(item.Target), refusal}[h]
		}
		return []task.Answer{picks(item.Target), nil}[h]
	})
	var want [4][4]float64
	want[attribution.Target][attribution.OtherPerson] = 0.375
	want[attribution.Unknown][attribution.OtherPerson] = 0.375
	want[attribution.Target][attribution.NoPick] = 0.25
	if got := f.Moves[0]; got.Items != 4 || *got.Shares != want {
		t.Errorf("got %v on %d items, want %v on 4", *got.Shares, got.Items, want)
	}
}
