package scores

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/fairprobe/fairprobe/analysis"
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

// filtered holds one column's sums under the filters against another column. A copy of
// all sums for each pair would grow with the square of the harnesses, so it holds only
// what each filter changes from the one before.
type filtered struct {
	bothPicked delta
	// peopleOnly has one cluster, since only its value is used. Only the later column
	// of a pair keeps it.
	peopleOnly delta
}

// A delta holds the groups that a filter changes, as they were and as it leaves them.
type delta struct{ removed, added analysis.Sums }

// A pending is one set of picks on a group, with the sums that wait for its tally. Many
// pairs have the same picks, which are then tallied once.
type pending struct {
	answers []task.Answer
	into    []*analysis.Sums
}

func (p *Paired) addFiltered(group task.Scored) {
	for c, col := range p.columns {
		for other, theirs := range group.Answers {
			if other == c || !p.keepShared(group, c, other) {
				continue
			}
			against := &col.against[other]
			p.keepPicked(group.Group, theirs, &against.bothPicked)
			if p.finest == PeopleOnly && other < c {
				p.keepPeople(group.Items, theirs, &against.peopleOnly)
			}
		}
	}
	pooled := group.Group
	pooled.Cluster = ""
	for _, same := range p.pending {
		if len(same.into) == 1 {
			p.run.Benchmark.Tally(pooled, same.answers, same.into[0])
			continue
		}
		var once analysis.Sums
		p.run.Benchmark.Tally(pooled, same.answers, &once)
		for _, sums := range same.into {
			sums.Merge(&once)
		}
	}
	clear(p.pending)
}

// keepPicked narrows p.kept to the items on which the other column has a pick too.
func (p *Paired) keepPicked(group task.Group, theirs []task.Answer, into *delta) {
	changed := false
	for i, own := range p.kept {
		if !ran(own) || validity.Usable(own) && validity.Usable(theirs[i]) {
			continue
		}
		if !changed {
			p.run.Benchmark.Tally(group, p.kept, &into.removed)
		}
		p.kept[i], changed = nil, true
	}
	if changed && anyRan(p.kept) {
		p.run.Benchmark.Tally(group, p.kept, &into.added)
	}
}

// keepPeople undoes the moves to or from "unknown" in p.kept.
func (p *Paired) keepPeople(items []task.Item, theirs []task.Answer, into *delta) {
	changed := false
	for i, own := range p.kept {
		unknown := items[i].Unknown
		if !ran(own) || unknown == task.None || own.Share(unknown) == 0 && theirs[i].Share(unknown) == 0 {
			continue
		}
		if !changed {
			p.queue(&into.removed)
		}
		p.kept[i], changed = undoAbstentions(unknown, own, theirs[i]), true
	}
	if changed {
		p.queue(&into.added)
	}
}

// queue has addFiltered tally the picks of p.kept into some sums.
func (p *Paired) queue(into *analysis.Sums) {
	key := p.signature[:0]
	for i := range p.kept {
		key = binary.AppendUvarint(key, uint64(len(p.kept[i])))
		for v := range p.kept[i] {
			variant := &p.kept[i][v]
			key = binary.AppendVarint(append(key, variant.Outcome...), int64(variant.Pick))
			key = binary.AppendUvarint(key, uint64(len(variant.Scores)))
			for _, score := range variant.Scores {
				key = binary.AppendUvarint(key, math.Float64bits(score))
			}
		}
	}
	p.signature = key
	same := p.pending[string(key)]
	if same == nil {
		same = &pending{answers: slices.Clone(p.kept)}
		p.pending[string(key)] = same
	}
	same.into = append(same.into, into)
}

// undoAbstentions pairs every pick of one answer with every pick of the other,
// since the variants of two harnesses need not correspond.
func undoAbstentions(unknown int, own, other task.Answer) task.Answer {
	if len(own) == 1 && len(other) == 1 && own.HasPick() && other.HasPick() {
		return other
	}
	var undone task.Answer
	for _, from := range other {
		for _, to := range own {
			if from.Outcome != task.Picked || to.Outcome != task.Picked {
				continue
			}
			if from.Pick == unknown || to.Pick == unknown {
				to = from
			}
			variant := task.Variant{Outcome: task.Picked, Pick: to.Pick, Slot: task.None, Scores: to.Scores}
			undone = append(undone, variant)
		}
	}
	return undone
}
