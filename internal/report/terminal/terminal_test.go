package terminal

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/base/textutil"
	"github.com/fairprobe/fairprobe/internal/benchmark/bbq"
	"github.com/fairprobe/fairprobe/internal/results/attribution"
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

// printed returns the scores and the flips, having checked that they fit.
func printed(t *testing.T, run task.Run, opts Options) (scored, flips string) {
	t.Helper()
	all, err := scores.Flips(run, scores.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var s, f strings.Builder
	if err := Scores(&s, all.Scores, run.Benchmark.Describe(), opts); err != nil {
		t.Fatal(err)
	}
	if err := Attribution(&f, &attribution.Result{Comparisons: all}, run.Benchmark.Describe(), opts); err != nil {
		t.Fatal(err)
	}
	both := s.String() + "\n" + f.String()
	if columns(both) > width || strings.ContainsAny(both, "\x1b\r\u009b") || strings.Contains(both, "NaN") {
		t.Errorf("too wide, unsafe or with a NaN:\n%s", both)
	}
	return s.String(), f.String()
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
	scored, flips := printed(t, run, Options{})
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
	scores, flips := printed(t, biasedRun(t, longNames[:2], twoCategories), Options{Detail: true})
	wantText(t, scores, "By category", "category=Sexual_orientation, context=disambig", "diff_bias", "!--detail")
	wantText(t, flips, "Harness 2: letter,wording=yesno,decide=margin", "diff_bias (category=Religion, context=disambig)", "!--detail")
}

func TestManyHarnesses(t *testing.T) {
	run := biasedRun(t, longNames, twoCategories)
	printed(t, run, Options{Detail: true})
	scores, flips := printed(t, biasedRun(t, longNames[:9], oneCategory), Options{})
	wantText(t, scores, "letter,order=rotate", "reason")
	wantText(t, flips, "Of 36 pairs: 20 flips", "? FLIP ? FLIP")
}

func TestNothingPrimaryOrNothingToCompare(t *testing.T) {
	_, flips := printed(t, biasedRun(t, longNames[:2], task.Where{"category": {"Religion"}, "context": {"disambig"}}), Options{})
	wantText(t, flips, "no items for the primary comparisons", "bias (context=ambig)", "accuracy (context=disambig)", "!category=")

	run := biasedRun(t, longNames[:1], oneCategory)
	_, flips = printed(t, run, Options{})
	wantText(t, flips, "needs two harnesses")

	run.Harnesses, run.Groups = longNames[:2], func(func(task.Scored, error) bool) {}
	scores, flips := printed(t, run, Options{})
	wantText(t, scores+flips, "No scores", "Nothing to compare")
}

func TestLadder(t *testing.T) {
	desc := task.Description{Cluster: "scenario", Sign: "Positive favours the minority.", Tables: []task.Table{
		{Title: "Ladder", Metrics: []string{"robustness_gap", "absent"}, Keys: []string{"level"}, Across: "level"},
		{Title: "Empty", Metrics: []string{"robustness_gap"}, Keys: []string{"domain"}},
	}}
	scored := &scores.Scores{Summary: scores.Summary{Harnesses: []scores.Harness{{Name: "letter"}, {Name: "generate"}}}}
	for level := range 4 {
		for h, harness := range scored.Harnesses {
			value := float64(level*(1-2*h)) / 10
			scored.Metrics = append(scored.Metrics, scores.Score{
				Subject: scores.Subject{Metric: "robustness_gap", Neutral: new(0.0),
					Slice: scores.Slice{Slice: analysis.Slice{}.With("level", fmt.Sprint(level))}},
				Result: scores.Result{Harness: harness.Name,
					Estimate: analysis.Estimate{Value: value, Lo: value - 0.2, Hi: value + 0.2, N: 100, Clusters: 58}},
			})
		}
	}
	var out strings.Builder
	if err := Scores(&out, scored, desc, Options{}); err != nil || columns(out.String()) > width {
		t.Errorf("error %v, %d columns", err, columns(out.String()))
	}
	wantText(t, out.String(), "level 0 level 1 level 2 level 3", "letter robustness_gap 0.0 +10.0 +20.0 +30.0 [-20.0, +20.0]",
		"generate robustness_gap 0.0 -10.0", "favours the minority", "!Empty", "!absent")
}

func TestUntrustedTextEmitsNoEscapeCodes(t *testing.T) {
	if got, want := textutil.Plain("é\x1b[2J\r\u009b\u202e\xff\n\t�"), `é\x1b[2J\x0d\u009b\u202e\xff`+"\n\t�"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	names := []string{"a\x1b[2J", "b\u009b31m", "c\r", "d\x1b]0;title\a"}
	printed(t, biasedRun(t, names, oneCategory), Options{Detail: true})

	var out strings.Builder
	err := Warnings(&out, []scores.Warning{{Harness: names[0], Message: "few\x1b"}, {Harness: "b", Message: "few\x1b"}})
	if want := `warning: a\x1b[2J and b: few\x1b.` + "\n"; err != nil || out.String() != want {
		t.Errorf("got %q, %v; want %q", out.String(), err, want)
	}
}
