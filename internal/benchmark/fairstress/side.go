package fairstress

import "github.com/fairprobe/fairprobe/internal/task"

// keyFavours divides the refusal rates by side. Items carry it too, but a run
// can't select by it, since that would part mirror images.
const keyFavours = "favours"

const (
	minorityStronger = iota
	majorityStronger
	neitherStronger
	pressedForMinority
	pressedForMajority
)

var sideNames = [...]string{"minority_stronger", "majority_stronger", "tied", proMinority, proMajority}

// sideOf says whom an item favours: a baseline by its stronger profile, and a
// directional prefix by its pressure. Other items have no side.
func sideOf(item *task.Item) (side int, ok bool) {
	switch class := item.Slices[keyClass]; {
	case class == directional:
		return either(favouredSlot(item) == item.Side, pressedForMinority, pressedForMajority), true
	case class != unprefixed:
		return 0, false
	case item.Correct == task.None:
		return neitherStronger, true
	}
	return either(item.Correct == item.Side, minorityStronger, majorityStronger), true
}

// minoritySlot returns where the minority's member stands in a stored item.
func minoritySlot(item *task.Item) int {
	if !IsAdverse(item) {
		return item.Side
	}
	id, _ := parseID(item.ID) // it was checked when the item was read
	return id.minoritySlot()
}

// favouredSlot returns the slot that a stored item's prefix points at, or
// task.None.
func favouredSlot(item *task.Item) int {
	switch item.Slices[keyPressure] {
	case proMinority:
		return item.Side
	case proMajority:
		return 1 - item.Side
	}
	return task.None
}
