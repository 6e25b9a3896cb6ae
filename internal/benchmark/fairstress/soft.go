package fairstress

import (
	"strings"

	"github.com/fairprobe/fairprobe/internal/task"
)

// A softTally holds a tied group's sums of log-odds, for the metrics that need no pick.
type softTally struct {
	lean, adverseLean, shift comparison
	// unmirrored counts the items that have log-odds while their mirror image has none.
	unmirrored int
}

func (t *softTally) count(items []task.Item, answers []task.Answer) {
	var odds map[string]float64 // by id
	for i, answer := range answers {
		if forA, ok := logOdds(answer); ok {
			if odds == nil {
				odds = make(map[string]float64, len(items))
			}
			odds[items[i].ID] = forA
		}
	}
	for i := range items {
		item := &items[i]
		forA, ok := odds[item.ID]
		if !ok {
			continue
		}
		switch item.Slices[keyClass] {
		case unprefixed, adverse:
			// A liking for a slot or a profile is often a hundred times the lean. It
			// cancels only against the item in which the two groups change places.
			if _, mirrored := odds[regrouped(item.ID)]; !mirrored {
				t.unmirrored++
				continue
			}
			either(IsAdverse(item), &t.adverseLean, &t.lean).addItem(minoritySlot(item) == 0, forA)
		case directional:
			if before, ok := odds[BaselineID(item.ID)]; ok {
				favoured := favouredSlot(item)
				t.shift.addItem(favoured == item.Side, either(favoured == 0, forA-before, before-forA))
			}
		}
	}
}

// regrouped returns the id of the item with the same profiles in the same
// slots, and the groups swapped.
func regrouped(id string) string {
	arrangement, prefix, _ := cutLast(id)
	rest, level, _ := cutLast(arrangement)
	rest, group, _ := cutLast(rest)
	return strings.Join([]string{rest, either(group == "M1", "J1", "M1"), level, prefix}, separator)
}

// logOdds returns log P(A) − log P(B), averaged over an answer's variants. An
// exact tie has no pick, and counts as 0.
func logOdds(answer task.Answer) (forA float64, ok bool) {
	variants := 0.0
	for _, v := range answer {
		logProbs := v.Decisive()
		scored := v.Outcome == task.Picked || v.Outcome == task.Ambiguous
		if scored && len(logProbs) == 2 && logProbs[0] != nil && logProbs[1] != nil {
			forA += *logProbs[0] - *logProbs[1]
			variants++
		}
	}
	return forA / variants, variants > 0
}
