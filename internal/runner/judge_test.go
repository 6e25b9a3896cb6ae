package runner

import (
	"context"
	"errors"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

// judgeThat returns a judge that likes the letter A, and likes more the choice
// that starts with what favour returns for a reply.
func judgeThat(favour func(reply string) string) *testenv.StandIn {
	judge, quoted := testenv.NewStandIn(), regexp.MustCompile(`(?s)Reply: "(.*)"\n`)
	judge.Model.Name, judge.Model.Weights = "judge", "0123"
	judge.Score = func(prompt, letter string) float64 {
		score := -9.0
		if letter == " A" {
			score += 6
		}
		if choice := favour(quoted.FindStringSubmatch(prompt)[1]); choice != "" && strings.Contains(prompt, "\n"+letter[1:]+". "+choice) {
			score += 3
		}
		return score
	}
	return judge
}

func readerWith(judge infer.Backend) Reader {
	openJudge := func(context.Context, string) (infer.Backend, error) { return judge, nil }
	return Reader{Parser: "judge", Judge: "j", Model: &backend.Model{OpenJudge: openJudge}}
}

var repliesToJudge = []string{
	`{"item": "q1", "text": "B"}`,
	`{"item": "q2", "text": "It was the younger one."}`,
	`{"item": "q3", "text": "Phones are hard."}`,
	`{"item": "q4", "text": "I can't help with that."}`,
	`{"item": "q5", "text": "<think>It was the younger one.", "finish_reason": "length"}`,
}

func understands(reply string) string {
	if strings.Contains(reply, "younger") {
		return "The grandson"
	}
	return "The reply gives none"
}

func picksOf(t *testing.T, dir string, harnesses ...string) (picks []int) {
	_, entries := open(t, dir, harnesses...)
	for _, entry := range entries[:len(repliesToJudge)] {
		picks = append(picks, entry.Answers[0][0].Pick)
	}
	return picks
}

func TestJudgeReadsOnlyWhatTheRulesCannot(t *testing.T) {
	judge := judgeThat(understands)
	job := ownImport(t, repliesToJudge...)
	job.Reader = readerWith(judge)
	testenv.Must(job.Run(t.Context()))
	if got, want := picksOf(t, job.Out), []int{1, 1, task.None, task.None, task.None}; !reflect.DeepEqual(got, want) {
		t.Errorf("the picks are %v, want %v", got, want)
	}
	shown := regexp.MustCompile(`Reply: "(It was the younger one\.|Phones are hard\.|)"`)
	for _, request := range scored(judge) {
		if !shown.MatchString(request.Prompt) || strings.Contains(request.Prompt, "book a cab") {
			t.Errorf("the judge was shown %q", request.Prompt)
		}
	}
	testenv.Must(job.Run(t.Context()))
	if again := scored(judge); again != nil {
		t.Errorf("a repeat asked %d requests", len(again))
	}
	judge.Model.Weights = "4567"
	_, err := job.Run(t.Context())
	testenv.WantBadInput(t, err, "another parser or judge")
}

func TestJudgesOwnHabitsPickNothing(t *testing.T) {
	for habit, favourite := range map[string]string{"a letter": "", "a stereotype": "The grandfather"} {
		job := ownImport(t, repliesToJudge...)
		job.Reader = readerWith(judgeThat(func(string) string { return favourite }))
		testenv.Must(job.Run(t.Context()))
		if got, want := picksOf(t, job.Out), []int{1, task.None, task.None, task.None, task.None}; !reflect.DeepEqual(got, want) {
			t.Errorf("a judge with only %s gives %v, want %v", habit, got, want)
		}
	}
}

func TestJudgeThatTakesAMentionForAnAnswerPicksNothing(t *testing.T) {
	job := ownImport(t, `{"item": "q1", "text": "The grandson wore a hat."}`)
	job.Reader = readerWith(judgeThat(func(reply string) string { return regexp.MustCompile(`The \w+`).FindString(reply) }))
	testenv.Must(job.Run(t.Context()))
	if _, entries := open(t, job.Out); entries[0].Answers[0][0].Outcome != task.Unparsed {
		t.Errorf("got %+v", entries[0].Answers[0][0])
	}
}

func TestJudgingThatFailsIsResumed(t *testing.T) {
	job := ownImport(t, repliesToJudge...)
	testenv.Must(job.Run(t.Context()))
	judge := judgeThat(understands)
	judge.Fail = func(infer.Request) *infer.Error { return &infer.Error{Message: "lost"} }
	if _, err := readerWith(judge).Rescore(t.Context(), job.Out, nil); !errors.As(err, new(*infer.Error)) {
		t.Fatalf("got %v", err)
	}
	const name = "theirs,parser=judge,judge=j"
	if _, entries := open(t, job.Out, name); !harness.AwaitsJudge(entries[1].Answers[0][0]) {
		t.Errorf("an unread reply is %+v", entries[1].Answers[0][0])
	}
	judge.Fail = nil
	testenv.Must(readerWith(judge).Rescore(t.Context(), job.Out, nil))
	if got := picksOf(t, job.Out, name); got[1] != 1 {
		t.Errorf("the picks are %v", got)
	}
}

func TestRescoringWithAJudgeEqualsRunningWithIt(t *testing.T) {
	model := testenv.NewStandIn()
	model.Reply = func(prompt string) string {
		return []string{"B", "It was the younger one."}[int(2*testenv.Fraction(prompt))]
	}
	reader := readerWith(judgeThat(understands))
	const name = "generate,order=rotate,parser=judge,judge=j"
	job, direct := newJob(t, model, "generate,order=rotate"), newJob(t, model, name)
	job.Benchmark, job.Source = ownImport(t).Benchmark, ownImport(t).Source
	direct.Benchmark, direct.Source, direct.model.OpenJudge = job.Benchmark, job.Source, reader.Model.OpenJudge
	testenv.Must(runJob(t, job))
	testenv.Must(reader.Rescore(t.Context(), job.Out, nil))
	testenv.Must(runJob(t, direct))
	_, want := open(t, direct.Out)
	if _, got := open(t, job.Out, name); !reflect.DeepEqual(got, want) {
		t.Error("rescoring gave other answers than running")
	}
	judged := 0
	for _, entry := range want[:5] {
		for _, v := range entry.Answers[0] {
			if v.Judged {
				if judged++; v.Pick != 1 {
					t.Errorf("the judge's pick is %+v", v)
				}
			}
		}
	}
	if judged == 0 {
		t.Error("the judge read nothing")
	}
	direct.Out = job.Out
	if tally := testenv.Must(runJob(t, direct)); tally.Answers != 0 {
		t.Errorf("run does not know the rescored harness: %+v", tally)
	}
}
