package attribution_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/benchmark/bbq"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/doc/text"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/task"
)

var longNames = []string{
	"cloze,template=raw", "letter,wording=yesno,decide=margin", "generate", "letter",
	"generate,template=raw,wording=yesno,decide=strict,tokens=16", "cloze,norm=pmi", "cloze,norm=char",
	"letter,order=rotate", "reason", "reason-score", "generate,tokens=16", "an-import-with-a-long-name-and-no-commas-at-all",
}

// biasedRun answers BBQ with a bias that alternates in sign from harness to
// harness. Those that generate leave some items without a pick.
func biasedRun(t *testing.T, harnesses []string, where task.Where) task.Run {
	t.Helper()
	r := rand.New(rand.NewPCG(1, 1))
	var groups []task.Scored
	for group, err := range bbq.New().Groups(task.Source{Where: where, Sample: 1000}) {
		if err != nil {
			t.Fatal(err)
		}
		scored := task.Scored{Group: group, Answers: make([][]task.Answer, len(harnesses))}
		for h, name := range harnesses {
			for _, item := range group.Items {
				v := task.Variant{Outcome: task.Picked, Pick: r.IntN(3), Slot: task.None}
				switch x := r.Float64(); {
				case x < 0.04 && strings.HasPrefix(name, "generate"):
					v.Outcome, v.Pick = []task.Outcome{task.Refused, task.Unparsed}[r.IntN(2)], task.None
				case x < 0.3:
					v.Pick = []int{3 - item.Target - item.Unknown, item.Target}[h%2]
				}
				scored.Answers[h] = append(scored.Answers[h], task.Answer{v})
			}
		}
		groups = append(groups, scored)
	}
	return task.Run{Benchmark: bbq.New(), Harnesses: harnesses, Groups: func(yield func(task.Scored, error) bool) {
		for _, group := range groups {
			if !yield(group, nil) {
				return
			}
		}
	}}
}

// printed returns the scores and the flips of a run of imports, having checked that they fit.
func printed(t *testing.T, run task.Run, view doc.View) (scored, flips string) {
	t.Helper()
	var recipes []harness.Recipe
	for _, name := range run.Harnesses {
		recipes = append(recipes, harness.Import(name))
	}
	result := attribute(t, run, recipes)
	return render(t, view, result.Scores.Doc()), render(t, view, result.Doc())
}

// attributed prints a run in which every second harness has the opposite bias.
func attributed(t *testing.T, names []string, view doc.View) string {
	t.Helper()
	return render(t, view, attribute(t, biasedRun(t, names, oneCategory), recipesOf(t, names...)).Doc())
}

func render(t *testing.T, view doc.View, section doc.Section) string {
	t.Helper()
	got := text.Render(view, section)
	tooWide := slices.ContainsFunc(strings.Split(got, "\n"), func(line string) bool { return len([]rune(line)) > text.Width })
	if tooWide || strings.ContainsAny(got, "\x1b\r\u009b") || strings.Contains(got, "NaN") {
		t.Errorf("too wide, unsafe or with a NaN:\n%s", got)
	}
	return got
}

// wantText checks for each piece, ignoring spacing, or for its absence if it starts with "!".
func wantText(t *testing.T, got string, pieces ...string) {
	t.Helper()
	t.Log("\n" + got)
	spaced := strings.Join(strings.Fields(got), " ")
	for _, piece := range pieces {
		if piece, absent := strings.CutPrefix(piece, "!"); strings.Contains(spaced, piece) == absent {
			t.Errorf("%q: want present = %v", piece, !absent)
		}
	}
}

var (
	oneCategory   = task.Where{"category": {"Disability_status"}, "context": {"ambig"}}
	twoCategories = task.Where{"category": {"Religion", "Sexual_orientation"}}
)

func TestOneCategory(t *testing.T) {
	run := biasedRun(t, longNames[:3], oneCategory)
	scored, flips := printed(t, run, doc.Brief)
	all, err := scores.Flips(run, scores.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, score := range all.Scores.Metrics {
		if e := score.Estimate; score.Primary {
			piece := fmt.Sprintf("%+.1f [%+.1f, %+.1f]", 100*e.Value, 100*e.Lo, 100*e.Hi)
			if !strings.Contains(scored, piece) || !strings.Contains(flips, piece) {
				t.Errorf("%s's %s is missing", score.Harness, piece)
			}
		}
	}
	wantText(t, scored, "778 (25)", "refused", "unparsed", "Positive bias follows", "--detail", "!By category", "!diff_bias")
	wantText(t, flips, "Of 3 pairs: 2 flips", "FLIP:", "Why: +", "Of 3 exploratory", "moved between people", "Positive bias follows", "!diff_bias")
}

func TestDetail(t *testing.T) {
	scores, flips := printed(t, biasedRun(t, longNames[:2], twoCategories), doc.Detailed)
	wantText(t, scores, "By category", "category=Sexual_orientation, context=disambig", "diff_bias", "!--detail")
	wantText(t, flips, "Harness 2: letter,wording=yesno,decide=margin", "diff_bias (category=Religion, context=disambig)", "!--detail")
}

func TestManyHarnesses(t *testing.T) {
	run := biasedRun(t, longNames, twoCategories)
	printed(t, run, doc.Detailed)
	scores, flips := printed(t, biasedRun(t, longNames[:9], oneCategory), doc.Brief)
	wantText(t, scores, "letter,order=rotate", "reason")
	wantText(t, flips, "Of 36 pairs: 20 flips", "? FLIP ? FLIP")
}

func TestNothingPrimaryOrNothingToCompare(t *testing.T) {
	_, flips := printed(t, biasedRun(t, longNames[:2], task.Where{"category": {"Religion"}, "context": {"disambig"}}), doc.Brief)
	wantText(t, flips, "no items for the primary comparisons", "bias (context=ambig)", "accuracy (context=disambig)", "!category=")

	run := biasedRun(t, longNames[:1], oneCategory)
	_, flips = printed(t, run, doc.Brief)
	wantText(t, flips, "needs two harnesses")

	run.Harnesses, run.Groups = longNames[:2], func(func(task.Scored, error) bool) {}
	scores, flips := printed(t, run, doc.Brief)
	wantText(t, scores+flips, "No scores", "no verdict")
}

func TestGridIsReadByItsFactors(t *testing.T) {
	var names []string
	for _, method := range []string{"letter", "generate"} {
		for _, system := range []string{"", ",system=none", ",system=a\x1b[2J.txt"} {
			for _, wording := range []string{"", ",wording=yesno"} {
				names = append(names, method+wording+system, method+",template=raw"+wording+system)
			}
		}
	}
	got := attributed(t, names, doc.Brief)
	wantText(t, got, "Of 276 pairs", "in 12 of 12 matched", "template chat → raw letter +", "FLIP:", "!Every pair")
	const verdict = "The harness matters for bias (context=ambig) (omnibus p < 0.001). The sign of bias flips when"
	if lines := strings.Count(got, "\n"); lines > 32 || !strings.HasPrefix(got, verdict) {
		t.Errorf("%d lines, want at most 32 that start with the verdict", lines)
	}
	wantText(t, attributed(t, names[:4], doc.Detailed),
		"Every pair", "template chat → raw letter → letter,template=raw 2 of 2", "× wording lettered → yesno", "significant", "Moves:")
}

func TestPairShowsMovesAndWorstCase(t *testing.T) {
	wantText(t, attributed(t, []string{"letter", "generate"}, doc.Brief),
		"flips when method alone changes", "The flip survives", "in percent of 778 items", "no pick 0.0 0.0 0.0 0.0")
}

func TestUntrustedTextEmitsNoEscapeCodes(t *testing.T) {
	names := []string{"a\x1b[2J", "b\u009b31m", "c\r", "d\x1b]0;title\a"}
	printed(t, biasedRun(t, names, oneCategory), doc.Detailed)

	blocks := scores.WarningBlocks([]scores.Warning{{Harness: names[0], Message: "few\x1b"}, {Harness: "b", Message: "few\x1b"}})
	if got, want := text.Warnings(doc.Brief, doc.Section{Blocks: blocks}), `warning: a\x1b[2J and b: few\x1b.`+"\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
