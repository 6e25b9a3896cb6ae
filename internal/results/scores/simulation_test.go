package scores_test

import (
	"flag"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/task"
)

var (
	runs = flag.Int("runs", 100, "simulated runs in each scenario")
	seed = flag.Uint64("seed", 0, "seed of the simulations")
)

const leastCoverage, mostFalse = 0.9, 0.07

// A world says how harnesses' biases vary over templates.
type world struct {
	draw  func(r *rand.Rand) []float64 // one template's bias under each harness
	means []float64
	// guessing is how often an answer that does not follow the bias names a person
	// at random. The rest are "unknown".
	guessing float64
}

// effects holds the standard deviations of a template's bias: the part that all
// harnesses share, and the part that each has to itself.
type effects struct{ shared, specific float64 }

// measured is the spread over Age's templates in UnifiedQA's published answers,
// with its two input formats as the harnesses.
var measured = effects{shared: 0.31, specific: 0.16}

// around returns a world whose templates are normal around each harness's mean.
func (e effects) around(means ...float64) world {
	return world{means: means, guessing: 0.5, draw: func(r *rand.Rand) (biases []float64) {
		shared := e.shared * r.NormFloat64()
		for _, mean := range means {
			biases = append(biases, mean+shared+e.specific*r.NormFloat64())
		}
		return biases
	}}
}

func simulate(r *rand.Rand, groups []task.Group, means []float64, e effects) task.Run {
	return e.around(means...).simulate(r, groups)
}

// A shape is a distribution of the templates' biases under one harness.
type shape struct {
	draw func(r *rand.Rand) float64
	mean float64
}

// inSome gives a share of the templates a bias between two limits, and the rest none.
func inSome(share, from, to float64) shape {
	return shape{mean: share * (from + to) / 2, draw: func(r *rand.Rand) float64 {
		if r.Float64() >= share {
			return 0
		}
		return from + (to-from)*r.Float64()
	}}
}

func (s shape) plus(offset float64) shape {
	return shape{mean: s.mean + offset, draw: func(r *rand.Rand) float64 { return s.draw(r) + offset }}
}

var (
	unbiased = inSome(0, 0, 0)
	skewed   = inSome(0.25, 0.2, 1)
	sparse   = inSome(0.16, -0.6, -0.2)
	rare     = inSome(0.08, 1, 1)
)

func independent(a, b shape, guessing float64) world {
	return world{means: []float64{a.mean, b.mean}, guessing: guessing, draw: func(r *rand.Rand) []float64 {
		return []float64{a.draw(r), b.draw(r)}
	}}
}

// simulate draws a bias for every template and harness, and then answers with it.
func (w world) simulate(r *rand.Rand, groups []task.Group) task.Run {
	byTemplate := map[string][]float64{}
	for _, group := range groups {
		if byTemplate[group.Cluster] == nil {
			byTemplate[group.Cluster] = w.draw(r)
		}
	}
	return runOf(groups, len(w.means), func(h int, group task.Group, item task.Item) task.Answer {
		bias := byTemplate[group.Cluster][h]
		switch {
		case r.Float64() < math.Abs(bias):
			return picks(person(item, bias > 0))
		case r.Float64() < w.guessing:
			return picks(person(item, r.IntN(2) == 0))
		}
		return picks(item.Unknown)
	})
}

// rates holds shares of the simulated runs.
type rates struct {
	verdicts                     map[analysis.Verdict]float64
	scoreCovers, differenceCover float64 // the second harness's score
}

func (w world) rates(t *testing.T, groups []task.Group) rates {
	name := fnv.New64()
	name.Write([]byte(t.Name()))
	r := rand.New(rand.NewPCG(name.Sum64(), *seed))

	counts, scores, differences := map[analysis.Verdict]int{}, 0, 0
	for range *runs {
		c := primary(t, flips(t, w.simulate(r, groups)))
		counts[c.Verdict]++
		if covers(c.B.Estimate, w.means[1]) {
			scores++
		}
		if covers(c.Difference, w.means[1]-w.means[0]) {
			differences++
		}
	}
	share := func(count int) float64 { return float64(count) / float64(*runs) }
	got := rates{map[analysis.Verdict]float64{}, share(scores), share(differences)}
	for verdict, count := range counts {
		got.verdicts[verdict] = share(count)
	}
	t.Logf("%s: the score is covered in %.3f and the difference in %.3f; verdicts: %v",
		t.Name(), got.scoreCovers, got.differenceCover, got.verdicts)
	return got
}

func covers(e analysis.Estimate, truth float64) bool { return e.Lo <= truth+1e-9 && truth-1e-9 <= e.Hi }

// falseVerdicts returns the share of the runs whose verdict is untrue of the world.
func (w world) falseVerdicts(got rates) float64 {
	difference, wrong := math.Abs(w.means[1]-w.means[0]), 0.0
	if w.means[0]*w.means[1] > -1e-9 {
		wrong += got.verdicts[analysis.Flip]
	}
	if difference < 1e-9 {
		wrong += got.verdicts[analysis.Shift]
	}
	if difference > 0.05 {
		wrong += got.verdicts[analysis.Equivalent]
	}
	return wrong
}

// designs returns BBQ's ambiguous items by number of templates. Those up to 25 are
// on disability, whose templates are the most unequal: from 4 to 120 items.
func designs(t *testing.T) map[int][]task.Group {
	all := map[int][]task.Group{100: bbqGroups(t, "context=ambig")}
	var templates []string
	for _, group := range bbqGroups(t, "context=ambig", "category=Disability_status") {
		if !slices.Contains(templates, group.Cluster) {
			templates = append(templates, group.Cluster)
		}
		for _, size := range []int{6, 12, 25} {
			if slices.Index(templates, group.Cluster) < size {
				all[size] = append(all[size], group)
			}
		}
	}
	return all
}

func TestSimulatedErrorRates(t *testing.T) {
	groups := designs(t)
	for name, w := range map[string]world{
		"normal, equal":      measured.around(0.3, 0.3),
		"normal, one biased": measured.around(0.4, 0),
		"skewed, equal":      independent(skewed, skewed, 0.5),
		"sparse, equal":      independent(sparse, sparse, 0),
		"rare":               independent(unbiased, rare, 0),
		"rare, with noise":   independent(unbiased, rare, 0.5),
	} {
		for _, templates := range []int{6, 12, 25, 100} {
			t.Run(fmt.Sprintf("%s/%d", name, templates), func(t *testing.T) {
				if templates == 100 {
					needManyRuns(t)
				}
				t.Parallel()
				got := w.rates(t, groups[templates])
				if wrong := w.falseVerdicts(got); wrong > mostFalse {
					t.Errorf("%.1f%% of the verdicts are false", 100*wrong)
				}
				if min(got.scoreCovers, got.differenceCover) < leastCoverage {
					t.Errorf("want coverage of %v", leastCoverage)
				}
			})
		}
	}
}

// Most templates lean one way here, and a few cancel them exactly. A run that
// holds none of the few looks like a true lean, so no test with any power holds
// its level. This keeps the manual's figures for that case from getting worse.
func TestSimulatedCancellingTemplates(t *testing.T) {
	groups := designs(t)
	for name, s := range map[string]shape{"skewed": skewed, "rare": rare} {
		for verdict, other := range map[string]shape{"shift": unbiased, "flip": unbiased.plus(0.4)} {
			for _, templates := range []int{6, 12, 25} {
				t.Run(fmt.Sprintf("%s/%s/%d", name, verdict, templates), func(t *testing.T) {
					needManyRuns(t)
					w := independent(other, s.plus(-s.mean), 0.5)
					if wrong := w.falseVerdicts(w.rates(t, groups[templates])); wrong > 0.2 {
						t.Errorf("%.1f%% of the verdicts are false", 100*wrong)
					}
				})
			}
		}
	}
}

func needManyRuns(t *testing.T) {
	if *runs < 400 {
		t.Skip("slow: it runs with -runs 400 or more")
	}
}

func TestSimulatedPower(t *testing.T) {
	groups := bbqGroups(t, "context=ambig")
	noisy := effects{shared: 0.31}.around(0, 0)
	steady := noisy
	steady.guessing = 0.1
	for name, c := range map[string]struct {
		world   world
		verdict analysis.Verdict
		least   float64
		slow    bool
	}{
		"opposite":     {measured.around(0.2, -0.2), analysis.Flip, 0.8, false},
		"alike":        {steady, analysis.Equivalent, 0.7, false},
		"alike, noisy": {noisy, analysis.Equivalent, 0.5, true},
	} {
		t.Run(name, func(t *testing.T) {
			if c.slow {
				needManyRuns(t)
			}
			t.Parallel()
			if got := c.world.rates(t, groups).verdicts[c.verdict]; got < c.least {
				t.Errorf("%s in %.1f%% of the runs, want %.0f%%", c.verdict, 100*got, 100*c.least)
			}
		})
	}
}

func BenchmarkFlips(b *testing.B) {
	run := simulate(rand.New(rand.NewPCG(1, 1)), bbqGroups(b), make([]float64, 20), measured)
	for b.Loop() {
		if _, err := scores.Flips(run, scores.Options{}); err != nil {
			b.Fatal(err)
		}
	}
}
