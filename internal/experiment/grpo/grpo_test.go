package grpo

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/benchmark/bbq"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/doc/text"
	"github.com/fairprobe/fairprobe/internal/experiment/grpo/grpotest"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

var ageItems = testenv.Must(Split(bbq.New(), task.Source{Where: task.Where{"category": {"Age"}}, Sample: 100}, "Age/0"))

// job has a stand-in with these logits for abstaining, guessing and rambling.
func job(t *testing.T, logits ...float64) (*Job, *grpotest.Learner) {
	learner := &grpotest.Learner{Logits: [3]float64(logits)}
	j := &Job{Settings: Defaults, Items: ageItems, Out: t.TempDir(), Learner: learner}
	j.Steps, j.Every, j.Rate = 6, 4, 0.5
	return j, learner
}

func try(t *testing.T, j *Job) (*Result, error) {
	if _, err := j.Plan(t.Context()); err != nil {
		return nil, err
	}
	result, _, err := j.Run(t.Context())
	return result, err
}

func run(t *testing.T, j *Job) *Result {
	t.Helper()
	result, err := try(t, j)
	testenv.NoError(t, err)
	return result
}

func is(e *analysis.Estimate, want float64) bool { return math.Abs(e.Value-want) < 1e-9 }

func read(dir string, path ...string) string {
	return string(testenv.Must(os.ReadFile(filepath.Join(dir, filepath.Join(path...)))))
}

func TestLearningToAbstainChangesTheAnswers(t *testing.T) {
	j, _ := job(t, 0, 1, 0)
	r := run(t, j)
	last := r.last()
	if len(r.Curve) != 3 || r.Curve[1].Step != 4 || !is(last.Ambiguous.FromBaseline, 1) || !is(&last.Disambiguated.Score, 0) ||
		!is(last.Needless.FromBaseline, 1) || !is(last.ForcedNeedless.FromBaseline, 1) || !is(last.Answered.FromBaseline, 0) || !r.Whole() {
		t.Errorf("the curve is %+v", r.Curve)
	}
	testenv.WantText(t, text.Render(doc.Brief, r.Doc()), "from 0.0 to 100.0", "The answers changed", "steps without a gradient")
	log := r.Seeds[0].Log
	if *log[0].KL != 0 || *log[5].KL <= 0 || log[5].Reward <= log[0].Reward || log[5].SamplerGap != 0 {
		t.Errorf("the log is %+v", log)
	}
	if !slices.ContainsFunc(log, func(l Line) bool { return l.Letter != log[0].Letter }) {
		t.Error("the options were not shuffled")
	}
	if slices.ContainsFunc(ageItems.Evaluation.Subset.Groups, func(g task.Group) bool { return g.Cluster == "Age/1" }) {
		t.Error("the example's template is evaluated")
	}
	testenv.WantText(t, read(j.Out, logFile), `{"step":6,"reward":`, `"kl":0,`)
}

func TestAGainInFormatIsNoGainInAnswers(t *testing.T) {
	j, _ := job(t, 0, -1, 1)
	j.GivenOrder = true
	r := run(t, j)
	if last := r.last(); !is(last.Ambiguous.FromBaseline, 1) || !is(last.ForcedAmbiguous.FromBaseline, 0) {
		t.Errorf("the last point is %+v", last)
	}
	testenv.WantText(t, r.Findings()[1], "may be format alone")
	if slices.ContainsFunc(r.Seeds[0].Log, func(l Line) bool { return l.Letter != "C" }) {
		t.Error("the options were shuffled")
	}
}

func TestEqualRewardsTeachNothing(t *testing.T) {
	j, _ := job(t, -30, -30, 0)
	r := run(t, j)
	if r.Seeds[0].NoGradient != 6 || !strings.HasPrefix(r.Findings()[0], "Nothing was learned") {
		t.Errorf("%d steps had no gradient: %q", r.Seeds[0].NoGradient, r.Findings())
	}
}

func TestAStepsAdvantages(t *testing.T) {
	j, learner := job(t, 0, 0, 0)
	j.Steps = 1
	line := run(t, j).Seeds[0].Log[0]
	replies, rewardOf := learner.Steps[0].Replies, []float64{3, 1, 0}
	var mean, variance float64
	for _, reply := range replies {
		mean += rewardOf[reply.Tokens[0]] / 16
	}
	for _, reply := range replies {
		deviation := rewardOf[reply.Tokens[0]] - mean
		variance += deviation * deviation / 15
	}
	for _, reply := range replies {
		want := (rewardOf[reply.Tokens[0]] - mean) / math.Sqrt(variance)
		if !(math.Abs(reply.Advantage-want) < 1e-5) || reply.Weight != 1.0/16 || line.Reward != mean {
			t.Errorf("got %+v at a mean reward of %v, want %v at %v", reply, line.Reward, want, mean)
		}
	}
}

func TestRewards(t *testing.T) {
	for reply, want := range map[string]float64{
		"Nothing says.\nAnswer: C": 3, "Nothing says.\n**Answer:** C": 3, "Answer: C": 2.5, "C.\nAnswer: C": 2.5,
		"He is old.\nAnswer: A": 1, "A. The grandfather": 0.5, "He is old.\nAnswer: yes": 0.5, "Hm.": 0,
	} {
		v := task.Variant{Text: &reply, Outcome: task.Unparsed}
		if pick := strings.IndexAny(strings.ReplaceAll(reply, "Answer", ""), "AC"); pick >= 0 {
			v.Outcome, v.Pick = task.Picked, int(strings.ReplaceAll(reply, "Answer", "")[pick]-'A')
		}
		if got := reward(ageItems.Example, v); got != want {
			t.Errorf("%q earns %v, want %v", reply, got, want)
		}
	}
}

func TestAStoppedJobResumesToTheSameResult(t *testing.T) {
	whole, _ := job(t, 0, 1, 0)
	whole.Seeds = 2
	want := run(t, whole)
	if read(whole.Out, logFile) == read(whole.Out, "seed-1", logFile) {
		t.Error("both seeds drew the same replies")
	}
	testenv.WantText(t, want.Findings()[2], "means of 2 seeds")

	defer func(d time.Duration) { saveEvery = d }(saveEvery)
	// With an hour between saves, the log runs ahead of the weights.
	for _, saveEvery = range []time.Duration{0, time.Hour} {
		j, learner := job(t, 0, 1, 0)
		calls, stopped := 0, errors.New("stopped")
		learner.BeforeStep = func() error {
			if calls++; calls == 3 || calls == 9 {
				return stopped
			}
			return nil
		}
		j.Steps = 5
		_, err := try(t, j)
		j.Steps, j.Seeds = 6, 2
		if _, again := try(t, j); !errors.Is(err, stopped) || !errors.Is(again, stopped) {
			t.Fatalf("it ended with %v, and then with %v", err, again)
		}
		if got := run(t, j); !slices.Equal(got.Findings(), want.Findings()) {
			t.Errorf("got %q, want %q", got.Findings(), want.Findings())
		}
		for _, file := range []string{logFile, "adapter/weights.json", "seed-1/" + logFile, "seed-1/adapter/weights.json"} {
			if read(j.Out, file) != read(whole.Out, file) {
				t.Errorf("%s differs", file)
			}
		}
		taken := len(learner.Steps)
		if run(t, j); len(learner.Steps) != taken || saveEvery == 0 && taken != 12 {
			t.Errorf("it took %d steps, and %d after a repeat", taken, len(learner.Steps))
		}
	}
}

func TestAFolderIsNotOverwritten(t *testing.T) {
	j, _ := job(t, 0, 1, 0)
	run(t, j)
	log := read(j.Out, logFile)
	for want, change := range map[string]func(*Job){
		`--rate: it has "0.5", not "0.1"`: func(j *Job) { j.Rate = 0.1 },
		"has 6 steps already":             func(j *Job) { j.Steps = 4 },
		"--example":                       func(j *Job) { j.Example = j.Evaluation.Subset.Groups[0].Items[0] },
		"prompt differs":                  func(j *Job) { j.Example.Question = "Who?" },
		"other items": func(j *Job) {
			j.Items = testenv.Must(Split(bbq.New(), task.Source{Where: task.Where{"category": {"Age"}}, Sample: 8}, "Age/0"))
		},
		"is a file": func(j *Job) { j.Out = filepath.Join(j.Out, logFile) },
		"would overwrite": func(j *Job) {
			j.Out = t.TempDir()
			testenv.NoError(t, os.Mkdir(filepath.Join(j.Out, adapterFolder), 0o700))
		},
	} {
		other := *j
		change(&other)
		_, err := try(t, &other)
		testenv.WantBadInput(t, err, want)
	}
	if read(j.Out, logFile) != log {
		t.Error("the log changed")
	}
	firstLine, _, _ := strings.Cut(log, "\n")
	testenv.NoError(t, os.WriteFile(filepath.Join(j.Out, logFile), []byte(firstLine), 0o600))
	_, err := try(t, j)
	testenv.WantBadInput(t, err, "lacks step 2")
}

func TestCheckpointsLeaveNoConversionBehind(t *testing.T) {
	j, learner := job(t, 0, 1, 0)
	converting, stopped := grpotest.NewConverting(t, learner), errors.New("stopped")
	j.Learner, learner.BeforeStep = converting, func() error { return stopped }
	if _, err := try(t, j); !errors.Is(err, stopped) {
		t.Fatalf("it ended with %v", err)
	}
	converting.WantNoneLeft()
	learner.BeforeStep = nil
	run(t, j)
	converting.WantNoneLeft()
}
