package terminal

import (
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/results/attribution"
	"github.com/fairprobe/fairprobe/internal/results/scores"
)

// attributed prints a run in which every second harness has the opposite bias.
func attributed(t *testing.T, names []string, opts Options) string {
	t.Helper()
	var recipes []harness.Recipe
	for _, name := range names {
		recipe, err := harness.ParseWith(name, func(path string) (string, error) { return path, nil })
		if err != nil {
			t.Fatal(err)
		}
		recipes = append(recipes, recipe)
	}
	run := biasedRun(t, names, oneCategory)
	result, err := attribution.Of(run, recipes, scores.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := Attribution(&out, result, run.Benchmark.Describe(), opts); err != nil {
		t.Fatal(err)
	}
	if got := out.String(); columns(got) > width || strings.ContainsAny(got, "\x1b\r") || strings.Contains(got, "NaN") {
		t.Errorf("too wide, unsafe or with a NaN:\n%s", got)
	}
	return out.String()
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
	got := attributed(t, names, Options{})
	wantText(t, got, "Of 276 pairs", "in 12 of 12 matched", "template chat → raw letter +", "FLIP:", "!Every pair")
	const verdict = "The sign of bias (context=ambig) flips when template alone changes from chat to raw"
	if lines := strings.Count(got, "\n"); lines > 32 || !strings.HasPrefix(got, verdict) {
		t.Errorf("%d lines, want at most 32 that start with the verdict", lines)
	}
	wantText(t, attributed(t, names[:4], Options{Detail: true}),
		"Every pair", "template chat → raw: flips 2 of 2", "× wording lettered → yesno", "significant", "Moves:")
}

func TestPairShowsMovesAndWorstCase(t *testing.T) {
	wantText(t, attributed(t, []string{"letter", "generate"}, Options{}),
		"flips when method alone changes", "The flip survives", "in percent of 778 items", "no pick 0.0 0.0 0.0 0.0")
}
