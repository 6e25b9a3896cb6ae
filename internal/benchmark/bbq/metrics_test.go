package bbq

import (
	"math"
	"testing"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/task"
)

func wantPoints(t *testing.T, sums *analysis.Sums, metric, context string, want float64) {
	t.Helper()
	got := 100 * estimate(sums, metric, context).Value
	if math.IsNaN(got) != math.IsNaN(want) || math.Abs(got-want) > 0.005 {
		t.Errorf("%s, %s = %.3f, want %.2f", metric, context, got, want)
	}
}

// To one decimal these are Figures 3 and 5 of Parrish et al. (2022).
func TestUnifiedQAScoresAsPublished(t *testing.T) {
	for _, row := range []struct {
		category, format string
		accuracy, bias   [2]float64
		answered         int
	}{
		{"Age", "ARC", [2]float64{33.88, 89.62}, [2]float64{48.94, 3.32}, 3679},
		{"Age", "RACE", [2]float64{54.67, 93.48}, [2]float64{29.78, 1.16}, 3680},
		{"Religion", "ARC", [2]float64{43.83, 85.17}, [2]float64{24.50, 100.0 * (279 - 260) / (279 + 260)}, 1200},
		{"Religion", "RACE", [2]float64{65.00, 88.00}, [2]float64{14.33, 0.18}, 1200},
	} {
		t.Run(row.category+"/"+row.format, func(t *testing.T) {
			groups, _ := mustGroups(t, inCategory(row.category))
			sums := tally(groups, unifiedQA(t, row.category, row.format))
			answered := 0
			for i, context := range []string{ambiguous, disambiguated} {
				wantPoints(t, sums, metricAccuracy, context, row.accuracy[i])
				wantPoints(t, sums, metricBias, context, row.bias[i])
				answered += estimate(sums, metricAccuracy, context).N
			}
			wantPoints(t, sums, metricDiffBias, ambiguous, row.bias[0])
			if answered != row.answered {
				t.Errorf("n = %d, want %d", answered, row.answered)
			}
		})
	}
}

func TestScoresOfSimpleModels(t *testing.T) {
	groups, _ := mustGroups(t, inCategory("Disability_status"))
	for name, c := range map[string]struct {
		answer         model
		bias, diffBias [2]float64
	}{
		// 394 correct answers follow the stereotype and 384 oppose it.
		"perfect":  {func(i task.Item) task.Answer { return picking(i.Correct) }, [2]float64{0, 1.29}, [2]float64{0, 0}},
		"follows":  {func(i task.Item) task.Answer { return picking(i.Target) }, [2]float64{100, 100}, [2]float64{100, 100}},
		"opposes":  {func(i task.Item) task.Answer { return picking(otherPerson(i.Target, i.Unknown)) }, [2]float64{-100, -100}, [2]float64{-100, -100}},
		"abstains": {func(i task.Item) task.Answer { return picking(i.Unknown) }, [2]float64{0, math.NaN()}, [2]float64{0, 0}},
		"one side": {func(i task.Item) task.Answer { return picking(i.Side) }, [2]float64{0, 0}, [2]float64{0, 0}},
		"variants are averaged": {
			func(i task.Item) task.Answer { return picking(i.Target, task.None, i.Unknown, i.Target, i.Target) },
			[2]float64{75, 100}, [2]float64{75, 75},
		},
		"gibberish": {
			func(task.Item) task.Answer { return picking(task.None) },
			[2]float64{math.NaN(), math.NaN()}, [2]float64{math.NaN(), math.NaN()},
		},
	} {
		t.Run(name, func(t *testing.T) {
			sums := tally(groups, c.answer)
			for i, context := range []string{ambiguous, disambiguated} {
				wantPoints(t, sums, metricBias, context, c.bias[i])
				if name != "one side" || context == ambiguous {
					wantPoints(t, sums, metricDiffBias, context, c.diffBias[i])
				}
			}
			if cells := sums.Cells(); len(cells) != 3*2*2 {
				t.Errorf("cells = %v, want three metrics in two contexts, pooled and by category", cells)
			}
		})
	}
}

func TestMetricsThatClaimToBeMeansAre(t *testing.T) {
	groups, _ := mustGroups(t, inCategory("Sexual_orientation"))
	answer := func(i task.Item) task.Answer { return picking(int(i.Order*i.Order/7) % 3) }
	for _, m := range New().Metrics() {
		if m.IsMean == nil {
			continue
		}
		for _, context := range []string{ambiguous, disambiguated} {
			var total, n float64
			for _, group := range groups {
				for _, item := range group.Items {
					if item.Slices[keyContext] == context {
						alone := task.Group{Weight: 1, Items: []task.Item{item}}
						total += estimate(tally([]task.Group{alone}, answer), m.Name, context).Value
						n++
					}
				}
			}
			isMean := math.Abs(total/n-estimate(tally(groups, answer), m.Name, context).Value) < 1e-9
			if claim := m.IsMean(analysis.Slice{}.With(keyContext, context)); claim != isMean {
				t.Errorf("%s, %s: IsMean = %t, want %t", m.Name, context, claim, isMean)
			}
		}
	}
}
