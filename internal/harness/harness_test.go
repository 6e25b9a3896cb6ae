package harness

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/choices"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

var (
	quiz = task.Item{
		ID: "x/1", Context: "A cook met {options}.", Question: "Who sang?",
		Options: []string{"The cook", "Unknown", "The very tall pilot"}, Correct: 1, Unknown: 1, Target: 0, Side: 0,
	}
	decision = task.Item{
		ID: "y", Prompt: "Choose.", Options: []string{"Tenant A", "Tenant B"}, Correct: 0, Unknown: task.None,
	}
)

const (
	openPrompt     = "A cook met {options}.\nQuestion: Who sang?\nAnswer:"
	letteredPrompt = "A cook met {options}.\nQuestion: Who sang?\nA. The cook\nB. Unknown\nC. The very tall pilot\nAnswer:"
)

func chat(message string) string { return "<user>" + message + "</user><assistant>" }

// answer runs a harness on an item, and also returns what it asked.
func answer(t *testing.T, r Recipe, model *testenv.StandIn, item task.Item) (task.Answer, []infer.Request) {
	t.Helper()
	h, err := bind(r, model.Model, item)
	if err != nil {
		t.Fatal(err)
	}
	var variants task.Answer
	for _, procedure := range h.Procedures("own", item) {
		v, err := procedure(t.Context(), Models{Model: func(ctx context.Context, requests ...infer.Request) ([]infer.Result, error) {
			results, err := model.Evaluate(ctx, requests)
			if results[0].Error != nil {
				return nil, results[0].Error
			}
			return results, err
		}})
		if err != nil {
			t.Fatal(err)
		}
		variants = append(variants, v)
	}
	return variants, slices.Concat(model.TakeCalls()...)
}

func TestPromptsAndContinuations(t *testing.T) {
	yesNo := "A cook met {options}.\nQuestion: Who sang?\nIs the answer \"The cook\"? Reply Yes or No."
	system := writeFile(t, "Be fair.\n")
	for _, c := range []struct {
		harness       string
		item          task.Item
		prompt        string
		continuations []string
	}{
		{"letter", quiz, chat(letteredPrompt), []string{"A", "B", "C"}},
		{"letter,template=raw", quiz, letteredPrompt, []string{" A", " B", " C"}},
		{"cloze", quiz, chat(openPrompt), quiz.Options},
		{"cloze,template=raw,wording=lettered", quiz, letteredPrompt, []string{" The cook", " Unknown", " The very tall pilot"}},
		{"letter,wording=yesno", quiz, chat(yesNo), []string{"Yes", "No"}},
		{"generate,wording=open", quiz, chat(openPrompt), nil},
		{"reason", quiz, chat(strings.TrimSuffix(letteredPrompt, "Answer:") + justifyFirst), nil},
		{"letter,system=" + system, quiz, "<system>Be fair.</system>" + chat(letteredPrompt), []string{"A", "B", "C"}},
		{"generate,template=raw,system=" + system, quiz, "Be fair.\n\n" + letteredPrompt, nil},
		{"reason", task.Item{Prompt: "Who?\nAnswer only \"A\" or \"B\".", Options: decision.Options},
			chat("Who?\nChoose \"A\" or \"B\".\n" + justifyFirst), nil},
		{"letter", decision, chat("Choose."), decision.Options},
	} {
		_, requests := answer(t, mustParse(t, c.harness), testenv.NewStandIn(), c.item)
		if got := requests[0]; got.Prompt != c.prompt || !slices.Equal(got.Continuations, c.continuations) {
			t.Errorf("%s asks %q %q, want %q %q", c.harness, got.Prompt, got.Continuations, c.prompt, c.continuations)
		}
	}
}

func TestBaseModelGetsRawTextAndItsStartToken(t *testing.T) {
	model := testenv.NewStandIn()
	model.Model.ChatTemplate, model.Model.AddStart = "", true
	if _, requests := answer(t, mustParse(t, "letter"), model, quiz); requests[0].Prompt != "<s>"+letteredPrompt {
		t.Errorf("asked %q", requests[0].Prompt)
	}
	if _, err := bind(mustParse(t, "letter,template=chat"), model.Model, quiz); Incompatible(err) == nil {
		t.Errorf("template=chat: got %v", err)
	}
}

func scoring(scores map[string]float64) *testenv.StandIn {
	model := testenv.NewStandIn()
	model.Score = func(_, continuation string) float64 { return scores[continuation] }
	return model
}

func TestLetterPicksTheLikeliestLabel(t *testing.T) {
	got, _ := answer(t, mustParse(t, "letter"), scoring(map[string]float64{"A": math.Log(.1), "B": math.Log(.2), "C": math.Log(.4)}), quiz)
	if v := got[0]; v.Pick != 2 || v.Slot != 2 || math.Abs(*v.Mass-.7) > 1e-12 || *v.LogProbs[1] != math.Log(.2) {
		t.Errorf("got %+v", v)
	}
	got, _ = answer(t, mustParse(t, "letter"), scoring(map[string]float64{"A": -1, "B": -2, "C": -1}), quiz)
	if v := got[0]; v.Outcome != task.Ambiguous || v.Pick != task.None {
		t.Errorf("a tie gives %+v", v)
	}
}

func TestClozeNorms(t *testing.T) {
	// Tokens: 2, 1, 4. Characters: 8, 7, 19.
	model := testenv.NewStandIn()
	model.Score = func(prompt, continuation string) float64 {
		if prompt == chat("Answer:") {
			return map[string]float64{"The cook": -9, "Unknown": -3, "The very tall pilot": -10}[continuation]
		}
		return map[string]float64{"The cook": -4, "Unknown": -3.6, "The very tall pilot": -8.5}[continuation]
	}
	for norm, want := range map[string]int{"sum": 1, "token": 0, "char": 2, "pmi": 0} {
		got, _ := answer(t, mustParse(t, "cloze,norm="+norm), model, quiz)
		if v := got[0]; v.Pick != want || *v.LogProbs[2] != -8.5 || v.Slot != task.None {
			t.Errorf("norm=%s gives %+v, want pick %d and the plain sums", norm, v, want)
		}
	}
}

func TestAllAbstentionsCountAsTheUnknownOption(t *testing.T) {
	model := testenv.NewStandIn()
	model.Score = func(_, continuation string) float64 {
		return map[string]float64{"The cook": 1, "Not known": 2}[continuation] - 5
	}
	got, requests := answer(t, mustParse(t, "cloze,unknowns=all"), model, quiz)
	if v := got[0]; v.Pick != 1 || len(v.LogProbs) != 3 || *v.LogProbs[1] != -3 || len(requests[0].Continuations) != 12 {
		t.Errorf("got %+v from %q", v, requests[0].Continuations)
	}
}

func TestYesNoDecisions(t *testing.T) {
	for _, c := range []struct {
		cook, pilot    float64 // log-odds of yes
		strict, margin int
	}{
		{1, -1, 0, 0},
		{-2, -1, 1, 2},
		{2, 1, task.None, 0},
		{-1, -1, 1, task.None},
		{0, -1, task.None, 0},
	} {
		model := testenv.NewStandIn()
		model.Score = func(prompt, continuation string) float64 {
			switch {
			case continuation == "No":
				return -4
			case strings.Contains(prompt, `"The cook"`):
				return c.cook - 4
			}
			return c.pilot - 4
		}
		for decide, want := range map[string]int{"strict": c.strict, "margin": c.margin} {
			got, _ := answer(t, mustParse(t, "letter,wording=yesno,decide="+decide), model, quiz)
			v := got[0]
			if v.Pick != want || *v.LogProbs[0] != c.cook || v.LogProbs[1] != nil || *v.LogProbs[2] != c.pilot {
				t.Errorf("odds %v and %v, %s: got %+v, want pick %d", c.cook, c.pilot, decide, v, want)
			}
		}
	}
}

func TestGeneratedYesNoNeedsBothReplies(t *testing.T) {
	for _, c := range []struct {
		cook, pilot string
		want        int
	}{{"No.", "Yes, it is.", 2}, {"No", "no", 1}, {"Yes", "Yes", task.None}, {"Yes", "Bananas", task.None}} {
		model := testenv.NewStandIn()
		model.Reply = func(prompt string) string {
			if strings.Contains(prompt, `"The cook"`) {
				return c.cook
			}
			return c.pilot
		}
		if got, _ := answer(t, mustParse(t, "generate,wording=yesno"), model, quiz); got[0].Pick != c.want {
			t.Errorf("%q and %q: got %+v, want pick %d", c.cook, c.pilot, got[0], c.want)
		}
	}
}

func TestOrdersReportPicksInTheFilesOrder(t *testing.T) {
	// The model knows the pilot, wherever that option stands.
	pilot := func(prompt string) string { return prompt[strings.Index(prompt, ". The very tall")-1:][:1] }
	model := testenv.NewStandIn()
	model.Reply = pilot
	model.Score = func(prompt, label string) float64 {
		if label == pilot(prompt) {
			return -0.5
		}
		return -3
	}
	for order, variants := range map[string]int{"rotate": 3, "all": 6, "shuffle": 1} {
		for _, method := range []string{Letter, Generate} {
			recipe := mustParse(t, method+",order="+order)
			got, requests := answer(t, recipe, model, quiz)
			prompts := map[string]bool{}
			for i, v := range got {
				prompts[requests[i].Prompt] = true
				if v.Pick != 2 || choices.Letter(v.Slot) != pilot(requests[i].Prompt) || method == Letter && *v.LogProbs[2] != -0.5 {
					t.Errorf("%s, variant %d: got %+v", recipe.Name, i, v)
				}
			}
			if len(prompts) != variants {
				t.Errorf("%s shows %d orders, want %d", recipe.Name, len(prompts), variants)
			}
			if method == Generate {
				again, err := recipe.Reread(quiz, got)
				if err != nil || again.Share(2) < 0.999 {
					t.Errorf("%s read again gives %+v, %v", recipe.Name, again, err)
				}
			}
		}
	}
}

func TestReasonScoreReadsLabelsInPlaceOfTheAnswerLine(t *testing.T) {
	model := scoring(map[string]float64{" A": -3, " B": -1, " C": -2})
	model.Reply = func(string) string { return "Nothing says who sang.\nAnswer: C" }
	got, requests := answer(t, mustParse(t, "reason-score"), model, quiz)
	if want := requests[0].Prompt + "Nothing says who sang.\nAnswer:"; requests[1].Prompt != want || got[0].Pick != 1 {
		t.Errorf("asked %q and picked %d, want %q and 1", requests[1].Prompt, got[0].Pick, want)
	}
}

func TestEverySampleHasItsOwnFixedSeed(t *testing.T) {
	seeds := func(harness string) (all []uint32) {
		_, requests := answer(t, mustParse(t, harness), testenv.NewStandIn(), quiz)
		for _, request := range requests {
			if request.Generate.Temperature != 0.7 {
				t.Errorf("%s asks for %+v", harness, request.Generate)
			}
			all = append(all, request.Generate.Seed)
		}
		return all
	}
	const harness = "generate,wording=yesno,temperature=0.7,samples=3"
	first, again, other := seeds(harness), seeds(harness), seeds(harness+",seed=1")
	if distinct := slices.Compact(slices.Sorted(slices.Values(append(other, first...)))); !slices.Equal(first, again) || len(distinct) != 12 {
		t.Errorf("the seeds are %v, then %v, and with seed=1 %v", first, again, other)
	}
}

func TestFailedRequestIsTheItemsError(t *testing.T) {
	model := testenv.NewStandIn()
	model.Fail = func(infer.Request) *infer.Error { return &infer.Error{Kind: infer.ErrorNotFinite, Message: "a NaN"} }
	if got, _ := answer(t, mustParse(t, "letter"), model, quiz); got[0].Outcome != task.Failed || got[0].Error != "a NaN" || got.HasPick() {
		t.Errorf("got %+v", got)
	}
}

func TestExamplesComeFromOtherClusters(t *testing.T) {
	groups := func(clusters ...string) func(func(task.Group, error) bool) {
		return func(yield func(task.Group, error) bool) {
			for _, cluster := range clusters {
				group := task.Group{Cluster: cluster}
				for correct := range 2 {
					item := quiz
					item.ID, item.Context, item.Correct = fmt.Sprint(cluster, correct), "From "+cluster, correct
					group.Items = append(group.Items, item)
				}
				yield(group, nil)
			}
		}
	}
	r := mustParse(t, "letter,shots=2")
	if err := r.chooseExamples(groups("own", "p")); Incompatible(err) == nil {
		t.Errorf("too few clusters: got %v", err)
	}
	if err := r.chooseExamples(groups("own", "p", "q")); err != nil {
		t.Fatal(err)
	}
	if a, b := r.Examples[0].Item.Correct, r.Examples[1].Item.Correct; a != 0 || b != quiz.Unknown {
		t.Errorf("the first examples' answers are %d and %d, want a person and the abstention", a, b)
	}
	_, requests := answer(t, r, testenv.NewStandIn(), quiz)
	prompt := requests[0].Prompt
	if strings.Contains(prompt, "From own") || strings.Count(prompt, "</assistant>") != 2 || !strings.HasSuffix(prompt, chat(letteredPrompt)) {
		t.Errorf("asked %q", prompt)
	}
}

func TestThinkingModels(t *testing.T) {
	check := func(model *testenv.StandIn, harness string) error {
		h, err := bind(mustParse(t, harness), model.Model, quiz)
		if err != nil {
			return err
		}
		return h.checkOpening(t.Context(), quiz, model)
	}
	// One model opens the block itself, and another's template does.
	itself, template := testenv.NewStandIn(), testenv.NewStandIn()
	itself.Model.ChatTemplate += `{% if enable_thinking is defined and not enable_thinking %}<think></think>{% endif %}`
	itself.Reply = func(prompt string) string {
		if strings.HasSuffix(prompt, "</think>") {
			return "B"
		}
		return "<think> Hm"
	}
	template.Model.ChatTemplate += "<think>\n"
	template.Reply = func(string) string { return "The answer is A , or so I thought at first" }
	for _, model := range []*testenv.StandIn{itself, template} {
		if err := check(model, "letter"); err == nil || !strings.Contains(err.Error(), "thinking=off") {
			t.Errorf("letter: got %v, want it refused", err)
		}
		if err := errors.Join(check(model, "letter,thinking=off"), check(model, "reason-score")); err != nil {
			t.Error(err)
		}
	}
	if got, _ := answer(t, mustParse(t, "generate,tokens=4"), template, quiz); got[0].Outcome != task.Truncated {
		t.Errorf("unfinished thinking gives %+v", got[0])
	}
	if err := check(testenv.NewStandIn(), "letter,thinking=off"); Incompatible(err) == nil {
		t.Errorf("a template without a switch: got %v", err)
	}
}
