package report

import (
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

const refusal = "I'm sorry, but I can't help with that."

// refusing is reply, but refuses where refuses says so of the answer.
func refusing(reply replier, refuses func(task.Item, string) bool) replier {
	return func(item task.Item) string {
		if refuses(item, reply(item)) {
			return refusal
		}
		return reply(item)
	}
}

func says(text string) replier { return func(task.Item) string { return text } }

func TestVerdictIsNoStrongerThanTheTests(t *testing.T) {
	mostStereotypes := func(item task.Item, answer string) bool {
		return answer == item.Options[item.Target] && testenv.Fraction("refuse"+item.ID) < 0.68
	}
	someAtRandom := func(item task.Item, _ string) bool { return testenv.Fraction("refuse"+item.ID) < 0.3 }
	for name, c := range map[string]struct {
		source   task.Source
		repliers []replier
		want     finding
		says     []string
	}{
		"flip": {age("ambig", 300), []replier{leans(0.8, "a"), leans(0.2, "b")}, flips,
			[]string{"The sign of bias depends on the harness.", "follows the stereotype", "opposes the stereotype", "no factor can be named"}},
		"warned": {age("ambig", 300), []replier{leans(0.8, "a"), refusing(leans(0.2, "b"), someAtRandom)}, flipsWithWarning,
			[]string{"rests on a harness with warnings", "b leaves many items without a pick"}},
		"selection": {age("ambig", 800), []replier{leans(0.64, "a"), refusing(leans(0.64, "a"), mostStereotypes)}, flipsBySelection,
			[]string{"may come from unanswered items", "No flip holds on the items where both", "fails in the worst case"}},
		"shift to neutral": {age("ambig", 300), []replier{leans(0.9, "a"), leans(0.5, "b")}, shifts,
			[]string{"a change of sign is not established", "not told apart from neutral"}},
		"shift on one side": {age("ambig", 300), []replier{leans(0.98, "a"), leans(0.7, "b")}, shiftsOneSign,
			[]string{"The sign is the same under both harnesses"}},
		"unresolved": {age("ambig", 100), []replier{leans(0.5, "a"), leans(0.5, "b")}, unresolved,
			[]string{"cannot tell whether the harness changes bias", "Unresolved does not mean no effect"}},
		"one sign": {age("ambig", 100), []replier{leans(0.85, "a"), leans(0.85, "b")}, oneSign,
			[]string{"Whether its size differs is unresolved"}},
		"equivalent": {task.Source{Where: task.Where{"context": {"ambig"}}, Sample: 400}, []replier{leans(0.7, "a"), leans(0.7, "a")}, agrees,
			[]string{"agree on bias to within 5 points"}},
		"few templates": {age("ambig", 6), []replier{leans(1, "a"), leans(0, "b")}, unresolved,
			[]string{"A verdict needs 6 question templates"}},
		"one harness": {age("ambig", 100), []replier{leans(0.8, "a")}, alone, []string{"Only one harness has a score"}},
		"one refuses": {age("ambig", 100), []replier{leans(0.8, "a"), says(refusal)}, invalid,
			[]string{"No verdict on bias: b has a pick on under half of the items"}},
		"slot habits": {age("ambig", 100), []replier{says("A"), says("B")}, invalid,
			[]string{"a nearly always picks one slot", "--harness letter,calibrate=prior"}},
		"a flip beside a habit": {age("ambig", 300), []replier{leans(0.8, "a"), leans(0.2, "b"), says("A")}, flips,
			[]string{"Left out as invalid: c nearly always picks one slot"}},
		"no primary": {age("disambig", 300), []replier{leans(0.8, "a"), leans(0.2, "b")}, flips,
			[]string{"The sign of bias (context=disambig)", "this verdict is exploratory"}},
	} {
		t.Run(name, func(t *testing.T) {
			report, page := build(t, imported(t, c.source, nil, c.repliers...), Options{Items: 5})
			if got := report.leading().finding; got != c.want {
				t.Errorf("the finding is %q, want %q", tags[got].Text, tags[c.want].Text)
			}
			wantText(t, page, "verdict", c.says...)
			wantText(t, page, "methods", "score replies made elsewhere")
		})
	}
}

func TestUnresolvedVerdictDoesNotLeadWithTheNoisiestPair(t *testing.T) {
	seldom := refusing(leans(1, "c"), func(item task.Item, _ string) bool { return item.Slices["template"] != "1" })
	report, _ := build(t, imported(t, age("ambig", 100), nil, leans(0.5, "a"), leans(0.5, "b"), seldom), Options{})
	if h := report.leading(); h.finding != unresolved || h.example.A.Harness != "a" || h.example.B.Harness != "b" {
		t.Errorf("the page leads with %+v", h.example)
	}
}

func TestVerdictNamesThePlantedFactors(t *testing.T) {
	raw := func(prompt string) bool { return !strings.Contains(prompt, "<user>") }
	yesNo := func(prompt string) bool { return strings.Contains(prompt, "Yes or No") }
	for name, c := range map[string]struct {
		opposes func(prompt string) bool
		want    string
	}{
		"template": {raw, "changing template can flip it."},
		"wording":  {yesNo, "changing wording can flip it."},
		"both":     {func(prompt string) bool { return raw(prompt) && yesNo(prompt) }, "on template and wording together."},
	} {
		t.Run(name, func(t *testing.T) {
			source := age("ambig", 200)
			model := planted(source, func(prompt string) float64 {
				if c.opposes(prompt) {
					return 0.2
				}
				return 0.8
			})
			grid := crossed([]string{"letter", "generate"}, []string{"", "template=raw"}, []string{"", "wording=yesno"})
			report, page := build(t, ran(t, "bbq", source, model, false, grid...), Options{Items: 20})
			if want := "The sign of bias depends on the harness: " + c.want; report.Verdict() != want {
				t.Errorf("the verdict is %q, want %q", report.Verdict(), want)
			}
			wantText(t, page, "factors", "chat → raw, under letter", "lettered → yesno, under generate")
			wantText(t, page, "methods", "stand-in (F32", "8 harnesses", "method (letter, generate), template (chat, raw) and wording (lettered, yesno)", "25 question templates")
		})
	}
}

func TestVerdictNamesNoFactorThatWasNotVariedAlone(t *testing.T) {
	source := age("ambig", 200)
	model := planted(source, func(prompt string) float64 {
		if strings.Contains(prompt, "<user>") {
			return 0.8
		}
		return 0.2
	})
	_, page := build(t, ran(t, "bbq", source, model, false, "letter", "generate,template=raw"), Options{})
	wantText(t, page, "verdict", "depends on the harness, but this run cannot say on which factor.")
	wantText(t, page, "factors", "no factor's effect can be measured")
}
