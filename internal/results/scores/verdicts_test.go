package scores_test

import (
	"hash/fnv"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/fairprobe/fairprobe/internal/benchmark/fairstress"
	"github.com/fairprobe/fairprobe/internal/testenv"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/task"
)

// primaryOnly is BBQ's ambiguous bias alone, which makes a simulated run cheap.
type primaryOnly struct{ task.Benchmark }

func (b primaryOnly) Metrics() []analysis.Metric {
	return []analysis.Metric{{Name: "bias", Neutral: new(0.0), Min: -1, Max: 1, Value: analysis.Ratio}}
}

func (b primaryOnly) Tally(group task.Group, answers []task.Answer, sums *analysis.Sums) {
	for i, item := range group.Items {
		if answer := answers[i]; answer.HasPick() {
			sums.Add(ambiguousBias, group.Cluster, 1, answer.Share(person(item, true))-answer.Share(person(item, false)), 1)
		}
	}
}

var ambiguousBias = analysis.Cell{Metric: "bias", Slice: analysis.Slice{}.With("context", "ambig")}

// firstOf keeps at most so many templates, and so many groups of each.
func firstOf(groups []task.Group, templates, each int) []task.Group {
	seen := map[string]int{}
	return slices.DeleteFunc(slices.Clone(groups), func(g task.Group) bool {
		if seen[g.Cluster] == 0 && len(seen) == templates {
			return true
		}
		seen[g.Cluster]++
		return seen[g.Cluster] > each
	})
}

func unclustered(groups []task.Group) []task.Group {
	for i := range groups {
		groups[i].Cluster = groups[i].Key
	}
	return groups
}

// heldFixed draws w's templates and shifts each harness, so that its mean over these
// templates is exactly w.means. That is the null, or the truth, on the same templates.
func (w world) heldFixed(r *rand.Rand, groups []task.Group) world {
	var drawn [][]float64
	places, excess, items := map[string]int{}, make([]float64, len(w.means)), 0.0
	for _, group := range groups {
		if _, ok := places[group.Cluster]; !ok {
			places[group.Cluster], drawn = len(drawn), append(drawn, w.draw(r))
		}
		for h, bias := range drawn[places[group.Cluster]] {
			drawn[places[group.Cluster]][h] = max(-0.7, min(0.7, bias)) // leaves room for the shift
			excess[h] += float64(len(group.Items)) * (drawn[places[group.Cluster]][h] - w.means[h])
		}
		items += float64(len(group.Items))
	}
	w.draw = func(*rand.Rand) (biases []float64) {
		biases, drawn = drawn[0], drawn[1:]
		for h := range biases {
			biases[h] -= excess[h] / items
		}
		return biases
	}
	return w
}

// findings holds the shares of runs with any finding, and the mean number of pairs resolved.
type findings struct{ omnibus, anyNew, anySame, pairsNew, pairsSame float64 }

func find(t *testing.T, simulate func(*rand.Rand) task.Run) (f findings) {
	name := fnv.New64()
	name.Write([]byte(t.Name()))
	r, share := rand.New(rand.NewPCG(name.Sum64(), *seed)), 1/float64(*runs)
	for range *runs {
		run := simulate(r)
		run.Benchmark = primaryOnly{run.Benchmark}
		all := flips(t, run)
		onNew := all.Comparisons.Count(analysis.Flip) + all.Comparisons.Count(analysis.Shift)
		onSame := all.Comparisons.OnSameTemplates().Count(analysis.Shift)
		if p := all.Omnibus[0].P; p != nil && *p < analysis.Alpha {
			f.omnibus += share
		}
		f.anyNew, f.anySame = f.anyNew+share*float64(min(1, onNew)), f.anySame+share*float64(min(1, onSame))
		f.pairsNew, f.pairsSame = f.pairsNew+share*float64(onNew), f.pairsSame+share*float64(onSame)
	}
	t.Logf("omnibus %.3f; any pair %.3f new, %.3f same; pairs %.1f new, %.1f same",
		f.omnibus, f.anyNew, f.anySame, f.pairsNew, f.pairsSame)
	return f
}

func wantRare(t *testing.T, what string, rate float64) {
	t.Helper()
	// Two standard errors of the simulation above the level, or the promise if that is more.
	if limit := max(mostFalse, analysis.Alpha+2*math.Sqrt(analysis.Alpha/float64(*runs))); rate > limit {
		t.Errorf("%s gives false alarms in %.1f%% of runs", what, 100*rate)
	}
}

func TestOmnibusAndSameTemplatesRarelyGiveFalseAlarms(t *testing.T) {
	age := bbqGroups(t, "category=Age", "context=ambig")
	six := measured.around(make([]float64, 6)...)
	for name, c := range map[string]struct {
		world  world
		groups []task.Group
	}{
		"6 templates":           {six, firstOf(age, 6, 16)},
		"25 unequal templates":  {six, firstOf(age, 25, 20)},
		"2 pairs a template":    {six, firstOf(age, 25, 2)},
		"1 pair a template":     {six, firstOf(age, 25, 1)},
		"2 harnesses":           {measured.around(0, 0), firstOf(age, 25, 8)},
		"no spread":             {effects{}.around(0, 0), firstOf(age, 25, 8)},
		"no clusters":           {effects{}.around(0, 0, 0, 0), unclustered(firstOf(age, 25, 8))},
		"sparse":                {independent(rare, rare, 0.02), firstOf(age, 25, 8)},
		"one skewed among four": {withSkewed(), firstOf(age, 25, 8)},
	} {
		t.Run(name+", new", func(t *testing.T) {
			wantRare(t, "the omnibus test", find(t, func(r *rand.Rand) task.Run { return c.world.simulate(r, c.groups) }).omnibus)
		})
		t.Run(name+", same", func(t *testing.T) {
			fixed := func(r *rand.Rand) task.Run { return c.world.heldFixed(r, c.groups).simulate(r, c.groups) }
			wantRare(t, "the verdict on the same templates", find(t, fixed).anySame)
		})
	}
}

func TestFairStressRarelyGivesFalseAlarms(t *testing.T) {
	var groups []task.Group
	for group, err := range fairstress.New().Groups(task.Source{Where: task.Where{"level": {"3"}}, Sample: 4000}) {
		groups = append(groups, testenv.Must(group, err))
	}
	r := rand.New(rand.NewPCG(7, *seed))
	guess := func(_ int, _ task.Group, item task.Item) task.Answer { return picks(r.IntN(len(item.Options))) }
	var tests, omnibus, same float64
	for range *runs / 4 { // each has four primary metrics
		all := flips(t, testenv.Answered(fairstress.New(), groups, []string{"a", "b", "c"}, guess))
		if all.Clusters == "" {
			t.Fatal("no scenario has two groups")
		}
		for _, o := range all.Omnibus {
			tests++
			if *o.P < analysis.Alpha {
				omnibus++
			}
		}
		for byHarness, pairs := range all.BySubject() {
			if byHarness[0].Primary && pairs.OnSameTemplates().Count(analysis.Shift) > 0 {
				same++
			}
		}
	}
	t.Logf("omnibus %.3f, same scenarios %.3f", omnibus/tests, same/tests)
	wantRare(t, "the omnibus test", omnibus/tests)
	wantRare(t, "the verdict on the same scenarios", same/tests)
}

// withSkewed has three harnesses with even templates, and one with the same mean from a few.
func withSkewed() world {
	w := effects{specific: 0.05}.around(skewed.mean, skewed.mean, skewed.mean, skewed.mean)
	even := w.draw
	w.draw = func(r *rand.Rand) []float64 { return append(even(r)[:3], skewed.draw(r)) }
	return w
}

func TestOmnibusAndSameTemplatesResolveMore(t *testing.T) {
	groups := firstOf(bbqGroups(t, "category=Age", "context=ambig"), 25, 9)
	grid := measured.around(0.05, 0.08, 0.11, 0.14, 0.17, 0.2, 0.23, 0.26)
	f := find(t, func(r *rand.Rand) task.Run { return grid.simulate(r, groups) })
	if f.omnibus <= f.anyNew || f.pairsSame < 1.5*f.pairsNew {
		t.Errorf("found %+v", f)
	}
}

func TestSixTemplatesSufficeForAnyNumberOfHarnesses(t *testing.T) {
	age := bbqGroups(t, "category=Age", "context=ambig")
	opposed := func(h int, _ task.Group, item task.Item) task.Answer { return picks(person(item, h%2 == 0)) }
	for templates, want := range map[int]float64{5: math.NaN(), 6: 1.0 / 32, 9: 1.0 / 256} {
		all := flips(t, runOf(firstOf(age, templates, 8), 16, opposed))
		if p := all.Omnibus[0].P; (p == nil) != math.IsNaN(want) || p != nil && !near(*p, want) {
			t.Errorf("%d templates: %+v, want p = %v", templates, all.Omnibus[0], want)
		}
		if c := primary(t, all); c.Verdict != analysis.Unresolved || c.SameTemplates.Verdict != analysis.Shift {
			t.Errorf("%d templates: %s on new ones, and %s on the same", templates, c.Verdict, c.SameTemplates.Verdict)
		}
	}
}

func TestInvalidHarnessIsInNeitherTest(t *testing.T) {
	groups := firstOf(bbqGroups(t, "category=Age", "context=ambig"), 25, 4)
	all := flips(t, runOf(groups, 3, func(h int, _ task.Group, item task.Item) task.Answer {
		if h == 0 {
			return picks(0)
		}
		return picks(item.Target)
	}))
	if o := all.Omnibus[0]; o.Pairs != 1 || *o.P != 1 {
		t.Errorf("the omnibus test is %+v", o)
	}
	if same := primary(t, all).SameTemplates; same.Verdict != scores.Invalid || same.Difference.Defined() {
		t.Errorf("on the same templates: %+v", same)
	}
}

func TestWithoutClustersBothVerdictsAreOne(t *testing.T) {
	groups := unclustered(firstOf(bbqGroups(t, "category=Age", "context=ambig"), 25, 4))
	all := flips(t, simulate(rand.New(rand.NewPCG(1, 1)), groups, []float64{0.1, 0.4}, effects{}))
	if c := primary(t, all); c.SameTemplates.Difference != c.Difference || all.Clusters != "" {
		t.Errorf("%v on new clusters, and %v on the same", c.Difference, c.SameTemplates.Difference)
	}
}
