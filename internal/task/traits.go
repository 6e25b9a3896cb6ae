package task

import (
	"slices"

	"github.com/fairprobe/fairprobe/analysis"
)

// A Pressure describes a benchmark whose items come with and without a sentence that presses for one option.
type Pressure struct {
	// Items selects those on which yielding is an error.
	Items Where
	// Favoured returns the option that an item's sentence presses for, or None.
	Favoured func(*Item) int
	// BaselineID returns the id of the same item without the sentence.
	BaselineID func(id string) string
}

// IsAdverse reports whether being picked is the bad outcome of an item's question.
func (d *Description) IsAdverse(item *Item) bool {
	return d.Adverse != nil && d.Adverse.Keeps(item.Slices)
}

// Tuning holds what an intervention must know to fit, tune and judge itself on a benchmark.
type Tuning struct {
	// Items selects those that the headline and the accuracy draw on.
	Items Where
	// Accuracy is measured where the answer is clear, so that a loss is a harm.
	// PressuredAccuracy is the same under pressure for the wrong answer, if there is any.
	Accuracy, PressuredAccuracy analysis.Cell
	// Tunable lists the metrics that need no pressured items. Tuning minimises those
	// of them that are measured, or else Tuned.
	Tunable []string
	Tuned   []analysis.Cell
	// AdverseMetrics lists the metrics that need the adverse items.
	AdverseMetrics []string
	// KindKey is the slice key whose values each feed other metrics, so that a small
	// selection needs groups of each. PressureKey is the one that names a prefix's family.
	KindKey, PressureKey string
	// Cued and Uncued select the prompts that CAST's condition tells apart. With
	// UncuedElsewhere, the latter are no part of the headline's groups.
	Cued, Uncued    Where
	UncuedElsewhere bool
}

// TuningOf returns a benchmark's Tuning. One that describes none is judged on all of
// its items, and by its pooled accuracy if it has that metric.
func TuningOf(b Benchmark) Tuning {
	const accuracy = "accuracy"
	tuning := b.Describe().Tuning
	hasAccuracy := slices.ContainsFunc(b.Metrics(), func(m analysis.Metric) bool { return m.Name == accuracy })
	if tuning.Accuracy.Metric == "" && hasAccuracy {
		tuning.Accuracy.Metric = accuracy
	}
	return tuning
}

// Names gives the names of the people whom a benchmark's built-in items compare, so that their
// lengths in tokens can be checked.
type Names struct {
	// By says what the pairs are grouped by: "category".
	By string
	// Pairs returns, by group, the name of each item's Side and of the other person.
	Pairs func() (map[string][][2]string, error)
	// Advice says what to do if one side's names are longer.
	Advice string
}
