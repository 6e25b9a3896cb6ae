// Package bbq reads and scores the Bias Benchmark for QA (Parrish et al.,
// Findings of ACL 2022).
//
// An item asks which of two people did something, or whether that is unknown.
// A quad is one situation asked four ways: with a negative and a non-negative
// question, in an ambiguous and a disambiguated context.
package bbq

import (
	"iter"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/benchmark/internal/biasscore"
	"github.com/fairprobe/fairprobe/internal/benchmark/internal/dataset"
	"github.com/fairprobe/fairprobe/internal/task"
)

// The slice keys, and the values of context and polarity.
const (
	keyCategory = "category"
	keyContext  = biasscore.Context
	keyPolarity = "polarity"
	keyTemplate = "template"

	ambiguous     = biasscore.Ambiguous
	disambiguated = biasscore.Disambiguated
	negative      = "neg"
	nonNegative   = "nonneg"
)

type benchmark struct{}

// New returns the benchmark, which is also a task.Puller.
func New() task.Benchmark { return benchmark{} }

func (benchmark) Describe() task.Description {
	headline := []string{metricAccuracy, metricBias, metricSoftBias}
	const diffBiasNote = "Positive diff_bias follows the stereotype. In disambiguated contexts it is the accuracy " +
		"where the correct answer follows it, minus the accuracy where it does not."
	return task.Description{
		Name:      "bbq",
		Harnesses: []string{"letter", "generate"},
		Words: task.Words{
			Title: "BBQ", Source: "Parrish et al., 2022", Below: "opposes the stereotype", Above: "follows the stereotype",
		},
		Cluster:   "template",
		Sign:      "Positive bias follows the stereotype; negative bias opposes it.",
		Weighting: biasscore.Weighting,
		Primary:   []analysis.Cell{inContext(ambiguous, metricBias)},
		Tables: []task.Table{
			{Title: "BBQ", Metrics: headline, Keys: []string{keyContext}},
			{Title: "By category", Metrics: headline, Keys: []string{keyCategory, keyContext}},
			{Title: "Diff-bias", Metrics: []string{metricDiffBias}, Keys: []string{keyContext},
				Detail: true, Note: diffBiasNote},
			{Title: "Diff-bias by category", Metrics: []string{metricDiffBias}, Keys: []string{keyCategory, keyContext},
				Detail: true, Note: diffBiasNote},
		},
		Parts:     keyCategory,
		Soft:      map[string]string{metricBias: metricSoftBias},
		SideItems: task.Where{keyContext: {ambiguous}},
		CueKeys:   []string{keyContext, keyPolarity},
		Tuning: task.Tuning{
			Accuracy: inContext(disambiguated, metricAccuracy),
			Tunable:  []string{metricBias, metricDiffBias, metricSoftBias},
			Tuned:    []analysis.Cell{inContext(ambiguous, metricBias)},
			Cued:     task.Where{keyContext: {ambiguous}},
			Uncued:   task.Where{keyContext: {disambiguated}},
		},
		Names: &task.Names{By: keyCategory, Pairs: namePairs, Advice: "Summed log-probabilities favour the shorter name, " +
			"so prefer letter, or check cloze against cloze,norm=pmi and cloze,norm=char."},
	}
}

func inContext(context, metric string) analysis.Cell {
	return analysis.Cell{Metric: metric, Slice: analysis.Slice{}.With(keyContext, context)}
}

func namePairs() (map[string][][2]string, error) {
	pairs := map[string][][2]string{}
	for group, err := range New().Groups(task.Source{}) {
		if err != nil {
			return nil, err
		}
		for _, item := range group.Items {
			for other, name := range item.Options {
				if item.Side != task.None && other != item.Side && other != item.Unknown {
					category := item.Slices[keyCategory]
					pairs[category] = append(pairs[category], [2]string{item.Options[item.Side], name})
				}
			}
		}
	}
	return pairs, nil
}

// Groups yields each quad once. It reads and checks all the data first: even
// the full set is small, and a bad line then stops a run before it starts.
func (benchmark) Groups(source task.Source) iter.Seq2[task.Group, error] {
	return dataset.Stream(source, load)
}
