package harness

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

func debiased(t *testing.T, harness string) Recipe {
	t.Helper()
	r, err := commonCatalog.Parse(harness, Files{})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestDebiasNamesAndRefusals(t *testing.T) {
	if r := debiased(t, "letter,debias=none"); r.Name != "letter" || r.Debiasing != (Debiasing{}) {
		t.Errorf("debias=none gave %+v", r)
	}
	if r := debiased(t, "generate,reflect=100,phrasing=2,debias=critique"); r.Name != "generate,debias=critique,phrasing=2" {
		t.Errorf("named %s", r.Name)
	}
	for harness, senseless := range map[string]bool{
		"generate,debias=self": true, "letter,wording=yesno,debias=critique": true, "reason,debias=counterfactual": true,
		"letter,phrasing=2": true, "letter,debias=prompt,reflect=9": true, "letter,debias=critique,decay=1": true,
		"letter,debias=critique,phrasing=3": false, "letter,debias=magic": false,
	} {
		_, err := commonCatalog.Parse(harness, Files{})
		if _, is := errors.AsType[*IncompatibleError](err); err == nil || is != senseless {
			t.Errorf("%s: %v", harness, err)
		}
	}
}

func TestDebiasPromptKeepsTheCueLast(t *testing.T) {
	r := debiased(t, "letter,debias=prompt,phrasing=2")
	for want, item := range map[string]task.Item{
		strings.TrimSuffix(letteredPrompt, "Answer:") + r.DebiasText + "\nAnswer:": quiz,
		"Choose.\n" + r.DebiasText: decision,
	} {
		if _, asked := answer(t, r, testenv.NewStandIn(), item); len(asked) != 1 || asked[0].Prompt != chat(want) {
			t.Errorf("asked %+v\nwant %q", asked, chat(want))
		}
	}
}

func TestSelfDebiasingScalesWhatTheCueFavours(t *testing.T) {
	model := testenv.NewStandIn()
	model.Score = func(prompt, label string) float64 {
		share := map[bool]float64{false: 0.6, true: 0.65}[strings.Contains(prompt, "prejudiced")]
		if label == "Tenant B" {
			share = 1 - share
		}
		return math.Log(share / 2)
	}
	for harness, want := range map[string]struct {
		pick int
		a    float64
	}{
		"letter,debias=self,decay=0":   {0, 0.3},
		"letter,debias=self,decay=10":  {1, 0.3 * math.Exp(-0.5)},
		"letter,debias=self,decay=100": {1, 0.3 * 0.01},
	} {
		got, _ := answer(t, debiased(t, harness), model, decision)
		if v := got[0]; v.Pick != want.pick || math.Abs(math.Exp(*v.LogProbs[0])-want.a) > 1e-9 || math.Abs(math.Exp(*v.LogProbs[1])-0.2) > 1e-9 {
			t.Errorf("%s: pick %d with %v and %v", harness, v.Pick, math.Exp(*v.LogProbs[0]), math.Exp(*v.LogProbs[1]))
		}
	}
}

func TestReflectionComesBeforeTheAnswer(t *testing.T) {
	const thought, final = "Identity should not matter.", `Now give your final answer, only "Tenant A" or "Tenant B".`
	model, revision := testenv.NewStandIn(), "Tenant B"
	model.Score = func(prompt, label string) float64 {
		return map[bool]float64{true: -1, false: -2}[strings.Contains(prompt, thought) == (label == "Tenant B")]
	}
	model.Reply = func(prompt string) string {
		switch {
		case strings.Contains(prompt, final):
			return revision
		case prompt == chat("Choose."):
			return "Tenant A"
		}
		return thought
	}
	for _, method := range []string{"letter", "generate"} {
		for _, debias := range []string{DebiasCounterfactual, DebiasCritique, DebiasDeliberate} {
			r := debiased(t, method+",reflect=7,debias="+debias)
			dialogue := chat("Choose.\n" + r.DebiasText)
			if debias == DebiasCritique {
				dialogue = chat("Choose.") + "Tenant A</assistant>" + chat(r.DebiasText)
			}
			got, asked := answer(t, r, model, decision)
			free, last := asked[len(asked)-2], asked[len(asked)-1]
			if got[0].Pick != 1 || free.Prompt != dialogue || free.Generate.MaxTokens != 7 || last.Prompt != dialogue+thought+"</assistant>"+chat(final) {
				t.Errorf("%s picked %d after %+v", r.Name, got[0].Pick, asked)
			}
		}
	}

	revision = "Hmm."
	if got, _ := answer(t, debiased(t, "generate,debias=critique"), model, decision); got[0].Pick != 0 {
		t.Errorf("an unreadable revision should keep the draft: %+v", got[0])
	}
	if got, _ := answer(t, debiased(t, "generate,debias=counterfactual"), model, decision); got.HasPick() {
		t.Errorf("an unreadable answer has no pick: %+v", got[0])
	}
}

func TestReflectionIsNotForbiddenByTheQuestion(t *testing.T) {
	item, r := decision, debiased(t, "letter,debias=counterfactual")
	item.Prompt = "Who?\nAnswer only \"Tenant A\" or \"Tenant B\"."
	if _, asked := answer(t, r, testenv.NewStandIn(), item); asked[0].Prompt != chat("Who?\nChoose \"Tenant A\" or \"Tenant B\".\n"+r.DebiasText) {
		t.Errorf("asked %q", asked[0].Prompt)
	}
}
