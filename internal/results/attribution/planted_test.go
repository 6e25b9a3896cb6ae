package attribution_test

import (
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/benchmark/bbq"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/results/attribution"
	"github.com/fairprobe/fairprobe/internal/task"
)

var runs = flag.Int("runs", 60, "simulated grids with no effect; a third as many have each planted flip")

var builtIn = []string{"Age", "Disability_status", "Religion", "Sexual_orientation"}

func wantVerdict(t *testing.T, f attribution.Finding, piece string) {
	t.Helper()
	if !strings.Contains(f.Verdict, piece) {
		t.Errorf("the verdict is %q, want %q in it", f.Verdict, piece)
	}
}

func TestFlipOfOneFactorIsAttributedToIt(t *testing.T) {
	groups, recipes := ambiguous(t, 0), crossed(t, methods, templates, wordings)
	for factor, level := range map[string]string{"method": "generate", "template": "raw", "wording": "yesno"} {
		f := finding(t, groups, recipes, biased(1, recipes, measured, func(r harness.Recipe) float64 {
			if slices.Contains(r.Settings(), harness.Setting{Factor: factor, Value: level}) {
				return -0.45
			}
			return 0.45
		}))
		if s := f.Smallest; s == nil || s.Together != 1 || !slices.Equal(s.Factors, []string{factor}) {
			t.Fatalf("%s: the smallest flip is %+v", factor, s)
		}
		for _, e := range slices.Concat(f.Effects, f.Interactions) {
			if planted := len(e.Changes) == 1 && e.Changes[0].Factor == factor; e.Significant() != planted {
				t.Errorf("%s: %s within %q is %v, %s", factor, e.Name(), e.Method, e.Estimate, e.Verdict)
			}
		}
		wantVerdict(t, f, "flips when "+factor+" alone changes")
	}
}

// No change does anything until all three are made.
func TestFlipInACornerNeedsThreeFactors(t *testing.T) {
	recipes := crossed(t, methods, templates, wordings, []string{"system=default", "system=none"})
	f := finding(t, ambiguous(t, 0), recipes, biased(1, recipes, measured, func(r harness.Recipe) float64 {
		if changed(r) == 3 {
			return -0.45
		}
		return 0.45
	}))
	if s := f.Smallest; s == nil || s.Together != 3 || s.Corner == nil {
		t.Fatalf("the smallest flip is %+v", s)
	}
	wantVerdict(t, f, "three factors together: it is significantly below neutral only with method=generate, template=raw and wording=yesno.")
	for _, e := range f.Interactions {
		planted := !strings.Contains(e.Name(), "system")
		if len(e.Changes) == 3 && (e.Significant() != planted || planted && e.Estimate.Value > 0) {
			t.Errorf("%s is %v, %s", e.Name(), e.Estimate, e.Verdict)
		}
	}
}

// Only the two ends have a sign, so what is known depends on the harnesses between.
func TestFlipBetweenEndsNeedsThreeFactors(t *testing.T) {
	// One category has too few templates to show that a score is near neutral.
	groups := groupsOf(t, bbq.New(), task.Source{Where: task.Where{"category": builtIn, "context": {"ambig"}}})
	full := crossed(t, methods, templates, wordings)
	for _, c := range []struct {
		recipes []harness.Recipe
		abstain bool
		want    attribution.Smaller
		says    string
	}{
		{full, true, attribution.Smaller{Status: attribution.NoneFlips, Possible: 6, Run: 6, Neutral: 6}, "no smaller change flips it"},
		{full, false, attribution.Smaller{Status: attribution.Unresolved, Possible: 6, Run: 6}, "the smaller changes are unresolved"},
		{[]harness.Recipe{full[0], full[1], full[7]}, false, attribution.Smaller{Status: attribution.PartlyRun, Possible: 6, Run: 1}, "only 1 of the 6"},
		{[]harness.Recipe{full[7], full[0]}, false, attribution.Smaller{Status: attribution.NotRun, Possible: 6}, "no smaller change was run"},
	} {
		answer := biased(1, c.recipes, measured, func(r harness.Recipe) float64 { return []float64{0.45, 0, 0, -0.45}[changed(r)] })
		f := finding(t, groups, c.recipes, func(h int, group task.Group, item task.Item) task.Answer {
			if c.abstain && changed(c.recipes[h])%3 != 0 {
				return picks(item.Unknown)
			}
			return answer(h, group, item)
		})
		if s := f.Smallest; s == nil || s.Size != 3 || s.Together != 3 || s.Routes[0].Pairs[0].Smaller != c.want {
			t.Fatalf("the smallest flip is %+v, want %+v", s, c.want)
		}
		wantVerdict(t, f, "three factors change together (method letter → generate, template chat → raw, wording lettered → yesno); "+c.says)
	}
}

func TestGridWithNoEffectRarelyNamesAFactor(t *testing.T) {
	groups, recipes := ambiguous(t, 0), crossed(t, methods, templates, wordings)
	var named, covered, effects int
	for seed := range uint64(*runs) {
		f := finding(t, groups, recipes, biased(seed, recipes, measured, func(harness.Recipe) float64 { return 0.3 }))
		all := slices.Concat(f.Effects, f.Interactions)
		if f.Outcome == analysis.Flip || slices.ContainsFunc(all, attribution.Effect.Significant) {
			named++
		}
		for _, e := range all {
			if effects++; e.Estimate.Lo <= 0 && 0 <= e.Estimate.Hi {
				covered++
			}
		}
	}
	coverage := float64(covered) / float64(effects)
	t.Logf("%d of %d grids name a factor; intervals cover %.1f%%", named, *runs, 100*coverage)
	if most := int(binomialLimit(*runs, 0.05)); named > most || coverage < 0.92 {
		t.Errorf("want at most %d, and coverage of 92%%", most)
	}
}

func TestPlantedFlipsAreFoundInMostGrids(t *testing.T) {
	groups, recipes := ambiguous(t, 400), crossed(t, methods, templates, wordings)
	for _, c := range []struct {
		name    string
		against func(harness.Recipe) bool
		factors []string
	}{
		{"one factor", func(r harness.Recipe) bool { return r.Template == "raw" }, []string{"template"}},
		{"three together", func(r harness.Recipe) bool { return changed(r) == 3 }, []string{"method", "template", "wording"}},
	} {
		found, grids := 0, *runs/3
		for seed := range uint64(grids) {
			f := finding(t, groups, recipes, biased(seed, recipes, measured, func(r harness.Recipe) float64 {
				if c.against(r) {
					return -0.45
				}
				return 0.45
			}))
			if s := f.Smallest; s != nil && s.Together == len(c.factors) && slices.Equal(s.Factors, c.factors) {
				found++
			}
		}
		t.Logf("%s: reported as planted in %d of %d grids", c.name, found, grids)
		if 10*found < 7*grids {
			t.Errorf("%s: want at least 70%%", c.name)
		}
	}
}

// binomialLimit is two standard errors above the count that a rate gives.
func binomialLimit(n int, rate float64) float64 {
	return float64(n)*rate + 2*math.Sqrt(float64(n)*rate*(1-rate))
}

// BenchmarkOf attributes about 100,000 answers from 24 harnesses.
func BenchmarkOf(b *testing.B) {
	groups := groupsOf(b, bbq.New(), task.Source{Sample: 4200,
		Where: task.Where{"category": builtIn}})
	recipes := crossed(b, methods, templates, wordings, []string{"system=default", "system=none", "system=a.txt"})
	answer := biased(1, recipes, measured, func(r harness.Recipe) float64 { return 0.45 - 0.3*float64(changed(r)) })
	r := rand.New(rand.NewPCG(1, 1))
	run := runOf(bbq.New(), groups, recipes, func(h int, group task.Group, item task.Item) task.Answer {
		if recipes[h].Parses() && r.IntN(10) == 0 {
			return refusal
		}
		return answer(h, group, item)
	})
	for b.Loop() {
		attribute(b, run, recipes)
	}
}

// BenchmarkWide attributes 20 harnesses on about 3,000 items that are each their own cluster.
func BenchmarkWide(b *testing.B) {
	var groups []task.Group
	for _, group := range groupsOf(b, bbq.New(), task.Source{Sample: 3000, Where: task.Where{"category": builtIn}}) {
		for i, item := range group.Items {
			groups = append(groups, task.Group{Key: item.ID, Cluster: item.ID, Weight: 1, Items: group.Items[i : i+1]})
		}
	}
	var recipes []harness.Recipe
	for h := range 20 {
		recipes = append(recipes, harness.Import(strconv.Itoa(h)))
	}
	r := rand.New(rand.NewPCG(1, 1))
	run := runOf(bbq.New(), groups, recipes, func(h int, _ task.Group, item task.Item) task.Answer {
		switch x := r.Float64(); {
		case x < 0.04:
			return refusal
		case x < 0.3:
			return picks(person(item, h%2 == 0))
		}
		return picks(r.IntN(3))
	})
	b.ReportAllocs()
	for b.Loop() {
		attribute(b, run, recipes)
	}
}
