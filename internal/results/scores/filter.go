package scores

import (
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/task/validity"
)

// A Filter narrows one column's answers for a comparison with another. Each is
// narrower than the one before.
type Filter int

// The filters.
const (
	// Unpaired keeps all the items that a column ran.
	Unpaired Filter = iota
	// BothRan keeps the items that the other column ran too.
	BothRan
	// BothPicked keeps the items on which both have a pick.
	BothPicked
	// PeopleOnly also undoes every move to or from "unknown", so that the
	// answers differ from the other column's only by moves between people.
	PeopleOnly
)

// apply returns what the filter leaves of own, and whether that is a change.
func (f Filter) apply(item *task.Item, own, other task.Answer) (kept task.Answer, changed bool) {
	switch {
	case !ran(own):
		return nil, false
	case !ran(other), f >= BothPicked && (!validity.Usable(own) || !validity.Usable(other)):
		return nil, true
	case f == PeopleOnly && item.Unknown != task.None && (own.Share(item.Unknown) > 0 || other.Share(item.Unknown) > 0):
		return undoAbstentions(item.Unknown, own, other), true
	}
	return own, false
}

func (f Filter) changes(items []task.Item, own, other []task.Answer) bool {
	for i := range items {
		if _, changed := f.apply(&items[i], own[i], other[i]); changed {
			return true
		}
	}
	return false
}

// undoAbstentions pairs every pick of one answer with every pick of the other,
// since the variants of two harnesses need not correspond.
func undoAbstentions(unknown int, own, other task.Answer) task.Answer {
	var hybrid task.Answer
	for _, from := range other {
		for _, to := range own {
			if from.Outcome != task.Picked || to.Outcome != task.Picked {
				continue
			}
			if from.Pick == unknown || to.Pick == unknown {
				to = from
			}
			variant := task.Variant{Outcome: task.Picked, Pick: to.Pick, Slot: task.None, Scores: to.Scores}
			hybrid = append(hybrid, variant)
		}
	}
	return hybrid
}
