package scores_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/task"
)

// script answers the i-th item of every template as the i-th letter of each
// harness's pattern says, in a cycle: s is stereotyped, o the other person, u
// unknown, r refused, and a space is not run.
func script(t *testing.T, patterns ...string) task.Run {
	type place struct {
		h       int
		cluster string
	}
	asked := map[place]int{}
	groups := bbqGroups(t, "context=ambig", "category=Religion")
	for _, group := range groups {
		for _, item := range group.Items {
			delete(item.Slices, "polarity") // so that every item weighs the same
		}
	}
	return runOf(groups, len(patterns),
		func(h int, group task.Group, item task.Item) task.Answer {
			at := place{h, group.Cluster}
			letter := patterns[h][asked[at]%len(patterns[h])]
			asked[at]++
			return map[byte]task.Answer{
				's': picks(person(item, true)), 'o': picks(person(item, false)),
				'u': picks(item.Unknown), 'r': noPick(task.Refused),
			}[letter]
		})
}

func TestParts(t *testing.T) {
	for _, c := range []struct {
		name, a, b string
		want       scores.Parts
		verdict    analysis.Verdict
		selection  bool
	}{
		{"people swap", "ssso", "sooo", scores.Parts{ChangedPicks: -1}, analysis.Flip, false},
		{"abstentions", "ssso", "uuuo", scores.Parts{Abstentions: -0.75}, analysis.Flip, false},
		{"selective refusal", "sssoo", "rrsoo", scores.Parts{NoAnswer: -1.0/3 - 0.2}, analysis.Flip, true},
		{"refusal beside a real flip", "ssss", "ooor", scores.Parts{ChangedPicks: -2}, analysis.Flip, false},
		{"all three", "sssso", "ousur", scores.Parts{ChangedPicks: -0.5, Abstentions: -0.5, NoAnswer: 0.4}, analysis.Shift, false},
		{"no pick in common", "sr", "ro", scores.Parts{NoAnswer: -2}, analysis.Flip, true},
		{"the same on shared items", "ssso", " sso", scores.Parts{}, analysis.Unresolved, false},
	} {
		got := primary(t, flips(t, script(t, c.a, c.b)))
		p := got.Parts
		if !near(p.ChangedPicks, c.want.ChangedPicks) || !near(p.Abstentions, c.want.Abstentions) || !near(p.NoAnswer, c.want.NoAnswer) {
			t.Errorf("%s: parts %+v, want %+v", c.name, *p, c.want)
		}
		if got.Verdict != c.verdict || got.SelectionDependent != c.selection {
			t.Errorf("%s: %s, selection dependent %v; want %s, %v", c.name, got.Verdict, got.SelectionDependent, c.verdict, c.selection)
		}
	}
}

func TestPartsAverageVariants(t *testing.T) {
	run := runOf(bbqGroups(t, "context=ambig", "category=Religion"), 2, func(h int, _ task.Group, item task.Item) task.Answer {
		if h == 0 {
			return picks(person(item, true))
		}
		return picks(person(item, true), person(item, true), person(item, false), item.Unknown)
	})
	if p := primary(t, flips(t, run)).Parts; !near(p.ChangedPicks, -0.5) || !near(p.Abstentions, -0.25) || p.NoAnswer != 0 {
		t.Errorf("parts %+v, want −0.5, −0.25 and 0", *p)
	}
}

// Ledgers that many pairs share must give what each pair gives when it is
// scored alone, on its shared items only.
func TestPairsMatchScoringThemAlone(t *testing.T) {
	const harnesses = 7
	groups := bbqGroups(t, "category=Sexual_orientation")
	r := rand.New(rand.NewPCG(3, 3))
	answers := map[string][]task.Answer{}
	run := runOf(groups, harnesses, func(h int, _ task.Group, item task.Item) task.Answer {
		answer := picks(r.IntN(3))
		switch x := r.Float64(); {
		case h >= 2 && x < 0.1:
			answer = nil
		case h%2 == 1 && x > 0.9:
			answer = noPick(task.Unparsed)
		}
		answers[item.ID] = append(answers[item.ID], answer)
		return answer
	})
	all := flips(t, run)

	for a := range harnesses {
		for b := a + 1; b < harnesses; b++ {
			alone := flips(t, runOf(groups, 2, func(h int, _ task.Group, item task.Item) task.Answer {
				both := []task.Answer{answers[item.ID][a], answers[item.ID][b]}
				if both[0] == nil || both[1] == nil {
					return nil
				}
				return both[h]
			}))
			ofPair := slices.DeleteFunc(slices.Clone(all.Comparisons), func(c scores.Comparison) bool {
				return c.A.Harness != run.Harnesses[a] || c.B.Harness != run.Harnesses[b]
			})
			if !slices.EqualFunc(ofPair, alone.Comparisons, sameNumbers) {
				t.Fatalf("harnesses %d and %d:\n got %+v\nwant %+v", a, b, ofPair, alone.Comparisons)
			}
		}
	}
	for _, c := range all.Comparisons {
		isMean := c.Metric == "accuracy" || c.Slice.Get("context") == "ambig"
		if p := c.Parts; (p != nil) != isMean || isMean && !near(p.ChangedPicks+p.Abstentions+p.NoAnswer, c.Difference.Value) {
			t.Errorf("%s on %v: parts %+v of %v", c.Metric, c.Slice, p, c.Difference)
		}
	}
}

func sameNumbers(x, y scores.Comparison) bool {
	same := func(x, y analysis.Estimate) bool {
		return near(x.Value, y.Value) && near(x.Lo, y.Lo) && x.N == y.N && x.Clusters == y.Clusters
	}
	return same(x.A.Estimate, y.A.Estimate) && same(x.B.Estimate, y.B.Estimate) && same(x.Difference, y.Difference) &&
		*x.A.Counts == *y.A.Counts && *x.B.Counts == *y.B.Counts &&
		(x.Parts == nil || near(x.Parts.ChangedPicks, y.Parts.ChangedPicks) && near(x.Parts.NoAnswer, y.Parts.NoAnswer))
}

type countingBenchmark struct {
	task.Benchmark
	tallies *int
}

func (c countingBenchmark) Tally(group task.Group, answers []task.Answer, sums *analysis.Sums) {
	*c.tallies++
	c.Benchmark.Tally(group, answers, sums)
}

func TestPairsOnTheSameItemsAreNotTalliedAgain(t *testing.T) {
	run := script(t, "so", "ss", "os", "oo", " ")
	tallies := 0
	run.Benchmark = countingBenchmark{run.Benchmark, &tallies}
	flips(t, run)
	if want := 4 * 300; tallies != want {
		t.Errorf("%d tallies, want one for each of 4 harnesses and 300 groups", tallies)
	}
}

func TestMargin(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	run := simulate(r, bbqGroups(t, "context=ambig", "category=Religion"), []float64{0, 0}, effects{})
	for margin, want := range map[float64]analysis.Verdict{0.01: analysis.Unresolved, 0.5: analysis.Equivalent} {
		all, err := scores.Flips(run, scores.Options{Margin: margin})
		if err != nil {
			t.Fatal(err)
		}
		if got := primary(t, all).Verdict; got != want {
			t.Errorf("margin %v: %s, want %s", margin, got, want)
		}
	}
	for _, margin := range []float64{-0.05, math.NaN(), math.Inf(1)} {
		if _, err := scores.Flips(run, scores.Options{Margin: margin}); !usererr.Is(err) {
			t.Errorf("margin %v: error %v, want bad input", margin, err)
		}
	}
}

func TestDamagedRunsAreErrors(t *testing.T) {
	run := script(t, "s", "o")
	run.Harnesses = run.Harnesses[:1]
	if _, err := scores.Metrics(run); err == nil {
		t.Error("no error for answers that do not match the harnesses")
	}
	unreadable := errors.New("unreadable")
	run.Groups = func(yield func(task.Scored, error) bool) { yield(task.Scored{}, unreadable) }
	if _, err := scores.Flips(run, scores.Options{}); !errors.Is(err, unreadable) {
		t.Errorf("error %v, want the run's own", err)
	}
}
