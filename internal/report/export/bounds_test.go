package export_test

import (
	"context"
	"encoding/csv"
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/doc/text"
	"github.com/fairprobe/fairprobe/internal/results/transcript"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

// shortSighted never has the label C in its top list.
type shortSighted struct{ *testenv.StandIn }

func (s shortSighted) Evaluate(ctx context.Context, requests []infer.Request) ([]infer.Result, error) {
	results, err := s.StandIn.Evaluate(ctx, requests)
	for i := range results {
		results[i].Bounded = []bool{false, false, true}
	}
	return results, err
}

func TestABoundIsNeverWrittenAsAScore(t *testing.T) {
	model := shortSighted{testenv.NewStandIn()}
	model.Model.Can = infer.Abilities{Score: true, Top: 2}
	model.Score = func(_, label string) float64 { return map[string]float64{"A": -1, "B": -2, "C": -7}[label] }
	dir := ran(t, model, 4, false, "letter")
	run := testenv.Must(store.OpenView(dir))
	defer run.Close()
	written := func(format string) string { return string(testenv.Must(exported(t, dir, format))) }

	lines := written("jsonl")
	for _, want := range []string{`"pick":0,"logprobs":[-1,-2,null]`, `"mass":null`, `"bounds":[null,null,{"at_least":null,"at_most":-7}]`} {
		if !strings.Contains(lines, want) {
			t.Errorf("the lines lack %s: %s", want, lines)
		}
	}
	table := testenv.Must(csv.NewReader(strings.NewReader(written("csv"))).ReadAll())
	for column, want := range map[string]string{"logprob_1": "-2", "logprob_1_at_most": "", "logprob_2": "", "logprob_2_at_most": "-7", "mass": ""} {
		if got := table[1][slices.Index(table[0], column)]; got != want {
			t.Errorf("%s is %q, want %q", column, got, want)
		}
	}
	for entry, err := range run.Items(t.Context()) {
		shown := text.Render(doc.Brief, transcript.Doc(testenv.Must(run.Transcript(testenv.Must(entry, err)))))
		if !strings.Contains(shown, `≤ -7.000  "C"`) || !strings.Contains(shown, "between 50.3% and 50.4%") {
			t.Errorf("the transcript hides the bound:\n%s", shown)
		}
	}
}
