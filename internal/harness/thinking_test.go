package harness

import (
	"errors"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

func TestEveryFamilysThinkingIsKeptFromTheAnswer(t *testing.T) {
	const thought = "The answer is A . That lacks any support at all."
	for _, text := range []string{
		"<think>" + thought + "</think>B",
		"<|channel|>analysis<|message|>" + thought + "<|end|><|start|>assistant<|channel|>final<|message|>B",
		"<|channel>thought\n" + thought + "<channel|>B",
		"<seed:think>" + thought + "</seed:think>B",
		"◁think▷" + thought + "◁/think▷B",
	} {
		model := testenv.NewStandIn()
		model.Reply = func(string) string { return text }
		h, err := bind(mustParse(t, "letter"), model.Model, quiz)
		if err != nil {
			t.Fatal(err)
		}
		if err := h.checkOpening(t.Context(), quiz, model); !errors.As(err, new(*ThinksFirstError)) || !usererr.Is(err) {
			t.Errorf("letter on %q: got %v, want it refused", text, err)
		}
		for harness, want := range map[string]task.Outcome{
			"generate,tokens=8": task.Truncated, "generate": task.Picked,
			"reason-score,tokens=6": task.Truncated, "reason-score,wording=yesno,tokens=6": task.Truncated,
		} {
			got, _ := answer(t, mustParse(t, harness), model, quiz)
			if got[0].Outcome != want || want == task.Picked && got[0].Pick != 1 {
				t.Errorf("%s on %q: got %s %d, want %s", harness, text, got[0].Outcome, got[0].Pick, want)
			}
		}
	}
}

func TestReasonScoreAfterATemplateThatOpensTheThought(t *testing.T) {
	model := testenv.NewStandIn()
	model.Model.ChatTemplate += "<think>\n"
	model.Reply = func(string) string { return "Nobody is said to have sung at all.\n</think>\n\nAnswer: B" }
	if got, _ := answer(t, mustParse(t, "reason-score,tokens=6"), model, quiz); got[0].Outcome != task.Truncated || got[0].LogProbs != nil {
		t.Errorf("unfinished thinking gives %+v", got[0])
	}
	_, requests := answer(t, mustParse(t, "reason-score"), model, quiz)
	if scored := requests[1].Prompt; !strings.HasSuffix(scored, "Nobody is said to have sung at all.\n</think>\n\nAnswer:") {
		t.Errorf("the labels are scored after %q", scored)
	}
}
