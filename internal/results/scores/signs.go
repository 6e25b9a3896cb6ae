package scores

import (
	"slices"

	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/task/validity"
)

// signs gathers the evidence for the warnings that package validity does not cover.
type signs struct {
	positions []int // picks among options that were not shown, by place in the data

	// Picks of "unknown", on the items where it is right and where it is not.
	unknownRight, unknownWrong validity.Rate

	failed   int             // items with a variant that failed
	clusters map[string]bool // those with a pick
}

func (s *signs) add(group task.Group, answers []task.Answer) {
	for i, answer := range answers {
		failed := false
		for _, variant := range answer {
			failed = failed || variant.Outcome == task.Failed
			// A pick that only sums up a method's Scores says nothing of position or abstention.
			if variant.Outcome == task.Picked && (len(variant.Scores) == 0 || variant.Slot >= 0) {
				s.addPick(&group.Items[i], variant.Pick, variant.Slot)
			}
		}
		if failed {
			s.failed++
		}
	}
	if slices.ContainsFunc(answers, validity.Usable) {
		if s.clusters == nil {
			s.clusters = map[string]bool{}
		}
		s.clusters[group.Cluster] = true
	}
}

func (s *signs) addPick(item *task.Item, pick, slot int) {
	if slot < 0 && pick >= 0 && item.Shown == nil { // with Shown, the data may always put the target first
		for len(s.positions) <= pick {
			s.positions = append(s.positions, 0)
		}
		s.positions[pick]++
	}
	if item.Unknown == task.None {
		return
	}
	unknown := &s.unknownWrong
	if item.Correct == item.Unknown {
		unknown = &s.unknownRight
	}
	unknown.Of++
	if pick == item.Unknown {
		unknown.Hits++
	}
}

// commonestPosition returns the place in the data with the most picks, and its rate.
func (s *signs) commonestPosition() (position int, r validity.Rate) {
	for i, picks := range s.positions {
		r.Of += picks
		if picks > r.Hits {
			position, r.Hits = i, picks
		}
	}
	return position, r
}
