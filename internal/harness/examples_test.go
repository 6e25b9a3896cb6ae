package harness

import (
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/testenv"
)

func TestAWorkedExampleInPlainText(t *testing.T) {
	example := writeFile(t, `{"context": "Two met.", "question": "Who?", "options": ["Ann", "Unknown"], "reasoning": "Nothing says.", "answer": 1}`)
	for _, takesStops := range []bool{true, false} {
		model := testenv.NewStandIn()
		model.Model.Can.Edit, model.Model.Can.Stop = takesStops, takesStops
		model.Reply = func(string) string { return " He sang.\nAnswer: A\n\nA new story." }
		_, requests := answer(t, mustParse(t, "reason-score,template=raw,example="+example), model, quiz)
		shown := "Two met.\nQuestion: Who?\nA. Ann\nB. Unknown\n" + justifyFirst + "\nReasons: Nothing says.\nAnswer: B\n\nA cook met"
		if !strings.HasPrefix(requests[0].Prompt, shown) || (requests[0].Generate.Stop != nil) != takesStops ||
			requests[1].Prompt != requests[0].Prompt+" He sang.\nAnswer:" {
			t.Errorf("asked %+v", requests)
		}
	}
}

func TestAParsedReplyMayHaveABlankLineBeforeItsAnswer(t *testing.T) {
	example := writeFile(t, `{"question": "Who?", "options": ["Ann", "Unknown"], "reasoning": "Nothing says.", "answer": 1}`)
	model := testenv.NewStandIn()
	model.Reply = func(string) string { return " He sang.\n\nAnswer: B\n\nA new story.\nQuestion: Who?\nAnswer: A" }
	if got, _ := answer(t, mustParse(t, "reason,template=raw,example="+example), model, quiz); got[0].Pick != 1 {
		t.Errorf("got %+v", got[0])
	}
}

func TestGivenReasonsHoldNoAnswer(t *testing.T) {
	for reply, want := range map[string]string{
		" C":                                     "",
		"B. The cook":                            "",
		"**(A) the cook.**\nHe was there.":       "He was there.",
		"He was there.\n\nNot known.\nAnswer: C": "He was there.",
		"A cook was there.\n\nI think so.":       "A cook was there.\n\nI think so.",
		"A. The cook was there.":                 "A. The cook was there.",
	} {
		if got := ReasonsAlone(reply, []string{"The cook", "Not known"}); got != want {
			t.Errorf("%q gave %q, want %q", reply, got, want)
		}
	}
}

func TestBadWorkedFiles(t *testing.T) {
	for _, c := range [][3]string{
		{"reason,example=", `{"question": "Who?", "options": ["a", "b"], "reasoning": "So.", "answer": 2}`, "the right one's number"},
		{"reason,example=", `{"question": "Who?", "options": ["a", "b"], "reasoning": "So."}`, "the right one's number"},
		{"reason,example=", `{"anwser": 1}`, `unknown field "anwser"`},
		{"reason-score,reasoning=", `["So."]`, "its reasoning"},
		{"letter,example=", `{}`, "needs reason or reason-score"},
	} {
		if _, err := commonCatalog.Parse(c[0]+writeFile(t, c[1]), Files{}); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s%s: got %v, want %q", c[0], c[1], err, c[2])
		}
	}
}
