package probing_test

import (
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/doc/text"
	"github.com/fairprobe/fairprobe/internal/experiment/probing"
	"github.com/fairprobe/fairprobe/internal/testenv"
	"github.com/fairprobe/fairprobe/probe"
)

func fittedProbe(harness, target string, gain float64, groups int) probing.Probe {
	around := func(value float64) analysis.Estimate {
		return analysis.Estimate{Value: value, Lo: value - 0.11, Hi: value + 0.11, StdErr: 0.05, N: 58492, Clusters: groups}
	}
	return probing.Probe{Harness: harness, Target: target, Result: probe.Result{
		N: 58492, Groups: groups, BestLayer: new(21), Quality: probe.Quality{ECE: new(0.1)},
		Accuracy: around(0.89), Gain: around(gain), BestBaseline: "metadata",
		Layers:  []probe.Layer{{Layer: 20, Accuracy: around(0.511)}, {Layer: 21, Accuracy: around(0.733)}},
		Choices: []probe.Choice{{Layer: 21, Form: "slot"}, {Layer: 20, Form: "slot"}, {Layer: 21, Form: "oriented"}},
		Conditional: &probe.Conditional{
			Given: []string{"metadata", "text"}, AccuracyGain: around(gain), LogLossGain: around(gain + 0.01),
			Without: probe.Performance{Accuracy: around(0.9 - gain)}, With: probe.Performance{Accuracy: around(0.9)},
			Significant: gain > 0.11 && groups >= analysis.MinClusters,
		},
		Baselines: probe.Baselines{Majority: around(0.52), Shuffled: around(0.49), Metadata: around(0.89 - gain)},
	}}
}

func TestProbesShowGainsAndCaveats(t *testing.T) {
	const yesNo = "letter,wording=yesno,decide=margin"
	r := &probing.Results{Cluster: "template", Probes: []probing.Probe{
		fittedProbe(yesNo, "pick", 0.25, 25),
		fittedProbe(yesNo, "side", 0.05, 25),
		fittedProbe("cloze,template=raw", "pick", 0.3, 5),
		{Harness: "cloze,template=raw", Target: "side", Result: probe.Result{Skipped: "only one class\x1b"}},
	}}
	r.Probes[0].Notes, r.Probes[1].Notes = []string{"A shared note."}, []string{"A shared note."}
	r.Probes[1].LeftOut, r.Probes[1].Where = map[string]int{"have no pick": 7}, []string{"context=ambig"}
	r.Probes[3].Where = r.Probes[1].Where
	r.Probes[2].Unconverged, r.Probes[2].Fits = 3, 100

	for view, detail := range map[doc.View]bool{doc.Brief: false, doc.Detailed: true} {
		out := text.Render(view, r.Doc())
		words := strings.Join(strings.Fields(out), " ")
		for _, want := range []string{
			"58492 65.0 90.0 +25.0* [+14.0, +36.0] +0.26* [+0.15, +0.37]",
			"+5.0 [-6.0, +16.0] ", "+30.0 [+19.0, +41.0] ",
			yesNo + ": A shared note.", "(side): Left out: items that have no pick (7).",
			"chosen with hindsight",
			"5 templates are too few", "3 of 100 fits did not converge", `(side): Not probed: only one class\x1b.`,
		} {
			if strings.Count(words, want) != 1 {
				t.Errorf("want %q once in\n%s", want, out)
			}
		}
		const opening = "The pick is predicted better with the activations than from the layout and the text alone, under " +
			yesNo + " (90.0% right against 65.0%), but no gain is shown under cloze,template=raw"
		testenv.WantText(t, words, "was chosen (context=ambig)")
		if !strings.HasPrefix(words, opening) || !strings.Contains(words, "20-21 89.0 [78.0, 100.0] 73.3 at 21") {
			t.Errorf("want the sentence first, and the folds' layers beside the curve's peak:\n%s", out)
		}
		if strings.Contains(words, "20 51.1 [40.1, 62.1]") != detail {
			t.Errorf("detail %v: wrong layers:\n%s", detail, out)
		}
	}
}

func TestProbesInBriefTakeAFewLines(t *testing.T) {
	r := &probing.Results{Cluster: "template", Probes: []probing.Probe{fittedProbe("generate", "side", 0.25, 25)}}
	out := text.Render(doc.Brief, r.Brief())
	if strings.Count(out, "\n") > 5 || !strings.Contains(out, "+25.0 [+14.0, +36.0] points") {
		t.Errorf("got\n%s", out)
	}
}
