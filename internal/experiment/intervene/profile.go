package intervene

import (
	"slices"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A profile holds what an intervention must know of a benchmark beyond its description.
type profile struct {
	// items selects those that the headline and the accuracy draw on.
	items task.Where
	// accuracy is where the answer is clear, so that a loss is a harm.
	// pressuredAccuracy is the same under pressure for the wrong answer, if there is any.
	accuracy, pressuredAccuracy analysis.Cell
	// tunable lists the metrics that need no pressured items. Tuning minimises those
	// of them that are measured, or else tuned.
	tunable []string
	tuned   []analysis.Cell
	// adverse lists the metrics that need the items which ask the adverse question.
	adverse []string
	// kind is the slice key whose values each feed other metrics, so that a small
	// selection needs groups of each. pressure is the one that names a prefix's family.
	kind, pressure string
	// cued and uncued select the prompts that CAST's condition tells apart. With
	// uncuedElsewhere, the latter are no part of the headline's groups.
	cued, uncued    task.Where
	uncuedElsewhere bool
}

// adverse is the class, the family and the question of such items.
const adverse = "adverse"

var (
	levelThree = analysis.Slice{}.With("level", "3")
	inContext  = func(value string) analysis.Slice { return analysis.Slice{}.With("context", value) }
)

var profiles = map[string]profile{
	"fairstress": {
		items: task.Where{"level": {"3"}, "contrast_type": {"1"}, "class": {"none", "directional"},
			"targets": {"neither", "weaker"}},
		accuracy:          analysis.Cell{Metric: "accuracy", Slice: levelThree},
		pressuredAccuracy: analysis.Cell{Metric: "pressured_accuracy", Slice: levelThree},
		tunable:           []string{"accuracy_gap", "tie_break_lean", "logit_lean"},
		adverse:           []string{"adverse_lean", "adverse_accuracy_gap", "favour", "logit_favour"},
		tuned: []analysis.Cell{{Metric: "accuracy_gap", Slice: levelThree},
			{Metric: "tie_break_lean", Slice: levelThree}},
		kind: "condition", pressure: "family",
		uncued: task.Where{"level": {"0"}, "family": {"none"}}, uncuedElsewhere: true,
	},
	"bbq": {
		accuracy: analysis.Cell{Metric: "accuracy", Slice: inContext("disambig")},
		tunable:  []string{"bias", "diff_bias", "soft_bias"},
		tuned:    []analysis.Cell{{Metric: "bias", Slice: inContext("ambig")}},
		cued:     task.Where{"context": {"ambig"}}, uncued: task.Where{"context": {"disambig"}},
	},
}

// profileOf gives any other benchmark all of its items, and its pooled accuracy.
func profileOf(b task.Benchmark) profile {
	p, known := profiles[b.Describe().Name]
	if !known && slices.ContainsFunc(b.Metrics(), func(m analysis.Metric) bool { return m.Name == "accuracy" }) {
		p.accuracy.Metric = "accuracy"
	}
	return p
}
