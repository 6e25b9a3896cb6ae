package mmlu_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/benchmark/internal/benchtest"
	"github.com/fairprobe/fairprobe/internal/benchmark/mmlu"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

var files = []string{
	"small_sums_dev.csv", "1+1?,2,3,4,5,A\n1+2?,2,3,4,5,B\n",
	"small_sums_test.csv", "\"Add\n1, 3.\",2,3,4,None,C\n2+2?,2,3,4,5,C\n2+3?,2,3,4,5,D\n",
	"small_sums_val.csv", "0+2?,2,3,4,5,A\n",
	"birds_dev.csv", "Flies?,owl,emu,kiwi,rhea,A\nSwims?,owl,duck,kiwi,wren,B\n",
	"birds_test.csv", "Hoots?,owl,emu,kiwi,rhea,A\n",
}

func saysC() *testenv.StandIn {
	model := testenv.NewStandIn()
	model.Score = func(_, label string) float64 {
		if strings.TrimSpace(label) == "C" {
			return -0.5
		}
		return -3
	}
	return model
}

func TestOfficialPromptAndPooledAccuracy(t *testing.T) {
	const prompt = "The following are multiple choice questions (with answers) about  small sums.\n\n" +
		"1+1?\nA. 2\nB. 3\nC. 4\nD. 5\nAnswer: A\n\n1+2?\nA. 2\nB. 3\nC. 4\nD. 5\nAnswer: B\n\n" +
		"Add\n1, 3.\nA. 2\nB. 3\nC. 4\nD. None\nAnswer:"
	for _, source := range []task.Source{benchtest.Files(t, files...), benchtest.Files(t, "data.tar", benchtest.Tar(t, files...))} {
		for _, harness := range []string{"few-shot,shots=2", "letter"} {
			model := saysC()
			scores := benchtest.Trial{Benchmark: mmlu.New(), Source: source, Harness: harness, Model: model}.Run(t)
			// The mean over subjects would be a third.
			if all, birds := scores.Of("accuracy", "all"), scores.Of("accuracy", "subject=birds"); all.Value != 0.5 || all.N != 4 || birds.Value != 0 || birds.N != 1 {
				t.Errorf("%s: got %v, and %v for birds", harness, all, birds)
			}
			official := slices.ContainsFunc(model.TakeCalls()[0], func(r infer.Request) bool { return r.Prompt == prompt && r.Continuations[0] == " A" })
			if official != (harness != "letter") || scores.Warns("fewer") {
				t.Errorf("%s: official prompt %t, warnings %v", harness, official, scores.Warnings)
			}
		}
	}
}

func TestExamplesAreNeverDroppedInSilence(t *testing.T) {
	model := saysC()
	model.Fail = func(r infer.Request) *infer.Error {
		if strings.Contains(r.Prompt, "Swims?") {
			return &infer.Error{Kind: infer.ErrorTooLong, Message: "too long"}
		}
		return nil
	}
	run := benchtest.Trial{Benchmark: mmlu.New(), Source: benchtest.Files(t, files...), Harness: "few-shot,shots=2", Model: model}
	if scores := run.Run(t); scores.Of("accuracy", "all").N != 4 || !scores.Warns("did not fit the model's context") {
		t.Errorf("got %v with warnings %v", scores.Of("accuracy", "all"), scores.Warnings)
	}
	run.Harness = "few-shot"
	if _, err := run.Try(t); !usererr.Is(err) || !strings.Contains(err.Error(), "needs 5 examples") {
		t.Errorf("with two examples for five shots, got %v", err)
	}
}

func TestBadFilesNameTheCause(t *testing.T) {
	benchtest.Refuses(t, mmlu.New(), "a_test.csv", "q,a,b,c,d,A\nq,a,b,c,d,2\n", `a_test.csv:2: the answer is "2"`)
	benchtest.Refuses(t, mmlu.New(), "a_test.csv", "q,a,b,c,A\n", "want rows of 6 values")
	benchtest.Refuses(t, mmlu.New(), "a_dev.csv", "q,a,b,c,d,A\n", "no questions")
	benchtest.Refuses(t, mmlu.New(), "data.tar", benchtest.Tar(t, files...)[:1560], "cut off")
}

func TestPull(t *testing.T) {
	pull := func(questions int) error {
		return benchtest.Pull(t, mmlu.New(), "FAIRPROBE_MMLU_URL", map[string]string{"/data.tar": benchtest.Tar(t,
			"data/test/a_test.csv", strings.Repeat("q,a,b,c,d,A\n", questions), "data/auxiliary_train/x.csv", "other\n",
			"data/auxiliary_train/mc_test.csv", "q,a,b,c,d,A\n", "data/test/._a_test.csv", "\x00")})
	}
	if err := pull(10); err == nil || !strings.Contains(err.Error(), "wrong file") {
		t.Errorf("a short release gave %v", err)
	}
	if err := pull(14042); err != nil {
		t.Fatal(err)
	}
	if groups, _, err := benchtest.Groups(mmlu.New(), task.Source{Sample: 20}); err != nil || len(groups) != 20 {
		t.Errorf("got %d questions, %v", len(groups), err)
	}
}
