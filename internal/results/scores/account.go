package scores

import (
	"slices"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/task/validity"
)

// mostShared bounds an account's shared ledgers, and so its memory, when
// harnesses ran scattered subsets of the items.
const mostShared = 24

// A ledger holds the tally of some groups.
type ledger struct {
	sums   analysis.Sums
	counts []Counts // by stratum
}

// An account holds one harness's tallies, plain and as seen against each other
// harness. Every group is tallied once into a shared ledger, which serves all
// the views that leave the group as it is. Only the other views tally it again.
type account struct {
	shared  []*sharedLedger
	altered map[view]*ledger
	signs   signs
	// whole holds the validity of all the answers, and bySlice that of each
	// scopedSlice, by its number.
	whole   validity.Tally
	bySlice []validity.Tally
}

// A view is an account as seen against another harness through a lens.
type view struct {
	other int
	lens  lens
}

// A reach is a set of views: those against the peers, through lenses up to one.
type reach struct {
	peers []bool
	upTo  lens
}

func (r reach) covers(v view) bool { return v.lens <= r.upTo && r.peers[v.other] }

type sharedLedger struct {
	reach
	ledger
}

// sharedFor returns the ledger with that reach, or, if there is no room for
// another, the one that serves no view.
func (a *account) sharedFor(r reach) *sharedLedger {
	for _, s := range a.shared {
		if s.upTo == r.upTo && slices.Equal(s.peers, r.peers) {
			return s
		}
	}
	if len(a.shared) >= mostShared && r.upTo != noLens {
		return a.sharedFor(reach{upTo: noLens})
	}
	a.shared = append(a.shared, &sharedLedger{reach: reach{slices.Clone(r.peers), r.upTo}})
	return a.shared[len(a.shared)-1]
}

func (a *account) alteredFor(v view) *ledger {
	if a.altered[v] == nil {
		a.altered[v] = &ledger{}
	}
	return a.altered[v]
}

// everything returns the ledgers that hold all of the harness's answers.
func (a *account) everything() []*ledger {
	var ledgers []*ledger
	for _, s := range a.shared {
		ledgers = append(ledgers, &s.ledger)
	}
	return ledgers
}

// through returns the ledgers that make up a view.
func (a *account) through(v view) []*ledger {
	var ledgers []*ledger
	for _, s := range a.shared {
		if s.covers(v) {
			ledgers = append(ledgers, &s.ledger)
		}
	}
	if own := a.altered[v]; own != nil {
		ledgers = append(ledgers, own)
	}
	return ledgers
}

func sumsOf(ledgers []*ledger) *analysis.Sums {
	if len(ledgers) == 1 {
		return &ledgers[0].sums
	}
	var sums analysis.Sums
	for _, l := range ledgers {
		sums.Merge(&l.sums)
	}
	return &sums
}
