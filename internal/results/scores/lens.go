package scores

import (
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/task/validity"
)

// A lens shows one harness's answers as a comparison with another needs them.
// Each lens narrows the one before.
type lens int

const (
	noLens lens = iota
	// bothRan keeps the items that the other harness ran too.
	bothRan
	// bothPicked keeps the items on which both have a pick.
	bothPicked
	// peopleOnly also undoes every move to or from "unknown", so that the
	// answers differ from the other harness's only by moves between people.
	peopleOnly
)

// show returns own as seen through the lens, and whether that alters it.
func (l lens) show(item *task.Item, own, other task.Answer) (shown task.Answer, altered bool) {
	switch {
	case len(own) == 0:
		return nil, false
	case len(other) == 0, l >= bothPicked && (!validity.Usable(own) || !validity.Usable(other)):
		return nil, true
	case l == peopleOnly && item.Unknown != task.None && (own.Share(item.Unknown) > 0 || other.Share(item.Unknown) > 0):
		return undoAbstentions(item.Unknown, own, other), true
	}
	return own, false
}

func (l lens) alters(items []task.Item, own, other []task.Answer) bool {
	for i := range items {
		if _, altered := l.show(&items[i], own[i], other[i]); altered {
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
			hybrid = append(hybrid, task.Variant{Outcome: task.Picked, Pick: to.Pick, Slot: task.None, Scores: to.Scores})
		}
	}
	return hybrid
}
