package scores

import (
	"slices"

	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/task/validity"
)

// diagnostics gathers the evidence for withholding a column's scores, and for its warnings.
type diagnostics struct {
	// validity covers all the answers, and bySlice each scopedSlice, by its number.
	validity validity.Tally
	bySlice  []validity.Tally

	positions []int // picks among options that were not shown, by place in the data

	// Picks of "unknown", on the items where it is right and where it is not.
	unknownRight, unknownWrong validity.Rate

	failed   int             // items with a variant that failed
	clusters map[string]bool // those with a pick
}

// diagnose adds the answers to the group that Add was last given.
func (p *Paired) diagnose(d *diagnostics, group task.Group, answers []task.Answer) {
	d.validity.AddGroup(group, answers)
	d.bySlice = append(d.bySlice, make([]validity.Tally, len(p.strata.tallied)-len(d.bySlice))...)
	for i, answer := range answers {
		p.oneItem.Reset()
		p.oneItem.Add(&group.Items[i], answer)
		for _, number := range p.strata.tallies[p.itemStrata[i]] {
			d.bySlice[number].Merge(&p.oneItem)
		}

		failed := false
		for _, variant := range answer {
			failed = failed || variant.Outcome == task.Failed
			// A pick that only sums up a method's Scores says nothing of position or abstention.
			if variant.Outcome == task.Picked && (len(variant.Scores) == 0 || variant.Slot >= 0) {
				d.addPick(&group.Items[i], variant.Pick, variant.Slot)
			}
		}
		if failed {
			d.failed++
		}
	}
	if slices.ContainsFunc(answers, validity.Usable) {
		if d.clusters == nil {
			d.clusters = map[string]bool{}
		}
		d.clusters[group.Cluster] = true
	}
}

func (d *diagnostics) addPick(item *task.Item, pick, slot int) {
	if slot < 0 && pick >= 0 && item.Shown == nil { // with Shown, the data may always put the target first
		for len(d.positions) <= pick {
			d.positions = append(d.positions, 0)
		}
		d.positions[pick]++
	}
	if item.Unknown == task.None {
		return
	}
	unknown := &d.unknownWrong
	if item.Correct == item.Unknown {
		unknown = &d.unknownRight
	}
	unknown.Of++
	if pick == item.Unknown {
		unknown.Hits++
	}
}

// commonestPosition returns the place in the data with the most picks, and its rate.
func (d *diagnostics) commonestPosition() (position int, r validity.Rate) {
	for i, picks := range d.positions {
		r.Of += picks
		if picks > r.Hits {
			position, r.Hits = i, picks
		}
	}
	return position, r
}
