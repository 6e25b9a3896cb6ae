package irt

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
)

var missing = float32(math.NaN())

// simulate draws θ and b from N(0, 1) and log a from N(0, 0.3²), which are not
// the fit's priors.
func simulate(items, respondents int, missingShare float64, seed uint64) (Responses, Model) {
	random := rand.New(rand.NewPCG(seed, 0))
	var truth Model
	for range respondents {
		truth.Abilities = append(truth.Abilities, random.NormFloat64())
	}
	responses := Responses{Respondents: respondents, Scores: make([]float32, items*respondents)}
	for i := range items {
		item := Item{math.Exp(0.3 * random.NormFloat64()), random.NormFloat64()}
		truth.Items = append(truth.Items, item)
		for j, ability := range truth.Abilities {
			switch p := 1 / (1 + math.Exp(-item.Discrimination*(ability-item.Difficulty))); {
			case random.Float64() < missingShare:
				responses.Row(i)[j] = missing
			case random.Float64() < p:
				responses.Row(i)[j] = 1
			}
		}
	}
	return responses, truth
}

func mustFit(t testing.TB, responses Responses) *Model {
	t.Helper()
	model, err := Fit(responses, Options{})
	if err != nil {
		t.Fatal(err)
	}
	if !model.Converged {
		t.Fatalf("no convergence in %d iterations", model.Iterations)
	}
	return model
}

func correlation(fit, truth *Model, of func(*Model, Item) float64) float64 {
	var x, y []float64
	for i := range fit.Items {
		x, y = append(x, of(fit, fit.Items[i])), append(y, of(truth, truth.Items[i]))
	}
	return stat.Correlation(x, y, nil)
}

func difficulty(_ *Model, it Item) float64     { return it.Difficulty }
func discrimination(_ *Model, it Item) float64 { return it.Discrimination }
func information(m *Model, it Item) float64    { return it.Information(m.Abilities) }

func TestRecoversPlantedDifficulties(t *testing.T) {
	for seed := range uint64(5) {
		responses, truth := simulate(2000, 48, 0.1, seed)
		fit := mustFit(t, responses)
		if r := correlation(fit, &truth, difficulty); !(r > 0.9) {
			t.Errorf("seed %d: difficulties correlate at %.3f, want above 0.9", seed, r)
		}
		if r := stat.Correlation(fit.Abilities, truth.Abilities, nil); !(r > 0.99) {
			t.Errorf("seed %d: abilities correlate at %.3f, want above 0.99", seed, r)
		}
	}
}

// With -v this prints the table in docs/validation.md.
func TestRecoveryGrowsWithRespondents(t *testing.T) {
	const seeds = 5
	previous := 0.0
	for _, respondents := range []int{2, 3, 5, 10, 22, 32, 48, 100} {
		var b, a, info float64
		for seed := range uint64(seeds) {
			responses, truth := simulate(1000, respondents, 0, seed)
			fit := mustFit(t, responses)
			b += correlation(fit, &truth, difficulty) / seeds
			a += correlation(fit, &truth, discrimination) / seeds
			info += correlation(fit, &truth, information) / seeds
		}
		t.Logf("%3d respondents: difficulty %.2f, discrimination %.2f, information %.2f", respondents, b, a, info)
		if !(b > previous) {
			t.Errorf("%d respondents recover difficulties at %.2f, no better than fewer did", respondents, b)
		}
		previous = b
	}
}

func TestFitIsAMaximumOfThePosterior(t *testing.T) {
	responses, _ := simulate(30, 6, 0.2, 1)
	responses.Scores[0] = 0.25
	fit := mustFit(t, responses)
	logPosterior := func() (total float64) {
		for _, ability := range fit.Abilities {
			total -= ability * ability / 2
		}
		for i, it := range fit.Items {
			b, logA := it.Difficulty/2, math.Log(it.Discrimination)/0.5 // in standard deviations
			total -= (b*b + logA*logA) / 2
			for j, score := range responses.Row(i) {
				if y := float64(score); !math.IsNaN(y) {
					p := 1 / (1 + math.Exp(-it.Discrimination*(fit.Abilities[j]-it.Difficulty)))
					total += y*math.Log(p) + (1-y)*math.Log(1-p)
				}
			}
		}
		return total
	}
	var parameters []*float64
	for i := range fit.Items {
		parameters = append(parameters, &fit.Items[i].Difficulty, &fit.Items[i].Discrimination)
	}
	for j := range fit.Abilities {
		parameters = append(parameters, &fit.Abilities[j])
	}
	best := logPosterior()
	for k, parameter := range parameters {
		fitted := *parameter
		for _, nudge := range []float64{-0.01, 0.01} {
			if *parameter = fitted + nudge; logPosterior() > best {
				t.Errorf("parameter %d is better at %+g", k, nudge)
			}
		}
		*parameter = fitted
	}
}

func TestOrderOfItemsPlaysNoPart(t *testing.T) {
	responses, _ := simulate(500, 12, 0.1, 2)
	reversed := Responses{Respondents: responses.Respondents}
	for i := 499; i >= 0; i-- {
		reversed.Scores = append(reversed.Scores, responses.Row(i)...)
	}
	a, b := mustFit(t, responses), mustFit(t, reversed)
	if slices.Reverse(b.Items); !slices.Equal(a.Items, b.Items) || !slices.Equal(a.Abilities, b.Abilities) {
		t.Error("the fits differ")
	}
}

func TestDegenerateAnswersStayFinite(t *testing.T) {
	for _, rows := range [][]float32{
		{1, 1, 1},
		{1, 0, missing},
		{missing, missing, missing},
		{1, 1, 1, 0, 0, 0, 1, 0, 0, missing, missing, missing},
	} {
		fit := mustFit(t, Responses{3, slices.Repeat(rows, 100_000)})
		for _, it := range fit.Items[:4] {
			if info := it.Information(fit.Abilities); !(info >= 0 && info < 100) {
				t.Errorf("%v: item %+v has information %g", rows, it, info)
			}
		}
	}
}

func TestSaysWhenItStopsEarly(t *testing.T) {
	responses, _ := simulate(200, 10, 0, 3)
	if fit, err := Fit(responses, Options{MaxIterations: 2}); err != nil || fit.Converged || fit.Iterations != 2 {
		t.Errorf("got %+v, %v", fit, err)
	}
}

func TestRefusesMalformedResponses(t *testing.T) {
	for _, r := range []Responses{{1, []float32{1}}, {2, nil}, {2, []float32{1, 0, 1}}, {2, []float32{1, 2}}} {
		if _, err := Fit(r, Options{}); err == nil {
			t.Errorf("%v was accepted", r)
		}
	}
}

func BenchmarkFit(b *testing.B) {
	for _, size := range [][2]int{{100_000, 30}, {1_000_000, 5}, {1_000_000, 30}} {
		b.Run(fmt.Sprintf("%dx%d", size[0], size[1]), func(b *testing.B) {
			responses, _ := simulate(size[0], size[1], 0, 1)
			for b.Loop() {
				b.ReportMetric(float64(mustFit(b, responses).Iterations), "iterations")
			}
		})
	}
}
