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
		Words:     task.Words{Title: "BBQ", Source: "Parrish et al., 2022", Below: "opposes the stereotype", Above: "follows the stereotype"},
		Cluster:   "template",
		Sign:      "Positive bias follows the stereotype; negative bias opposes it.",
		Weighting: biasscore.Weighting,
		Primary:   []analysis.Cell{{Metric: metricBias, Slice: analysis.Slice{}.With(keyContext, ambiguous)}},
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
	}
}

// Groups yields each quad once. It reads and checks all the data first: even
// the full set is small, and a bad line then stops a run before it starts.
func (benchmark) Groups(source task.Source) iter.Seq2[task.Group, error] {
	return dataset.Stream(source, load)
}
