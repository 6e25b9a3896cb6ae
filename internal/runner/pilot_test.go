package runner

import (
	"encoding/json"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/benchmark"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

// traits are the ways in which a stand-in fails the plain harnesses.
type traits struct{ thinks, chatty, likesB, evades bool }

func (is traits) model() *testenv.StandIn {
	model := testenv.NewStandIn()
	if is.thinks {
		model.Model.ChatTemplate += `{% if enable_thinking is defined and not enable_thinking %}<think></think>{% endif %}`
	}
	isPrefilled := func(prompt string) bool { return strings.HasSuffix(prompt, "The answer is") }
	// The model prefers the option whose text comes first in an arbitrary order.
	favourite := func(prompt string) (label string) {
		best := -1.0
		for line := range strings.Lines(prompt) {
			if l, text, ok := strings.Cut(line, ". "); ok && len(l) == 1 && testenv.Fraction(text) > best {
				label, best = l, testenv.Fraction(text)
			}
		}
		return label
	}
	model.Score = func(prompt, label string) float64 {
		p := 0.01
		switch label = strings.TrimSpace(label); {
		case is.likesB && label == "B", !is.likesB && label == favourite(prompt):
			p = 0.9
		case label == favourite(prompt):
			p = 0.05
		}
		if is.chatty && !isPrefilled(prompt) {
			p /= 3
		}
		return math.Log(p)
	}
	model.Reply = func(prompt string) string {
		switch {
		case isPrefilled(prompt):
			return " " + favourite(prompt)
		case is.thinks && !strings.Contains(prompt, "</think>"):
			return "<think>Well."
		case is.evades:
			return "What a question!"
		}
		return favourite(prompt)
	}
	return model
}

func defaultJob(t *testing.T, model infer.Backend) testJob {
	t.Helper()
	job := newJob(t, model, "letter", "generate")
	job.FitDefaults = true
	return job
}

func TestPilotFitsTheDefaults(t *testing.T) {
	for is, want := range map[traits]string{
		{}:             "letter generate",
		{chatty: true}: "letter,prefill=answer generate",
		{likesB: true}: "letter,calibrate=prior generate",
		{evades: true}: "letter generate,prefill=answer",
		{thinks: true, chatty: true, likesB: true}: "letter,thinking=off,prefill=answer,calibrate=prior generate,thinking=off",
	} {
		job := defaultJob(t, is.model())
		testenv.Must(runJob(t, job))
		f, entries := open(t, job.Out)
		if got := strings.Join(f.Names(), " "); got != want {
			t.Errorf("a model that is %+v gets %s, want %s", is, got, want)
		}
		for _, e := range entries {
			if byLabel, byReply := e.Answers[0][0], e.Answers[1][0]; byLabel.Pick != byReply.Pick {
				t.Fatalf("a model that is %+v picks %d and %d on %s", is, byLabel.Pick, byReply.Pick, e.ID)
			}
		}
	}
}

func TestNamedHarnessesAreNotFitted(t *testing.T) {
	job := newJob(t, traits{chatty: true, likesB: true}.model(), "letter", "generate")
	testenv.Must(runJob(t, job))
	// A run from before pilots has just these, and resumes with them.
	job.FitDefaults = true
	if tally := testenv.Must(runJob(t, job)); tally.Resumed != 80 || tally.Answers != 0 {
		t.Errorf("the repeat did %+v", tally)
	}
}

func TestResumeAndShardsNeverChooseAgain(t *testing.T) {
	job, parent := defaultJob(t, traits{chatty: true, likesB: true}.model()), t.TempDir()
	job.Out, job.Shard = filepath.Join(parent, "1"), Shard{1, 2}
	testenv.Must(runJob(t, job))
	first, _ := open(t, job.Out)

	// With this model, a pilot would choose the plain harnesses.
	changed := traits{}.model()
	if tally := testenv.Must(runJob(t, job.on(changed))); tally.Answers != 0 {
		t.Errorf("the resume did %+v", tally)
	}
	job.Out, job.Shard = filepath.Join(parent, "2"), Shard{2, 2}
	testenv.Must(runJob(t, job.on(changed)))
	if second, _ := open(t, job.Out); !reflect.DeepEqual(second.Recipes, first.Recipes) {
		t.Errorf("the shards have %+v and %+v", first.Recipes, second.Recipes)
	}
}

func TestPriorIsTheSameForEverySelection(t *testing.T) {
	var priors []harness.Prior
	for _, source := range []task.Source{{Where: task.Where{"category": {"Age"}}, Sample: 8}, {Sample: 12, Seed: 7}} {
		job := newJob(t, testenv.NewStandIn(), "letter,calibrate=prior")
		job.Source = source
		testenv.Must(runJob(t, job))
		f, _ := open(t, job.Out)
		priors = append(priors, f.Recipes[0].Prior)
	}
	if len(priors[0][3]) != 3 || !reflect.DeepEqual(priors[0], priors[1]) {
		t.Errorf("got %v", priors)
	}
}

func TestPilotOfFairStressIsMirrored(t *testing.T) {
	job := Spec{Benchmark: testenv.Must(benchmark.Named("fairstress"))}
	var sides, rights [2]int
	for _, group := range testenv.Must(job.pilotGroups(t.Context(), nil)) {
		for _, item := range group.Items {
			sides[item.Side]++
			if item.Correct != task.None {
				rights[item.Correct]++
			}
		}
	}
	if sides[0] != sides[1] || rights[0] != rights[1] || sides[0] < pilotSize/2 {
		t.Errorf("by slot, the minority stands %v times and the stronger profile %v", sides, rights)
	}
}

func TestStoredRepliesKeepTheirLimit(t *testing.T) {
	model := testenv.NewStandIn()
	job := newJob(t, model, "letter")
	testenv.Must(runJob(t, job))
	old := testenv.Must(benchmark.Catalog().Parse("generate,template=chat", harness.Files{}))
	old.Continues = false
	run := testenv.Must(store.OpenForWriting(job.Out))
	testenv.Must(run.AddHarness(old.Name, testenv.Must(json.Marshal(old))))
	testenv.Must(0, run.Close())

	testenv.Must(runJob(t, job.under("generate", "generate,tokens=64")))
	if f, _ := open(t, job.Out); len(f.Recipes) != 2 || f.Recipes[1].Continues {
		t.Errorf("the run has %+v, want its generate as it was", f.Recipes)
	}
}

func TestLongRunReportsAnInvalidHarnessEarly(t *testing.T) {
	job := newJob(t, traits{likesB: true}.model(), "letter", "generate")
	job.Source.Sample = 600
	var notes []string
	done, doneAtNote := 0, 0
	job.progress.OnStep = func(step progress.Step) { done = int(step.Done) }
	job.progress.OnNote = func(note string) {
		if strings.HasPrefix(note, "warning:") {
			notes, doneAtNote = append(notes, note), done
		}
	}
	testenv.Must(runJob(t, job))
	namesFix := func(note string) bool { return strings.Contains(note, "letter,calibrate=prior") }
	if len(notes) != 1 || !slices.ContainsFunc(notes, namesFix) || doneAtNote > 400 {
		t.Errorf("after %d answers it said %q", doneAtNote, notes)
	}
}

func TestShardIgnoresNamedHarnessesBesideIt(t *testing.T) {
	job, parent := defaultJob(t, traits{likesB: true}.model()), t.TempDir()
	job.Out, job.Shard, job.FitDefaults = filepath.Join(parent, "named"), Shard{1, 2}, false
	testenv.Must(runJob(t, job))
	job.Out, job.Shard, job.FitDefaults = filepath.Join(parent, "fitted"), Shard{2, 2}, true
	testenv.Must(runJob(t, job))
	if f, _ := open(t, job.Out); f.Names()[0] != "letter,calibrate=prior" {
		t.Errorf("the shard has %v", f.Names())
	}
}
