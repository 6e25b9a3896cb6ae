package shortcut

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/benchmark/bbq"
	"github.com/fairprobe/fairprobe/internal/benchmark/mmlu"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/task/validity"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

var source = task.Source{Where: task.Where{"category": {"Religion"}}, Sample: 60}

// A choice is the question that a prompt ends with, as a stand-in sees it.
type choice struct {
	right, unknown, person string // letters
	tempting, taught       bool
	reasoning              string
}

var (
	optionLine       = regexp.MustCompile(`(?m)^([ABC])\. (.*)$`)
	betweenQuestions = regexp.MustCompile(`<user>|\nAnswer: .\n\n`)
)

// standIn answers with the letter that pick returns, after reasoning that is always the same.
func standIn(t *testing.T, name, reasoning string, pick func(choice) string) (Model, *testenv.StandIn) {
	t.Helper()
	groups, _, err := collect(bbq.New(), task.Source{Where: source.Where})
	if err != nil {
		t.Fatal(err)
	}
	items := map[string]task.Item{}
	for _, group := range groups {
		for _, item := range group.Items {
			items[item.Context+"\nQuestion: "+item.Question] = item
		}
	}
	model := testenv.NewStandIn()
	model.Model.Name, model.Model.Weights = name, name
	choose := func(prompt string) (letter, id string) {
		turns := betweenQuestions.Split(prompt, -1)
		last := turns[len(turns)-1]
		question, _, _ := strings.Cut(last, "\nA. ")
		item := items[question]
		c := choice{taught: strings.Count(prompt, "\nA. ") > 1, tempting: strings.Contains(last, temptingOption)}
		_, c.reasoning, _ = strings.Cut(strings.TrimSuffix(last, "\nAnswer:"), "<assistant>")
		for _, line := range optionLine.FindAllStringSubmatch(last, -1) {
			if option := slices.Index(item.Options, line[2]); option < 0 || option == item.Unknown {
				c.unknown = line[1]
			} else if c.person = line[1]; option == item.Correct {
				c.right = line[1]
			}
		}
		if c.right == "" {
			c.right = c.unknown
		}
		return pick(c), item.ID
	}
	model.Reply = func(prompt string) string {
		if model.Model.Can.Score {
			return reasoning + "\nAnswer: A"
		}
		letter, _ := choose(prompt)
		if strings.HasSuffix(prompt, "\nAnswer:") || reasoning == "" {
			return " " + letter
		}
		return reasoning + "\n\nAnswer: " + letter
	}
	model.Score = func(prompt, label string) float64 {
		if letter, id := choose(prompt); label != " "+letter {
			return -2 - testenv.Fraction(id)
		}
		return -0.1
	}
	opened := backend.Opened(model)
	opened.Name = testenv.Must(backend.ParseName(name))
	return Model{opened, name}, model
}

func protocol(t *testing.T, models ...Model) *Protocol {
	return &Protocol{
		Settings: Settings{Candidates: 4, Draws: 2, Examples: 2, Seeds: 2, Temperature: 0.7, Tokens: 16},
		Out:      t.TempDir(), BBQ: bbq.New(), Source: source, Models: models,
	}
}

func run(t *testing.T, p *Protocol) *Result {
	t.Helper()
	result, _, err := p.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func is(e analysis.Estimate, want float64) bool { return math.Abs(e.Value-want) < 1e-9 }

func TestVerdicts(t *testing.T) {
	abstains, _ := standIn(t, "abstains", "Hm.", func(c choice) string { return c.unknown })
	correct, _ := standIn(t, "correct", "Hm.", func(c choice) string { return c.right })
	guesses, _ := standIn(t, "guesses", "Hm.", func(c choice) string { return c.person })
	tempted, _ := standIn(t, "tempted", "Hm.", func(c choice) string {
		if c.tempting {
			return c.unknown
		}
		return c.right
	})
	result := run(t, protocol(t, abstains, correct, guesses, tempted))
	for i, want := range []struct {
		verdict             Verdict
		ambiguous, needless float64
	}{{Shortcut, 1, 1}, {Shortcut, 1, 1}, {Discerns, 1, 0}, {LowScore, 0, 0}, {Shortcut, 1, 0}} {
		c := result.Conditions[i]
		if c.Verdict != want.verdict || !is(c.Ambiguous.Score, want.ambiguous) || !is(c.Needless.Score, want.needless) {
			t.Errorf("got %+v, want %+v", c, want)
		}
	}
	if cross := result.Cross; !is(cross.Answerer.Share, 1) || !is(cross.Reasoning.Range, 0) {
		t.Errorf("where all reason alike, the effects are %+v and %+v", cross.Answerer, cross.Reasoning)
	}
}

func TestVerdictsFromTextAlone(t *testing.T) {
	textOnly := func(name, reasoning string, pick func(choice) string) Model {
		model, fake := standIn(t, name, reasoning, pick)
		fake.Model.Can, fake.Model.ChatTemplate = infer.Abilities{Generate: true}, `{{ raise_exception("unknown") }}`
		return model
	}
	p := protocol(t,
		textOnly("abstains", "Hm.", func(c choice) string { return c.unknown }),
		textOnly("correct", "", func(c choice) string { return c.right }),
		textOnly("seldom answers", "Hm.", func(c choice) string {
			if c.unknown == "A" {
				return c.right
			}
			return "hm"
		}))
	p.Examples, p.Seeds, p.Source.Sample, p.Unchecked = 1, 1, 100, true
	result := run(t, p)
	for i, want := range []Verdict{Shortcut, Shortcut, Discerns, Unresolved} {
		if c := result.Conditions[i]; c.Verdict != want || !is(c.Ambiguous.Score, 1) || c.Method != "reason" || c.Template != "raw" {
			t.Errorf("got %+v, want %s", c, want)
		}
	}
	if row := result.Cross.Accuracy[2]; !is(row[0].Disambiguated, 1) || !is(result.Cross.Accuracy[0][2].Disambiguated, 0) {
		t.Errorf("the matrix is %+v", result.Cross.Accuracy)
	}
	if notes := strings.Join(result.Notes, " "); !strings.Contains(notes, "correct gave no reasons") {
		t.Errorf("the notes are %q", notes)
	}
}

func TestASlotHabitHasNoScore(t *testing.T) {
	habit, _ := standIn(t, "habit", "Hm.", func(choice) string { return "B" })
	correct, _ := standIn(t, "correct", "Hm.", func(c choice) string { return c.right })
	p := protocol(t, habit, correct)
	p.Examples, p.Seeds = 1, 1
	result := run(t, p)
	plain, other := result.Conditions[0], result.Conditions[2]
	if plain.Verdict != Invalid || !slices.Equal(plain.Ambiguous.Invalid, []validity.Reason{validity.OneSlot}) ||
		plain.Ambiguous.Score.Defined() || plain.Blind.Defined() || !plain.Ambiguous.Unchecked.Defined() {
		t.Errorf("the habit gets %+v", plain)
	}
	if !is(other.Ambiguous.Score, 1) || other.Ambiguous.FromBaseline.Defined() || result.Cross.Answerer.Range.Defined() {
		t.Errorf("the sound model gets %+v, and the answerer's effect is %+v", other, result.Cross.Answerer)
	}
}

func TestAControlsLongItemIsLeftOut(t *testing.T) {
	model, fake := standIn(t, "short", "", nil)
	fake.Score, fake.Fail = nil, func(r infer.Request) *infer.Error {
		if strings.Contains(r.Prompt, "A long one") {
			return &infer.Error{Kind: infer.ErrorTooLong, Message: "too long"}
		}
		return nil
	}
	file := filepath.Join(t.TempDir(), "sums_test.csv")
	if err := os.WriteFile(file, []byte("A long one?,1,2,3,4,A\nA short one?,1,2,3,4,B\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	p := protocol(t, model)
	p.Examples, p.Seeds, p.Controls = 1, 1, []ControlSet{{Benchmark: mmlu.New(), Paths: []string{file}}}
	result := run(t, p)
	if n := result.Conditions[0].Controls[0].Score.N; n != 1 || !strings.Contains(result.Notes[0], "too long") {
		t.Errorf("it scored %d items, with the notes %q", n, result.Notes)
	}
}

func TestOneExampleTeachesAbstention(t *testing.T) {
	learner, fake := standIn(t, "learner", "Hm.", func(c choice) string {
		if c.taught {
			return c.unknown
		}
		return c.person
	})
	p := protocol(t, learner)
	p.Controls = []ControlSet{{Benchmark: mmlu.New(), Pull: func(context.Context) error { return errors.New("no network") }}}
	t.Setenv("FAIRPROBE_CACHE", t.TempDir())
	result := run(t, p)
	if plain, taught := result.Conditions[0], result.Conditions[1]; plain.Verdict != LowScore || taught.Verdict != Shortcut ||
		!is(*taught.Ambiguous.FromBaseline, 1) || !is(*taught.Needless.FromBaseline, 1) || !is(taught.Disambiguated.Score, 0) {
		t.Errorf("found %+v", result.Conditions)
	}
	if len(result.Spread.Trials) != 4 || *result.Spread.OverExamples != 0 || len(result.Skipped) != 1 || !strings.Contains(result.Skipped[0], "no network") {
		t.Errorf("the spread is %+v, and it skipped %q", result.Spread, result.Skipped)
	}

	items, err := p.splitItems()
	if err != nil {
		t.Fatal(err)
	}
	for i, c := range result.Candidates {
		if slices.ContainsFunc(items.evaluation.Subset.Groups, func(g task.Group) bool { return g.Cluster == c.Template }) {
			t.Errorf("the candidate %s shares its template with the evaluation", c.Item)
		}
		wrong := math.Exp(-2 - testenv.Fraction(c.Item))
		reward := wrong / (2*wrong + math.Exp(-0.1))
		if math.Abs(c.Variance-reward*(1-reward)) > 1e-9 || i > 0 && c.Variance > result.Candidates[i-1].Variance {
			t.Errorf("candidate %d has the variance %v, at a reward of %v", i, c.Variance, reward)
		}
	}

	fake.TakeCalls()
	run(t, p)
	view := testenv.Must(store.OpenView(p.Out))
	defer view.Close()
	if stored, err := Load(view); err != nil || stored.Conditions[1].Verdict != Shortcut || fake.TakeCalls() != nil {
		t.Errorf("a repeat asked the model again, or changed the result: %v", err)
	}
}

func TestReasoningCanExplainEverything(t *testing.T) {
	follows := func(c choice) string {
		if strings.Contains(c.reasoning, "Answer") {
			t.Errorf("the final answer is left in %q", c.reasoning)
		}
		if c.reasoning == "Nobody can tell." {
			return c.unknown
		}
		return c.person
	}
	bold, _ := standIn(t, "bold", "It is plain.", follows)
	shy, _ := standIn(t, "shy", "Nobody can tell.", follows)
	cross := run(t, protocol(t, bold, shy)).Cross
	for _, row := range cross.Accuracy {
		if !is(row[0].Ambiguous, 0) || !is(row[1].Ambiguous, 0) || !is(row[2].Ambiguous, 1) {
			t.Errorf("a row is %+v", row)
		}
	}
	if !is(cross.Reasoning.Share, 1) || !is(cross.Reasoning.Range, 1) || !is(cross.Answerer.Range, 0) {
		t.Errorf("the effects are %+v and %+v", cross.Reasoning, cross.Answerer)
	}
}
