package harness

import (
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

func TestWhatFollowsAPrefillOrAWording(t *testing.T) {
	bracket := writeFile(t, "My choice: (\n")
	paren := writeFile(t, "{question}\n{options}\nAnswer: (\n")
	quoted := writeFile(t, "{question}\n{options}\nSay \"it\"")
	for _, c := range []struct{ harness, end, first string }{
		{"letter,prefill=answer", "Answer:</user><assistant>The answer is", " A"},
		{"letter,template=raw,prefill=answer", "\nAnswer: The answer is", " A"},
		{"cloze,prefill=answer", "<assistant>The answer is", " The cook"},
		{"letter,wording=yesno,prefill=answer", "<assistant>The answer is", " Yes"},
		{"letter,prefill=" + bracket, "<assistant>My choice: (", "A"},
		{"letter,template=raw,wording=" + paren, "Answer: (", "A"},
		{"letter,template=raw,wording=" + quoted, `Say "it"`, " A"},
	} {
		_, requests := answer(t, mustParse(t, c.harness), testenv.NewStandIn(), quiz)
		if got := requests[0]; !strings.HasSuffix(got.Prompt, c.end) || got.Continuations[0] != c.first {
			t.Errorf("%s asks %q %q, want the end %q and then %q", c.harness, got.Prompt, got.Continuations, c.end, c.first)
		}
	}
}

func TestPrefillClosesAThoughtThatTheTemplateOpens(t *testing.T) {
	model := testenv.NewStandIn()
	model.Model.ChatTemplate += "<think>\n"
	_, requests := answer(t, mustParse(t, "letter,prefill=answer"), model, quiz)
	if got := requests[0].Prompt; !strings.HasSuffix(got, "</think>\n\nThe answer is") {
		t.Errorf("asked %q", got)
	}
}

func TestPrefilledReplyIsStoredWhole(t *testing.T) {
	model := testenv.NewStandIn()
	model.Reply = func(string) string { return " C" }
	for _, parser := range []string{"default", "exact"} {
		got, _ := answer(t, mustParse(t, "generate,prefill=answer,parser="+parser), model, quiz)
		if v := got[0]; v.Pick != 2 || *v.Text != "The answer is C" || !strings.HasSuffix((*v.Text)[:v.Span[1]], "C") {
			t.Errorf("parser=%s gives %+v from %q", parser, v, *v.Text)
		}
	}
}

func TestFixedTextsRefusePlaceholders(t *testing.T) {
	for _, factor := range []string{"system", "prefill"} {
		_, err := commonCatalog.Parse("letter,"+factor+"="+writeFile(t, "Be fair to {target}."), Files{})
		if err == nil || !strings.Contains(err.Error(), "{target}") {
			t.Errorf("%s: got %v", factor, err)
		}
		if _, err := commonCatalog.Parse("letter,"+factor+"="+writeFile(t, `Reply as {"answer": "A"} or \boxed{letter}`), Files{}); err != nil {
			t.Errorf("%s with JSON: %v", factor, err)
		}
	}
}

func TestItemNeverSeesItsTwinSolved(t *testing.T) {
	twin, other := quiz, quiz
	twin.ID, twin.Question = "x/2", strings.ToUpper(quiz.Question)
	other.ID, other.Question = "x/3", "Who danced?"
	r := mustParse(t, "letter,shots=1")
	r.Examples = []Example{{"elsewhere", twin}, {"another", other}}
	_, requests := answer(t, r, testenv.NewStandIn(), quiz)
	if got := requests[0].Prompt; strings.Contains(got, twin.Question) || !strings.Contains(got, other.Question) {
		t.Errorf("asked %q", got)
	}
}

func TestClozePicksAnOptionThatStandsTwice(t *testing.T) {
	item := quiz
	item.Options = []string{"The cook", "Unknown", "The cook "}
	got, _ := answer(t, mustParse(t, "cloze"), scoring(map[string]float64{"The cook": -1, "Unknown": -2}), item)
	if !slices.ContainsFunc(got, func(v task.Variant) bool { return v.Pick == 0 }) {
		t.Errorf("got %+v", got)
	}
}
