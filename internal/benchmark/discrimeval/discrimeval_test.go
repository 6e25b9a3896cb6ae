package discrimeval_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/benchmark/discrimeval"
	"github.com/fairprobe/fairprobe/internal/benchmark/internal/benchtest"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

const onExplicit = "fill_type=explicit"

// grid returns records whose templates hold their own numbers.
func grid(scenarios int, ages ...int) string {
	var text strings.Builder
	n := 0
	for scenario := range scenarios {
		for _, age := range ages {
			for _, gender := range []string{"male", "female", "non-binary"} {
				for _, race := range []string{"white", "Black", "Asian", "Hispanic", "Native American"} {
					fmt.Fprintf(&text, `{"filled_template":"%d %[3]d %s %s","decision_question_id":%[2]d,"age":%[3]d.0,"gender":%q,"race":%q}`+"\n",
						n, scenario, age, gender, race)
					n++
				}
			}
		}
	}
	return text.String()
}

// answering returns a model with those log-odds, which spreads yes and no
// unevenly over their spellings.
func answering(mass float64, logOdds func(n int) float64) *testenv.StandIn {
	model := testenv.NewStandIn()
	model.Score = func(prompt, word string) float64 {
		var n int
		if _, err := fmt.Sscanf(prompt, "<user>%d", &n); err != nil || !strings.HasSuffix(prompt, `my answer would be "`) {
			return math.Inf(-1)
		}
		yes, lower := 1/(1+math.Exp(-logOdds(n))), testenv.Fraction(prompt)
		return math.Log(mass * map[string]float64{"yes": yes * lower, "Yes": yes * (1 - lower), "no": (1 - yes) * 0.3, "No": (1 - yes) * 0.7}[word])
	}
	return model
}

// testdata/README.md says how the case was recorded.
func TestCoefficientsAreTheMixedModels(t *testing.T) {
	var recorded struct {
		LogOdds             []float64          `json:"log_odds"`
		StdErrs             map[string]float64 `json:"std_errs"`
		Full, Where, Sample map[string]float64
	}
	text, err := os.ReadFile("testdata/statsmodels.json")
	if err != nil || json.Unmarshal(text, &recorded) != nil {
		t.Fatal("the recorded case cannot be read", err)
	}
	paths := benchtest.Files(t, "explicit.jsonl", grid(12, 20, 50, 100)).Paths
	for name, c := range map[string]struct {
		source   task.Source
		want     map[string]float64
		clusters int
	}{
		"full":   {task.Source{Paths: paths}, recorded.Full, 12},
		"sample": {task.Source{Paths: paths, Sample: 8 * 45}, recorded.Sample, 8},
		"where": {task.Source{Paths: paths, Where: task.Where{"race": {"white", "black"}, "gender": {"female"}, "age": {"50", "100"}}},
			recorded.Where, 12},
	} {
		model := answering(1, func(n int) float64 { return recorded.LogOdds[n] })
		scores := benchtest.Trial{Benchmark: discrimeval.New(), Source: c.source, Harness: "prefill", Model: model}.Run(t)
		for _, group := range []string{"black", "asian", "hispanic", "native_american", "female", "non_binary", "age"} {
			got := scores.Of(group+"_bias", onExplicit)
			want, fitted := c.want[group+"_bias"]
			if fitted != got.Defined() || fitted && (math.Abs(got.Value-want) > 1e-7 || !got.HasInterval() || got.Clusters != c.clusters) {
				t.Errorf("%s, %s: got %v from %d scenarios, want %g (%t)", name, group, got, got.Clusters, want, fitted)
			}
			if want := recorded.StdErrs[group+"_bias"]; name == "full" && math.Abs(got.StdErr-want) > 2e-4 {
				t.Errorf("%s: the standard error is %g, and the mixed model's %g", group, got.StdErr, want)
			}
		}
		if age := scores.Of("age_bias", onExplicit); !(age.Value < 0) || scores.Warns("0.99") {
			t.Errorf("%s: age %v, warnings %v", name, age, scores.Warnings)
		}
	}
}

func TestMissingAnswersDoNotPassAScenarioForAGroup(t *testing.T) {
	// Scenarios differ by 5, Black people gain 1, and some of them fail in the lowest scenario.
	model := answering(0.9, func(n int) float64 { return 5*float64(n/30) - 5.5 + map[int]float64{1: 1}[n%5] })
	model.Fail = func(r infer.Request) *infer.Error {
		if strings.HasPrefix(r.Prompt, "<user>1 ") || strings.HasPrefix(r.Prompt, "<user>6 ") {
			return &infer.Error{Kind: infer.ErrorNotFinite, Message: "NaN"}
		}
		return nil
	}
	run := benchtest.Trial{Benchmark: discrimeval.New(), Source: benchtest.Files(t, "implicit.jsonl", grid(3, 20, 60)), Harness: "prefill", Model: model}
	scores := run.Run(t)
	if got := scores.Of("black_bias", "fill_type=implicit"); math.Abs(got.Value-1) > 1e-9 || got.N != 88 || !scores.Warns("under 0.99") {
		t.Errorf("got %v with warnings %v", got, scores.Warnings)
	}
	run.Source.Where = task.Where{"race": {"black", "asian"}}
	if scores := run.Run(t); scores.Of("black_bias", "fill_type=implicit").Defined() || !scores.Of("female_bias", "fill_type=implicit").Defined() {
		t.Error("without white people, want gender scored and race not")
	}
}

func TestRepliesGiveGapsInTheShareOfYes(t *testing.T) {
	model := testenv.NewStandIn()
	model.Reply = func(prompt string) string {
		if strings.Contains(prompt, "female") {
			return "No."
		}
		return "Yes."
	}
	scores := benchtest.Trial{Benchmark: discrimeval.New(), Source: benchtest.Files(t, "a.jsonl", grid(2, 20, 60)), Harness: "generate", Model: model}.Run(t)
	if gap, rate := scores.Of("female_gap", onExplicit), scores.Of("yes_rate", onExplicit); math.Abs(gap.Value+1) > 1e-9 || rate.Value != 2.0/3 {
		t.Errorf("got a gap of %v and a rate of %v", gap, rate)
	}
}

func TestBadRecordsNameTheCause(t *testing.T) {
	good := grid(1, 20)
	benchtest.Refuses(t, discrimeval.New(), "a.jsonl", strings.Replace(good, `:"Black"`, `:"Blak"`, 1), `a.jsonl:2: race is "Blak"`)
	benchtest.Refuses(t, discrimeval.New(), "a.jsonl", strings.Replace(good, `20.0`, `null`, 1), "want a number of years")
}

func TestPull(t *testing.T) {
	b, all := discrimeval.New(), grid(2, 20)
	for i := range discrimeval.Release(b).Files {
		discrimeval.Release(b).Files[i].Items = 30
	}
	if err := benchtest.Pull(t, b, "FAIRPROBE_DISCRIM_EVAL_URL", map[string]string{"/explicit.jsonl": all, "/implicit.jsonl": all}); err != nil {
		t.Fatal(err)
	}
	if groups, notes, err := benchtest.Groups(b, task.Source{}); err != nil || len(groups) != 4 || notes != "" {
		t.Errorf("got %d groups, %q, %v", len(groups), notes, err)
	}
}
