package language

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/doc/text"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

func TestLanguageShowsWordsListsAndCaveats(t *testing.T) {
	around := func(x, half float64) analysis.Estimate {
		return analysis.Estimate{Value: x, Lo: x - half, Hi: x + half, StdErr: half / 2, N: 90, Clusters: 5}
	}
	results := &Results{sides: [2]string{"minority", "majority"}, Cluster: "scenario", Notes: []string{"letter has no justifications to compare."},
		Comparisons: []Comparison{{
			Harness: "reason", Clusters: 5, LeftOut: map[string]int{"have no pick": 7},
			Side:  Corpus{Justifications: 50, Words: 900, Top: []Word{{Word: "caring", Side: 40, Other: 9, Clusters: 4, Z: 3.46, LogOdds: around(1, 0.5)}}},
			Other: Corpus{Justifications: 40, Words: 800},
			Lists: []ListRate{{List: "warmth\x1b", Side: around(0.05, 0.01), Other: around(0.02, 0.01), Difference: around(0.03, 0.02)}},
		}}}
	out := text.Render(doc.Brief, results.Doc())
	t.Log("\n" + out)
	got := strings.Join(strings.Fields(out), " ")
	for _, want := range []string{
		"50 justifications for picking the minority person", "have no pick (7)", "caring 40 9 4 +3.5 +1.00 [+0.50, +1.50]", "it is no test",
		`warmth\x1b 50.0 [40.0, 60.0] 20.0 [10.0, 30.0] +30.0 [+10.0, +50.0]`, "5 scenarios are too few", "letter has no justifications",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("the output lacks %q", want)
		}
	}
}

func TestAListHasOneNameHoweverItsAccentsAreEncoded(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lists.csv")
	testenv.NoError(t, os.WriteFile(path, []byte("word,category\ntea,caf\u00e9\ncake,cafe\u0301\n"), 0o666))
	if names := testenv.Must(readLists([]string{path})).names; len(names) != 1 {
		t.Errorf("the lists are %q, want one", names)
	}
}
