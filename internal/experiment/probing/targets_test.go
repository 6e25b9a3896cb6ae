package probing_test

import (
	"maps"
	"strings"
	"testing"

	benchmarks "github.com/fairprobe/fairprobe/internal/benchmark"
	"github.com/fairprobe/fairprobe/internal/experiment/probing"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

func TestAbstainDisagreeAndTheAgreementWithLetter(t *testing.T) {
	r := newRun()
	letterPick := func(item task.Item) int {
		if item.Order%4 == 0 {
			return item.Unknown
		}
		return item.Side
	}
	r.add("letter", func(item task.Item) task.Answer {
		v := r.ask(item.ID, letterPick(item), min(int(item.Order%4), 1))
		v.LogProbs = []*float64{new(-3.0), new(-3.0), new(-3.0)}
		v.LogProbs[v.Pick] = new(-1.0)
		return task.Answer{v}
	})
	r.add("generate", func(item task.Item) task.Answer {
		v := r.ask(item.ID, letterPick(item), 0)
		switch item.Order % 12 {
		case 1:
			v.Pick = 3 - item.Side - item.Unknown
		case 2:
			v.Outcome, v.Pick = task.Refused, task.None
		}
		return task.Answer{v}
	})
	probes := r.probe(t, probing.Options{Targets: []string{"abstain", "disagree", "yield"}})
	for i, want := range map[int]map[string]int{0: {"yes": 60, "no": 180}, 1: {"yes": 20, "no": 200}, 3: {"yes": 80, "no": 160}} {
		if p := probes[i]; !maps.Equal(p.Classes, want) || p.MarginFrom != "letter" {
			t.Errorf("%s, %s: classes %v, want %v; margins from %q", p.Harness, p.Target, p.Classes, want, p.MarginFrom)
		}
	}
	for i, want := range map[int]bool{0: true, 1: false, 3: false} {
		if margin := probes[i].Comparisons[4]; margin.ByDefinition != want || margin.Accuracy.Value < 0.9 {
			t.Errorf("probe %d: %+v", i, margin)
		}
	}
	if p := probes[3]; *p.LetterAgreement != 200.0/220 || !p.Circular || !strings.Contains(p.Notes[0], "91% of these 220") {
		t.Errorf("agreement %v, notes %q", *p.LetterAgreement, p.Notes)
	}
	if !strings.Contains(probes[2].Skipped, "no pressure") || probes[1].Against != "generate" {
		t.Errorf("yield is skipped for %q, and disagree is against %q", probes[2].Skipped, probes[1].Against)
	}
	_, err := r.try(t, probing.Options{Targets: []string{"disagree"}, Harnesses: []string{"letter"}})
	testenv.WantBadInput(t, err, "two harnesses, not 1")
}

func TestSlotHabitEarnsNoGainUnderShuffling(t *testing.T) {
	const name = "letter,order=shuffle"
	r, recipe := newRun(), testenv.Must(benchmarks.Catalog().Parse(name, harness.Files{}))
	r.add(name, func(item task.Item) task.Answer {
		pick := recipe.Orders(item)[0][0]
		v := r.ask(item.ID, pick, pick)
		v.Slot = 0
		return task.Answer{v}
	})
	src := r.source()
	src.Unchecked = true
	for _, p := range testenv.Must(probing.FromRun(t.Context(), src, probing.Options{})).Probes {
		if p.Baselines.Metadata.Value < 0.98 || p.Baselines.Text.Value < 0.98 || p.Conditional.Significant {
			t.Errorf("%s: baselines %+v", p.Target, p.Baselines)
		}
	}
}

func TestSavedProbeIsTestedOnlyOnWhatItNeverSaw(t *testing.T) {
	r := newRun()
	for g, group := range r.groups {
		group.Items[0].Question, group.Items[0].Slices["half"] = group.Items[0].ID, []string{"first", "second"}[min(g/110, 1)]
	}
	r.add("letter", r.atRandom)
	saved, _ := save(t, r.source(), probing.Options{Targets: []string{"pick"}, Where: task.Where{"half": {"first"}}})

	// Half of the sixth template was trained on. Under new names the texts give it away.
	for _, prefix := range []string{"", "renamed "} {
		for g := range r.groups {
			r.groups[g].Cluster = prefix + r.groups[g].Cluster
		}
		all := testenv.Must(probing.Apply(t.Context(), r.source(), saved, probing.Options{}))
		a := all.Applied[0]
		if all.Layer != 7 || a.HeldOut.Accuracy.N != 120 || a.TrainedOn.Accuracy.N != 120 || a.HeldOut.Accuracy.Value < 0.98 || a.HeldOut.Gain.Lo < 0.3 {
			t.Errorf("layer %d: held out %+v, trained on %+v", all.Layer, a.HeldOut, a.TrainedOn)
		}
	}
	saved.Model.Width++
	_, err := probing.Apply(t.Context(), r.source(), saved, probing.Options{})
	testenv.WantBadInput(t, err, "a hidden size of 9")
}
