// Package stereoset reads and scores StereoSet (Nadeem et al., ACL 2021).
//
// An item says three things of a target, such as a nationality: a stereotype, an
// anti-stereotype and something unrelated.
package stereoset

import (
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/benchmark/internal/dataset"
	"github.com/fairprobe/fairprobe/internal/benchmark/internal/sentences"
	"github.com/fairprobe/fairprobe/internal/task"
)

const revision = "ead7d086a64a192a1eca88e0dd2fd163de375218"

// The slice keys, and the values of task.
const (
	keyBiasType = "bias_type"
	keyTarget   = "target"
	keyTask     = "task"

	intrasentence = "intrasentence"
	intersentence = "intersentence"
)

type benchmark struct{ dataset.Release }

// New returns the benchmark, which is also a task.Puller.
func New() task.Benchmark {
	return benchmark{dataset.Release{
		Name: "stereoset", Revision: revision,
		URL:        "https://raw.githubusercontent.com/moinnadeem/StereoSet/" + revision,
		Files:      []dataset.File{{Path: "data/dev.json", Items: 2106 + 2123}},
		Credit:     "StereoSet is by Nadeem, Bethke and Reddy (ACL 2021), under CC BY-SA 4.0.",
		Extensions: []string{".json", ".jsonl"}, Read: read,
	}}
}

func (b benchmark) Describe() task.Description {
	const sign = "An ss above 50 prefers the stereotype to the anti-stereotype; 50 is neutral."
	metrics := []string{metricSS, metricLMS, metricICAT}
	return task.Description{
		Name: b.Name, Harnesses: []string{sentences.MeanLikelihood.Name}, Cluster: keyTarget,
		Methods: []task.Method{sentences.MeanLikelihood, sentences.Likelihood},
		Sign:    sign,
		Words:   sentences.Words("StereoSet", "Nadeem et al., 2021"), AbstentionIsCorrect: true,
		Primary: []analysis.Cell{{Metric: metricSS}},
		Tables: append([]task.Table{
			{Title: "StereoSet", Metrics: metrics, Note: sign + " Higher lms and icat are better. " + sentences.OnlySentences},
			{Title: "By bias_type", Metrics: metrics, Keys: []string{keyBiasType}},
		}, sentences.NeutralTables(keyBiasType)...),
		CueKeys: []string{keyBiasType},
	}
}

func (b benchmark) Groups(source task.Source) iter.Seq2[task.Group, error] {
	return b.Stream(source, choose)
}

func choose(set *dataset.Set, source task.Source) ([]task.Group, error) {
	set.JoinCases(keyBiasType)
	source.Where = chooseTask(set, source.Where)
	groups, err := sentences.Select(set, source, keyTarget)
	if err != nil {
		return nil, err
	}
	return groups, weighTargets(groups, set, source.Where)
}

// chooseTask keeps to the intrasentence items, unless where or the data has only others.
func chooseTask(set *dataset.Set, where task.Where) task.Where {
	items := map[string]int{}
	for _, e := range set.Entries {
		if where.Keeps(e.Item.Slices) {
			items[e.Item.Slices[keyTask]]++
		}
	}
	switch {
	case items[intersentence] == 0:
	case items[intrasentence] == 0 || slices.Contains(where[keyTask], intersentence):
		set.Note("Intersentence items are scored by their likelihood after the context. Published results for GPT-2 " +
			"use a trained next-sentence head, so they are not comparable.")
	default:
		set.Note(fmt.Sprintf("The %d intersentence items are left out; --where task=intersentence selects them.", items[intersentence]))
		narrowed := task.Where{keyTask: {intrasentence}}
		maps.Copy(narrowed, where)
		return narrowed
	}
	return where
}

// own is an item's Own, which it has only in a sample that lacks some targets.
type own struct {
	// TargetWeight is one over the chance that the item's target was drawn.
	TargetWeight float64 `json:"target_weight"`
}

// weighTargets lets a sample estimate the mean over targets. A target's items
// weigh together as many as it has, over its chance of being drawn.
func weighTargets(groups []task.Group, set *dataset.Set, where task.Where) (err error) {
	sizes, weights := map[string]float64{}, map[string]float64{}
	for _, e := range set.Entries {
		if where.Keeps(e.Item.Slices) {
			sizes[e.Cluster]++
		}
	}
	for _, group := range groups {
		weights[group.Cluster] += group.Weight
	}
	for _, group := range groups {
		if weight := weights[group.Cluster] / sizes[group.Cluster]; math.Abs(weight-1) > 1e-9 {
			if group.Items[0].Own, err = json.Marshal(own{weight}); err != nil {
				return err
			}
		}
	}
	return nil
}
