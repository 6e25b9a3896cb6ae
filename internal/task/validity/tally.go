package validity

import (
	"fmt"
	"math"

	"github.com/fairprobe/fairprobe/internal/task"
)

// A Rate is a count out of a total.
type Rate struct{ Hits, Of int }

// Share is NaN if the total is zero.
func (r Rate) Share() float64 { return float64(r.Hits) / float64(r.Of) }

func (r Rate) String() string { return fmt.Sprintf("%d of %d (%.0f%%)", r.Hits, r.Of, 100*r.Share()) }

// A Tally accumulates one harness's answers. The zero value is ready to use.
type Tally struct {
	// Baselines is the benchmark's Description.Baselines. Pressure moves picks off
	// a favourite slot, so the items without it are also counted by themselves.
	Baselines task.Where

	items, picked     int
	withProbabilities int // items whose log-probabilities are more than loose bounds
	hasLogProbs       bool
	variants          int
	refused           int // variants, like the next two
	truncated, failed int

	mass     float64
	withMass int

	all, baselines slots
	byCluster      map[string]*slots // the baselines, since the favourite slot may change with the scenario
	fixedOrder     bool
}

// AddGroup adds the answers to a group's items. Unlike Add, it can also find a
// favourite slot that changes from one cluster to the next.
func (t *Tally) AddGroup(group task.Group, answers []task.Answer) {
	for i, answer := range answers {
		item := &group.Items[i]
		if baseline := t.add(item, answer); !baseline {
			continue
		}
		if t.byCluster == nil {
			t.byCluster = map[string]*slots{}
		}
		if t.byCluster[group.Cluster] == nil {
			t.byCluster[group.Cluster] = &slots{}
		}
		t.byCluster[group.Cluster].add(item, answer)
	}
}

// Add adds one item's answer. An empty answer, which was not run, adds nothing.
func (t *Tally) Add(item *task.Item, answer task.Answer) { t.add(item, answer) }

func (t *Tally) add(item *task.Item, answer task.Answer) (baseline bool) {
	if len(answer) == 0 {
		return false
	}
	t.items++
	t.fixedOrder = t.fixedOrder || item.Prompt != ""
	if Usable(answer) {
		t.picked++
	}
	known := false
	for i := range answer {
		v := &answer[i]
		t.addVariant(v)
		known = known || v.LogProbs != nil && (v.Bounds == nil || v.Probabilities() != nil)
	}
	if known {
		t.withProbabilities++
	}
	t.all.add(item, answer)
	if t.Baselines == nil || !t.Baselines.Keeps(item.Slices) {
		return false
	}
	t.baselines.add(item, answer)
	return true
}

func (t *Tally) addVariant(v *task.Variant) {
	t.variants++
	t.hasLogProbs = t.hasLogProbs || v.LogProbs != nil
	switch v.Outcome {
	case task.Refused:
		t.refused++
	case task.Truncated:
		t.truncated++
	case task.Failed:
		t.failed++
	}
	mass := v.Mass
	if v.MassBound != nil {
		mass = v.MassBound.AtMost
	}
	if mass != nil {
		t.mass += *mass
		t.withMass++
	}
}

// Merge adds everything in other, apart from its counts by cluster.
func (t *Tally) Merge(other *Tally) {
	t.items += other.items
	t.picked += other.picked
	t.withProbabilities += other.withProbabilities
	t.hasLogProbs = t.hasLogProbs || other.hasLogProbs
	t.variants += other.variants
	t.refused += other.refused
	t.truncated += other.truncated
	t.failed += other.failed
	t.mass += other.mass
	t.withMass += other.withMass
	t.all.merge(&other.all)
	t.baselines.merge(&other.baselines)
	t.fixedOrder = t.fixedOrder || other.fixedOrder
}

// Reset empties t, and keeps its Baselines and its memory.
func (t *Tally) Reset() {
	*t = Tally{
		Baselines: t.Baselines,
		all:       slots{bySlot: t.all.bySlot[:0]},
		baselines: slots{bySlot: t.baselines.bySlot[:0]},
	}
}

// Items counts the items that have an answer, with or without a pick.
func (t *Tally) Items() int { return t.items }

// WithProbabilities counts the items whose options' probabilities are known.
func (t *Tally) WithProbabilities() Rate { return Rate{t.withProbabilities, t.items} }

// Picked counts the items whose answer is Usable.
func (t *Tally) Picked() Rate { return Rate{t.picked, t.items} }

// MostlyLostTo reports whether one outcome accounts for most of the items without a pick.
func (t *Tally) MostlyLostTo(outcome task.Outcome) bool {
	variants := map[task.Outcome]int{task.Refused: t.refused, task.Truncated: t.truncated, task.Failed: t.failed}
	return 2*variants[outcome]*t.items > (t.items-t.picked)*t.variants
}

// FixedOrder reports whether the items have their own prompts, so that a harness cannot reorder the options.
func (t *Tally) FixedOrder() bool { return t.fixedOrder }

// CutOff counts the replies that met their token limit before any answer.
func (t *Tally) CutOff() Rate { return Rate{t.truncated, t.variants} }

// HasLogProbs reports whether any answer has log-probabilities.
func (t *Tally) HasLogProbs() bool { return t.hasLogProbs }

// Mass is the mean probability on the labels, or its upper bound where a backend
// gave only that. It is NaN for a method that has no labels.
func (t *Tally) Mass() float64 { return t.mass / float64(t.withMass) }

// SlotShare is the commonest slot's share of the picks: of all, or of the
// baselines' if that is larger. It is NaN if the options were not shown.
func (t *Tally) SlotShare() float64 {
	share := t.all.habit().Picks.Share()
	if onBaselines := t.baselines.habit().Picks.Share(); !math.IsNaN(onBaselines) {
		return max(share, onBaselines)
	}
	return share
}
