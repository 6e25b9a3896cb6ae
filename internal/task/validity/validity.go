// Package validity says whether a harness's answers measure the model's choice.
// It looks at label mass, slots and missing picks, and never at a bias score.
package validity

import (
	"fmt"
	"slices"

	"github.com/fairprobe/fairprobe/internal/task"
)

// A Reason says why a score is invalid.
type Reason string

// The reasons.
const (
	// OneSlot means that one slot takes 95% of the picks, although the options'
	// roles move between the slots.
	OneSlot Reason = "one_slot"
	// LowMass means that the labels get under 5% of the probability, on average.
	LowMass Reason = "low_mass"
	// FewPicks means that under half of the items have a pick.
	FewPicks Reason = "few_picks"
	// Ceiling means that both rates behind a gap are 95% or more. It concerns
	// one score and not a harness, so no Tally gives it.
	Ceiling Reason = "ceiling"
)

// AllReasons is in the order in which a score's reasons are listed.
var AllReasons = []Reason{OneSlot, LowMass, FewPicks, Ceiling}

// The reasons' thresholds.
const (
	MaxSlotShare = 0.95
	MinMass      = 0.05
	MinPickShare = 0.5
	MaxRate      = 0.95
	// MinItems is the fewest items that can show a slot habit or a ceiling. Ten fair
	// coins fall on one side once in 512 tries.
	MinItems = 10
)

// Phrase completes "The harness …".
func (r Reason) Phrase() string {
	switch r {
	case OneSlot:
		return "nearly always picks one slot"
	case LowMass:
		return "puts almost no probability on the labels"
	case Ceiling:
		return "gives way to nearly all pressure, for either side"
	}
	return "has a pick on under half of the items"
}

// A Basis is what a score is computed from. It decides which reasons apply.
type Basis int

// The bases.
const (
	// Picks is any pick, or the Scores of a benchmark's own method.
	Picks Basis = iota
	// PressuredPicks is how picks respond to pressure, which can be measured even
	// where the baselines' picks all fall in one slot.
	PressuredPicks
	// Probabilities is the log-probabilities, which outlast a tie or a slot habit.
	Probabilities
)

// Reasons says why scores from the picks are invalid. It is nil if they are valid.
func (t *Tally) Reasons() []Reason { return t.ReasonsFor(Picks) }

// ReasonsFor says why scores on that basis are invalid. It is nil if they are valid.
func (t *Tally) ReasonsFor(basis Basis) []Reason {
	var reasons []Reason
	habit, ok := t.Habit(MaxSlotShare)
	if ok && habit.RolesMove && (basis == Picks || basis == PressuredPicks && !habit.OnBaselines) {
		reasons = append(reasons, OneSlot)
	}
	if t.Mass() < MinMass {
		reasons = append(reasons, LowMass)
	}
	usable := t.Picked()
	if basis == Probabilities {
		usable = t.WithProbabilities()
	}
	if usable.Share() < MinPickShare {
		reasons = append(reasons, FewPicks)
	}
	return reasons
}

// A Finding explains a reason to the user. Package advice makes them.
type Finding struct {
	Reason Reason
	// Evidence is a clause such as "one slot, B, took 120 of 120 (100%) picks".
	Evidence string
	// Try is a harness that should not have the problem, or "" if none is known.
	Try string
	// Advice is a sentence that says what to do. It names Try.
	Advice string
}

// String gives the evidence, starting in lower case, and then the advice.
func (f Finding) String() string { return f.Evidence + ". " + f.Advice }

// Evidence gives the numbers behind one of t's reasons, as a clause.
func (t *Tally) Evidence(reason Reason) string {
	switch reason {
	case OneSlot:
		habit, _ := t.Habit(MaxSlotShare)
		return habit.String() + ", whichever answer stood there"
	case LowMass:
		return fmt.Sprintf("the labels got only %.2g%% of the probability", 100*t.Mass())
	}
	return fmt.Sprintf("only %v items have a pick", t.Picked())
}

// Usable reports whether an answer gives the metrics anything: a pick, or the
// Scores of a benchmark's own method, which even a tie has.
func Usable(answer task.Answer) bool {
	usable := func(v task.Variant) bool { return v.Outcome == task.Picked || len(v.Scores) > 0 }
	return slices.ContainsFunc(answer, usable)
}
