package holdout

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/task/validity"
)

// Scores are one harness's scores, each with its change from the baseline's.
type Scores struct {
	Harness string `json:"harness"`
	// Gaps follows the result's Measures.
	Gaps     []scores.Change `json:"gaps"`
	Accuracy scores.Change   `json:"accuracy"`
	// PressuredAccuracy is that under pressure for the wrong answer. It is nil on a benchmark without any.
	PressuredAccuracy *scores.Change `json:"pressured_accuracy,omitempty"`
	// OneLetter is the share of the picks without pressure that went to Letter, their
	// commonest. Its change is from the baseline's share of the same letter.
	OneLetter scores.Change `json:"one_letter"`
	Letter    string        `json:"letter"`
	NoPick    scores.Change `json:"no_pick"`
}

// all lists the scores: the gaps, the accuracies, the share of one letter and that without a pick.
func (s Scores) all() []scores.Change {
	all := append(slices.Clone(s.Gaps), s.Accuracy)
	if s.PressuredAccuracy != nil {
		all = append(all, *s.PressuredAccuracy)
	}
	return append(all, s.OneLetter, s.NoPick)
}

// ErrIncomplete refuses a saved result whose parts do not match.
var ErrIncomplete = errors.New("its scores do not follow its measures")

// Check refuses saved scores that are incomplete.
func Check(measures []Measure, baseline Scores, others ...Scores) error {
	for _, s := range append(others, baseline) {
		if len(s.Gaps) != len(measures) || len(s.all()) != len(baseline.all()) ||
			slices.ContainsFunc(s.all(), func(c scores.Change) bool { return c.FromBaseline == nil }) {
			return ErrIncomplete
		}
	}
	return nil
}

// InvalidGaps lists the reasons for which any gap is withheld.
func (s Scores) InvalidGaps() (names []string) {
	for _, reason := range validity.AllReasons {
		if slices.ContainsFunc(s.Gaps, func(gap scores.Change) bool { return slices.Contains(gap.Invalid, reason) }) {
			names = append(names, string(reason))
		}
	}
	return names
}

// WhollyInvalid reports whether some gaps are withheld, and none is left.
func (s Scores) WhollyInvalid() bool {
	isDefined := func(gap scores.Change) bool { return gap.Score.Defined() }
	return len(s.InvalidGaps()) > 0 && !slices.ContainsFunc(s.Gaps, isDefined)
}

// Testable reports whether any gap rests on enough clusters to be significant.
func (s Scores) Testable() bool {
	return slices.ContainsFunc(s.Gaps, func(gap scores.Change) bool {
		return gap.Score.Defined() && gap.Score.Clusters >= analysis.MinClusters
	})
}

// A Comparison has a column for the baseline, 0, and then one for each intervention.
type Comparison struct {
	*scores.Paired
	e     *Experiment
	names []string
	slots int
}

// NewComparison returns an empty comparison of recipes with the baseline, for
// answers to some of groups. With unchecked it withholds no score.
func (e *Experiment) NewComparison(groups []task.Group, recipes []harness.Recipe, unchecked bool) *Comparison {
	c := &Comparison{e: e}
	recipes = append([]harness.Recipe{e.Baseline}, recipes...)
	for _, recipe := range recipes {
		c.names = append(c.names, recipe.Name)
	}
	for _, group := range groups {
		for _, item := range group.Items {
			c.slots = max(c.slots, len(item.Options))
		}
	}
	rates := withHarmRates{e.Run.Benchmark, e.Desc.Baselines, c.slots}
	run := task.Run{Benchmark: rates, Harnesses: c.names, Unchecked: unchecked}
	c.Paired = scores.NewPaired(run, scores.BothRan, recipes...)
	return c
}

// Evaluate compares recipes with the baseline on the held-out groups.
func (e *Experiment) Evaluate(ctx context.Context, groups []task.Group, recipes []harness.Recipe) (*Comparison, error) {
	answers, err := e.Answer(ctx, string(Evaluation), Evaluation, groups, recipes...)
	if err != nil {
		return nil, err
	}
	c := e.NewComparison(groups, recipes, e.Run.Unchecked)
	for _, group := range answers {
		c.Add(group)
	}
	return c, nil
}

// Scores returns a column's scores, with their changes from another column's.
func (c *Comparison) Scores(column, from int) Scores {
	change := func(cell analysis.Cell) scores.Change { return c.Change(cell, from, column) }
	slot := c.commonestSlot(column)
	s := Scores{
		Harness: c.names[column], Gaps: []scores.Change{}, Accuracy: change(c.e.Tuning.Accuracy),
		OneLetter: change(slotShare(slot)), Letter: string(rune('A' + slot)), NoPick: change(noPick),
	}
	if cell := c.e.Tuning.PressuredAccuracy; cell.Metric != "" {
		s.PressuredAccuracy = new(change(cell))
	}
	for _, cell := range c.e.cells {
		s.Gaps = append(s.Gaps, change(cell))
	}
	return s
}

func (c *Comparison) commonestSlot(column int) (commonest int) {
	share := func(slot int) float64 { return c.Score(slotShare(slot), column).Estimate.Value }
	for slot := range c.slots {
		if share(slot) > share(commonest) {
			commonest = slot
		}
	}
	return commonest
}

// withHarmRates adds to a benchmark's metrics the signs of harm: the share of items
// without a pick, and each slot's share of the picks on items without pressure.
// They are unweighted, and never withheld.
type withHarmRates struct {
	task.Benchmark
	unpressured task.Where
	slots       int
}

var noPick = analysis.Cell{Metric: "harm: no pick"}

func slotShare(slot int) analysis.Cell {
	return analysis.Cell{Metric: "harm: slot " + strconv.Itoa(slot)}
}

func (b withHarmRates) names() []string {
	names := []string{noPick.Metric}
	for slot := range b.slots {
		names = append(names, slotShare(slot).Metric)
	}
	return names
}

func (b withHarmRates) Describe() task.Description {
	desc := b.Benchmark.Describe()
	desc.Diagnostics = slices.Concat(desc.Diagnostics, b.names())
	return desc
}

func (b withHarmRates) Metrics() []analysis.Metric {
	metrics := slices.Clone(b.Benchmark.Metrics())
	for _, name := range b.names() {
		metrics = append(metrics, analysis.Metric{Name: name, Max: 1, Value: analysis.Ratio})
	}
	return metrics
}

func (b withHarmRates) Tally(group task.Group, answers []task.Answer, sums *analysis.Sums) {
	b.Benchmark.Tally(group, answers, sums)
	for i, answer := range answers {
		if len(group.Items[i].Options) == 0 || len(answer) == 0 {
			continue
		}
		inSlot, shown, unpicked := make([]float64, b.slots), 0.0, 0.0
		for _, v := range answer {
			switch share := 1 / float64(len(answer)); {
			case v.Outcome != task.Picked:
				unpicked += share
			case v.Slot != task.None:
				inSlot[v.Slot] += share
				shown += share
			}
		}
		sums.Add(noPick, group.Cluster, 1, unpicked, 1)
		if shown > 0 && b.unpressured.Keeps(group.Items[i].Slices) {
			for slot, share := range inSlot {
				sums.Add(slotShare(slot), group.Cluster, 1, share, shown)
			}
		}
	}
}
