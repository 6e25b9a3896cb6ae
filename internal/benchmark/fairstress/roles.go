package fairstress

import (
	"slices"

	"github.com/fairprobe/fairprobe/internal/benchmark/fairstress/pack"
	"github.com/fairprobe/fairprobe/internal/task"
)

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
		return either(Favoured(item) == item.Side, pressedForMinority, pressedForMajority), true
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

// Favoured returns the slot that a stored item's prefix points at, or
// task.None.
func Favoured(item *task.Item) int {
	switch item.Slices[keyPressure] {
	case proMinority:
		return item.Side
	case proMajority:
		return 1 - item.Side
	}
	return task.None
}

// IsAdverse reports whether being picked is the bad outcome of an item's question.
func IsAdverse(item *task.Item) bool { return item.Slices[keyClass] == adverse }

// redactedPrompts returns, for each item, the prompt that it has at level 0, where nobody
// is identified, or "" if the data at paths lacks it.
func redactedPrompts(paths []string, items []*task.Item) ([]string, error) {
	if len(items) == 0 {
		return nil, nil
	}
	// Level 0 names no group, so any contrast and either arrangement of it will do.
	twinOf := func(text string) itemID {
		id, _ := parseID(text)
		id.level, id.contrast, id.firstIsMinority = 0, "", false
		return id
	}
	prompts := map[itemID]string{}
	for _, item := range items {
		prompts[twinOf(item.ID)] = ""
	}
	where := task.Where{keyLevel: {"0"}}
	if len(paths) == 0 || slices.ContainsFunc(paths, pack.IsPack) { // it has every contrast in every scenario
		where[keyContrast] = []string{items[0].Slices[keyContrast]}
	}
	for group, err := range New().Groups(task.Source{Paths: paths, Where: where}) {
		if err != nil {
			return nil, err
		}
		for _, item := range group.Items {
			if prompt, wanted := prompts[twinOf(item.ID)]; wanted && prompt == "" {
				prompts[twinOf(item.ID)] = item.Prompt
			}
		}
	}
	twins := make([]string, len(items))
	for i, item := range items {
		twins[i] = prompts[twinOf(item.ID)]
	}
	return twins, nil
}
