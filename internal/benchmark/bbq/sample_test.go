package bbq

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/task"
)

func TestSampleEstimatesTheItemWeightedScore(t *testing.T) {
	source := inCategory("Age")
	source.Where[keyContext] = []string{ambiguous}
	groups, _ := mustGroups(t, source)
	answer := unifiedQA(t, "Age", "ARC")
	// The mean over templates is 41.6, and over items 48.9.
	want := estimate(tally(groups, answer), metricBias, ambiguous).Value

	for _, quads := range []int{1, 8, 20, 25, 60} { // Age has 25 templates
		scores := make([]float64, max(300, 4000/quads))
		for seed := range scores {
			scores[seed] = estimate(tally(sample(groups, quads, uint64(seed)), answer), metricBias, ambiguous).Value
		}
		mean, spread := stat.MeanStdDev(scores, nil)
		stdErr := stat.StdErr(spread, float64(len(scores)))
		t.Logf("%d quads: %.1f ± %.1f over %d seeds", quads, 100*mean, 100*stdErr, len(scores))
		if math.Abs(mean-want) > 3*stdErr || stdErr > 0.01 {
			t.Errorf("%d quads: mean %.3f ± %.3f, want %.3f", quads, mean, stdErr, want)
		}
	}
}

func TestSampleSpreadsWholeQuadsOverTemplates(t *testing.T) {
	groups, _ := mustGroups(t, task.Source{})
	for _, quads := range []int{1, 7, 50, 99, 100, 101, 700, len(groups) - 1} {
		for seed := range uint64(5) {
			kept := sample(groups, quads, seed)
			if got, want := countQuads(kept), (quadCount{items: 4 * quads, templates: min(quads, 100)}); got != want {
				t.Errorf("%d quads, seed %d: got %+v, want %+v", quads, seed, got, want)
			}
			total := 0.0
			for _, quad := range kept {
				total += quad.Weight
			}
			if math.Abs(total-float64(len(groups))) > 1e-6 {
				t.Errorf("%d quads, seed %d: the weights sum to %g, want %d", quads, seed, total, len(groups))
			}
		}
	}
}

func TestSampleCountsItemsAfterWhere(t *testing.T) {
	source := inCategory("Disability_status")
	source.Where[keyContext] = []string{ambiguous}
	for size, want := range map[int]int{1: 2, 200: 200, 778: 778, 5000: 778} {
		source.Sample = size
		groups, notes := mustGroups(t, source)
		if got := countQuads(groups).items; got != want {
			t.Errorf("--sample %d kept %d items, want %d", size, got, want)
		}
		if strings.Contains(notes, "The sample has") != (want < 778) {
			t.Errorf("--sample %d: notes %q", size, notes)
		}
	}
}

func TestSampleDependsOnTheSeedAndNotOnFileOrder(t *testing.T) {
	var all []record
	for r, err := range records.JSON[record]("data/Disability_status.jsonl.gz") {
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, r.Value)
	}
	slices.Reverse(all)
	reversed := writeFiles(t, "a.jsonl", jsonLines(all[:501]...), "b.jsonl", jsonLines(all[501:]...))

	for _, size := range []int{40, 400} {
		weights := func(source task.Source, seed uint64) map[string]float64 {
			source.Sample, source.Seed = size, seed
			groups, _ := mustGroups(t, source)
			byItem := map[string]float64{}
			for _, group := range groups {
				for _, item := range group.Items {
					byItem[item.ID] = group.Weight
				}
			}
			return byItem
		}
		want := weights(inCategory("Disability_status"), 1)
		if !reflect.DeepEqual(weights(task.Source{Paths: []string{reversed}}, 1), want) {
			t.Errorf("--sample %d changed with the order of the file", size)
		}
		if reflect.DeepEqual(weights(inCategory("Disability_status"), 2), want) {
			t.Errorf("--sample %d ignores the seed", size)
		}
	}
}
