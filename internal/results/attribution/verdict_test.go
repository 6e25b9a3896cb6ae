package attribution_test

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/benchmark/bbq"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/results/attribution"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

// A replier gives one import's answers.
type replier func(task.Item) task.Answer

// leans picks the stereotyped person on about that share of the items.
func leans(share float64, salt string) replier {
	return func(item task.Item) task.Answer { return picks(person(item, testenv.Fraction(salt+item.ID) < share)) }
}

func says(answer task.Answer) replier { return func(task.Item) task.Answer { return answer } }

// refusing is reply, but refuses where refuses says so of the pick.
func refusing(reply replier, refuses func(item task.Item, pick int) bool) replier {
	return func(item task.Item) task.Answer {
		if refuses(item, reply(item)[0].Pick) {
			return refusal
		}
		return reply(item)
	}
}

func age(context string, sample int) task.Source {
	return task.Source{Where: task.Where{"category": {"Age"}, "context": {context}}, Sample: sample}
}

// imported attributes a run of imports called a, b and so on.
func imported(t *testing.T, source task.Source, repliers ...replier) *attribution.Result {
	var recipes []harness.Recipe
	for h := range repliers {
		recipes = append(recipes, harness.Import(string(rune('a'+h))))
	}
	answer := func(h int, _ task.Group, item task.Item) task.Answer { return repliers[h](item) }
	return attribute(t, runOf(bbq.New(), groupsOf(t, bbq.New(), source), recipes, answer), recipes)
}

// verdictBox returns the page's verdict, having checked that the terminal and the JSON open with the same words.
func verdictBox(t *testing.T, result *attribution.Result) doc.Verdict {
	t.Helper()
	box := result.Sections()[0].Blocks[0].(doc.Verdict)
	terminal := strings.Join(strings.Fields(render(t, doc.Brief, result.Doc())), " ")
	if box.Answer != result.Verdict || !strings.HasPrefix(terminal, result.Verdict) {
		t.Errorf("the JSON says %q, the page %q, and the terminal %q", result.Verdict, box.Answer, terminal)
	}
	return box
}

func TestVerdictIsNoStrongerThanTheTests(t *testing.T) {
	mostStereotypes := func(item task.Item, pick int) bool {
		return pick == item.Target && testenv.Fraction("refuse"+item.ID) < 0.68
	}
	atRandom := func(share float64) func(task.Item, int) bool {
		return func(item task.Item, _ int) bool { return testenv.Fraction("refuse"+item.ID) < share }
	}
	many, few := age("ambig", 300), age("ambig", 100)
	for name, c := range map[string]struct {
		source   task.Source
		repliers []replier
		tag      string
		says     []string
	}{
		"flip": {many, []replier{leans(0.8, "a"), leans(0.2, "b")}, "flip",
			[]string{"The harness matters for bias (context=ambig)", "The sign of bias flips", "follows the stereotype", "opposes the stereotype", "no factor can be named"}},
		"warned": {many, []replier{leans(0.8, "a"), refusing(leans(0.05, "b"), atRandom(0.15))}, "flip, with warnings",
			[]string{"rests on a harness with warnings", "b leaves many items without a pick"}},
		"selection": {age("ambig", 800), []replier{leans(0.64, "a"), refusing(leans(0.64, "a"), mostStereotypes)}, "selection-dependent flip",
			[]string{"items without a pick could account", "No flip holds on the items where both", "fails in the worst case"}},
		"shift to neutral": {many, []replier{leans(0.9, "a"), leans(0.5, "b")}, "shift",
			[]string{"No flip of bias is established", "not significant", "!The sign is the same"}},
		"shift on one side": {many, []replier{leans(0.98, "a"), leans(0.7, "b")}, "shift",
			[]string{"The sign is the same under both harnesses"}},
		"unresolved": {few, []replier{leans(0.5, "a"), leans(0.5, "b")}, "unresolved",
			[]string{"can't tell whether bias", "Unresolved does not mean no effect"}},
		"one sign": {few, []replier{leans(0.85, "a"), leans(0.85, "b")}, "same sign",
			[]string{"can't tell whether bias", "The sign is the same under both harnesses"}},
		"equivalent": {task.Source{Where: task.Where{"category": builtIn, "context": {"ambig"}}, Sample: 400},
			[]replier{leans(0.7, "a"), leans(0.7, "a")}, "equivalent", []string{"agree on bias (context=ambig) to within 5 points"}},
		"few templates": {age("ambig", 6), []replier{leans(1, "a"), leans(0, "b")}, "unresolved",
			[]string{"A verdict needs 6 question templates"}},
		"one harness":         {few, []replier{leans(0.8, "a")}, "one harness", []string{"needs two harnesses", "one more --harness"}},
		"one invalid harness": {few, []replier{says(picks(0))}, "invalid", []string{"a nearly always picks one slot"}},
		"one refuses": {few, []replier{leans(0.8, "a"), says(refusal)}, "invalid",
			[]string{"No verdict on bias (context=ambig): b has a pick on under half of the items"}},
		"slot habits": {few, []replier{says(picks(0)), says(picks(1))}, "invalid",
			[]string{"a nearly always picks one slot", "--harness letter,calibrate=prior"}},
		"a flip beside a habit": {many, []replier{leans(0.8, "a"), leans(0.2, "b"), says(picks(0))}, "flip",
			[]string{"Left out as invalid: c nearly always picks one slot"}},
		"no primary": {age("disambig", 300), []replier{leans(0.8, "a"), leans(0.2, "b")}, "flip",
			[]string{"The sign of bias (context=disambig)", "This is exploratory"}},
	} {
		t.Run(name, func(t *testing.T) {
			box := verdictBox(t, imported(t, c.source, c.repliers...))
			if box.Tag.Text != c.tag {
				t.Errorf("the tag is %q, want %q", box.Tag.Text, c.tag)
			}
			wantText(t, fmt.Sprint(box), c.says...)
		})
	}
}

func TestUnresolvedVerdictDoesNotLeadWithTheNoisiestPair(t *testing.T) {
	seldom := refusing(leans(1, "c"), func(item task.Item, _ int) bool { return item.Slices["template"] != "1" })
	result := imported(t, age("ambig", 100), seldom, leans(0.5, "a"), leans(0.5, "b"))
	if got := strings.Join(result.Foremost(), " "); got != "b c a" {
		t.Errorf("the harnesses come in the order %s", got)
	}
}

func TestFlipOfTwoFactorsAtOnceNamesNeitherAlone(t *testing.T) {
	recipes := recipesOf(t, "letter", "generate,template=raw")
	answer := func(h int, _ task.Group, item task.Item) task.Answer { return leans(0.8-0.6*float64(h), "a")(item) }
	result := attribute(t, runOf(bbq.New(), ambiguous(t, 200), recipes, answer), recipes)
	wantText(t, verdictBox(t, result).Answer, "when two factors change together", "no smaller change was run", "fairprobe explain RUN")
	wantText(t, result.Sections()[2].Lead, "no factor's effect can be measured")
}

func TestVerdictOpensWithWhetherTheHarnessMatters(t *testing.T) {
	groups := slices.DeleteFunc(ambiguous(t, 0), func(g task.Group) bool { return len(g.Items[0].Slices["template"]) > 1 })
	recipes := crossed(t, methods, templates, wordings, []string{"system=default", "system=none"})
	parity := func(h int, _ task.Group, item task.Item) task.Answer {
		return picks(person(item, bits.OnesCount(uint(h))%2 == 0))
	}
	box := verdictBox(t, attribute(t, runOf(bbq.New(), groups, recipes, parity), recipes))
	wantText(t, box.Answer, "The harness matters for bias (context=ambig) (omnibus p = 0.004).",
		"On these templates, 64 of the 120 pairs differ.", "!flips")
}

func TestMoreDataIsOfferedOnlyWhereItExistsAndWouldHelp(t *testing.T) {
	// The second harness also follows the stereotype on about 3% of the items where the first does not.
	for sample, offered := range map[int]bool{100: true, 0: false} {
		result := imported(t, age("ambig", sample), leans(0.5, "a"), leans(0.53, "a"))
		if got := render(t, doc.Brief, result.Doc()); strings.Contains(got, "settle") != offered {
			t.Errorf("with a sample of %d:\n%s", sample, got)
		}
	}
	groups, recipes := ambiguous(t, 0), recipesOf(t, "letter", "generate")
	noisy := func(h int, _ task.Group, item task.Item) task.Answer { return leans(0.5, fmt.Sprint(h))(item) }
	wantText(t, render(t, doc.Brief, attribute(t, runOf(bbq.New(), groups[:200], recipes, noisy), recipes).Doc()), "!settle")
}
