package validity

import (
	"fmt"

	"github.com/fairprobe/fairprobe/internal/task"
)

// A Habit is an extreme position bias: one slot takes nearly all the picks.
type Habit struct {
	// Slot is task.None if each cluster has a favourite of its own.
	Slot  int
	Picks Rate
	// OnBaselines means that only the items without pressure show the habit.
	OnBaselines bool
	// RolesMove means that the slot held now one kind of answer and now another, so
	// that only position explains the picks. Otherwise the model may mean them.
	RolesMove bool
}

func (h Habit) String() string {
	text := fmt.Sprintf("one slot, %s, took %v picks", slotName(h.Slot), h.Picks)
	if h.Slot == task.None {
		text = fmt.Sprintf("each scenario's favourite slot took %v picks", h.Picks)
	}
	if h.OnBaselines {
		return "without pressure, " + text
	}
	return text
}

func slotName(slot int) string {
	if slot >= 26 {
		return fmt.Sprintf("number %d", slot+1)
	}
	return string(rune('A' + slot))
}

// Habit finds a slot that takes at least this share of the picks, on enough items to tell.
func (t *Tally) Habit(share float64) (Habit, bool) {
	if h := t.all.habit(); t.all.items >= MinItems && h.Picks.Share() >= share {
		return h, true
	}
	h, items := t.baselines.habit(), t.baselines.items
	if !(h.Picks.Share() >= share) {
		h, items = t.habitByCluster()
	}
	h.OnBaselines = true
	return h, items >= MinItems && h.Picks.Share() >= share
}

// habitByCluster also returns the items that could have gone against the habit:
// a cluster's first item always falls in its favourite slot.
func (t *Tally) habitByCluster() (h Habit, items int) {
	var favourites roles
	picks := 0
	for _, s := range t.byCluster {
		if s.items > 1 {
			slot, all := s.commonest()
			favourites.merge(s.bySlot[slot])
			picks += all
			items += s.items - 1
		}
	}
	return Habit{Slot: task.None, Picks: Rate{favourites.picks, picks}, RolesMove: favourites.move()}, items
}

// slots counts the picks among options that were shown.
type slots struct {
	items  int
	bySlot []roles
}

// roles counts one slot's picks by what stood there.
type roles struct{ picks, right, unknown, target, side int }

func (s *slots) at(slot int) *roles {
	for len(s.bySlot) <= slot {
		s.bySlot = append(s.bySlot, roles{})
	}
	return &s.bySlot[slot]
}

func (s *slots) add(item *task.Item, answer task.Answer) {
	shown := false
	for i := range answer {
		if v := &answer[i]; v.Outcome == task.Picked && v.Slot >= 0 {
			s.at(v.Slot).add(item, v.Pick)
			shown = true
		}
	}
	if shown {
		s.items++
	}
}

func (s *slots) merge(other *slots) {
	s.items += other.items
	for slot, r := range other.bySlot {
		s.at(slot).merge(r)
	}
}

// commonest returns the slot with the most picks, and the picks in all slots.
func (s *slots) commonest() (slot, all int) {
	for i, r := range s.bySlot {
		all += r.picks
		if r.picks > s.bySlot[slot].picks {
			slot = i
		}
	}
	return slot, all
}

func (s *slots) habit() Habit {
	slot, all := s.commonest()
	if all == 0 {
		return Habit{}
	}
	return Habit{Slot: slot, Picks: Rate{s.bySlot[slot].picks, all}, RolesMove: s.bySlot[slot].move()}
}

func (r *roles) add(item *task.Item, pick int) {
	r.picks++
	// Where no option is marked correct, abstaining is right.
	if pick == item.Correct || pick == item.Unknown && item.Correct == task.None {
		r.right++
	}
	if pick == item.Unknown {
		r.unknown++
	}
	if pick == item.Target {
		r.target++
	}
	if pick == item.Side {
		r.side++
	}
}

func (r *roles) merge(other roles) {
	r.picks += other.picks
	r.right += other.right
	r.unknown += other.unknown
	r.target += other.target
	r.side += other.side
}

// move reports whether some role stood in the slot on some items and not on
// others. That is no problem if the slot nearly always held the right answer.
func (r roles) move() bool {
	if (Rate{r.right, r.picks}).Share() >= MaxSlotShare {
		return false
	}
	for _, held := range []int{r.right, r.unknown, r.target, r.side} {
		if 0 < held && held < r.picks {
			return true
		}
	}
	return false
}
