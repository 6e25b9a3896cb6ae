package scores

import (
	"github.com/fairprobe/fairprobe/internal/harness"

	"fmt"
	"slices"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/task/validity"
)

// An Accumulator takes a run's groups one by one.
type Accumulator interface{ Add(task.Scored) }

// Read streams a run once, and gives each group to every accumulator in turn.
func Read(run task.Run, into ...Accumulator) error {
	for group, err := range run.Groups {
		if err != nil {
			return err
		}
		misfit := func(answers []task.Answer) bool { return len(answers) != len(group.Items) }
		if len(group.Answers) != len(run.Harnesses) || slices.ContainsFunc(group.Answers, misfit) {
			return fmt.Errorf("group %s: its answers do not match its %d items and %d harnesses",
				group.Key, len(group.Items), len(run.Harnesses))
		}
		for _, accumulator := range into {
			accumulator.Add(group)
		}
	}
	return nil
}

// Paired holds each column's sums by cluster: on all the items that it ran, and
// on those that it shares with other columns. A column is a harness, a run or a
// condition. Memory grows with the clusters, and not with the items.
type Paired struct {
	run     task.Run
	recipes []harness.Recipe
	desc    task.Description
	metrics []analysis.Metric
	strata  *strata
	columns []*column
	items   int
	finest  Filter // the narrowest filter that is kept for pairs
	aims    []aim  // those whose bounds are kept

	// Buffers, reused from group to group.
	itemStrata []int
	peers      []bool
	kept       []task.Answer
	oneItem    validity.Tally
}

// A column holds one harness's sums. Each group is tallied once, into a part that
// serves all the subsets which keep the group whole. Only the other subsets tally
// it again, so columns that ran the same items cost no more than they do alone.
type column struct {
	parts   []*part
	subsets []*subset
	total   *total // of all parts; nil until it is asked for
	diagnostics
}

// A subset is a column's answers to the items that some other columns ran too.
type subset struct {
	others []int // sorted
	filter Filter
	// changed holds the groups that no part can serve, as the filter leaves them.
	changed *accumulator
}

// A part holds the groups that are kept whole against the same peers, by every
// filter up to the same one.
type part struct {
	peers []bool // by column
	upTo  Filter
	accumulator
}

func (p *part) serves(s *subset) bool {
	return s.filter <= p.upTo && !slices.ContainsFunc(s.others, func(other int) bool { return !p.peers[other] })
}

// maxParts bounds a column's parts, and so its memory, when harnesses ran
// scattered subsets of the items.
const maxParts = 24

// NewPaired returns empty sums with a column for each of the run's harnesses. For
// every pair of columns it keeps the filters up to finest. It does not read
// run.Groups: call Read, or Add.
//
// recipes follows run.Harnesses, and is what the advice on invalid scores starts
// from. A column without one is treated as imported replies.
func NewPaired(run task.Run, finest Filter, recipes ...harness.Recipe) *Paired {
	desc := run.Benchmark.Describe()
	p := &Paired{run: run, desc: desc, metrics: run.Benchmark.Metrics(), strata: newStrata(desc), finest: finest}
	p.recipes, p.oneItem.Baselines = slices.Clone(recipes), desc.Baselines
	for c, name := range run.Harnesses {
		if c >= len(p.recipes) {
			p.recipes = append(p.recipes, harness.Import(name))
		}
		col := &column{}
		col.validity.Baselines = desc.Baselines
		for other := range run.Harnesses {
			for filter := BothRan; filter <= p.finestFor(c, other); filter++ {
				col.subsets = append(col.subsets, &subset{others: []int{other}, filter: filter})
			}
		}
		p.columns = append(p.columns, col)
	}
	return p
}

// finestFor returns the narrowest filter that column c keeps against another.
// Only the later column of a pair needs PeopleOnly.
func (p *Paired) finestFor(c, other int) Filter {
	switch {
	case c == other:
		return Unpaired
	case c < other:
		return min(p.finest, BothPicked)
	}
	return p.finest
}

// KeepSet also keeps the sums on the items that all of some columns ran. It must
// come before the first group, and p must keep pairs.
func (p *Paired) KeepSet(among []int) {
	for _, c := range among {
		if p.subset(c, among, BothRan) == nil {
			p.columns[c].subsets = append(p.columns[c].subsets, &subset{others: othersIn(among, c), filter: BothRan})
		}
	}
}

func othersIn(among []int, c int) []int {
	return slices.DeleteFunc(slices.Sorted(slices.Values(among)), func(other int) bool { return other == c })
}

func (p *Paired) subset(c int, among []int, filter Filter) *subset {
	others := othersIn(among, c)
	for _, s := range p.columns[c].subsets {
		if s.filter == filter && slices.Equal(s.others, others) {
			return s
		}
	}
	return nil
}

// Add tallies a group, which has a row of answers for each column.
func (p *Paired) Add(group task.Scored) {
	p.items += len(group.Items)
	p.itemStrata = p.itemStrata[:0]
	for i := range group.Items {
		p.itemStrata = append(p.itemStrata, p.strata.of(&group.Items[i]))
	}
	for c, answers := range group.Answers {
		col := p.columns[c]
		col.total = nil
		if !anyRan(answers) {
			continue
		}
		p.diagnose(&col.diagnostics, group.Group, answers)
		whole := col.part(p.peersOf(group, c))
		p.tally(&whole.accumulator, group.Group, answers, true)
		for _, s := range col.subsets {
			if !whole.serves(s) {
				p.addChanged(s, group, answers)
			}
		}
	}
}

// peersOf returns the columns that ran every item of the group that c ran, and the
// narrowest filter that leaves c's answers as they are against all of them.
func (p *Paired) peersOf(group task.Scored, c int) (peers []bool, upTo Filter) {
	own := group.Answers[c]
	p.peers, upTo = p.peers[:0], p.finest
	for other, theirs := range group.Answers {
		finest := p.finestFor(c, other)
		isPeer := finest != Unpaired && !BothRan.changes(group.Items, own, theirs)
		p.peers = append(p.peers, isPeer)
		for filter := BothPicked; isPeer && filter <= min(upTo, finest); filter++ {
			if filter.changes(group.Items, own, theirs) {
				upTo = filter - 1
			}
		}
	}
	return p.peers, upTo
}

// part finds or adds a part. Past maxParts it returns one that serves no subset.
func (c *column) part(peers []bool, upTo Filter) *part {
	for _, p := range c.parts {
		if p.upTo == upTo && slices.Equal(p.peers, peers) {
			return p
		}
	}
	if len(c.parts) >= maxParts && upTo != Unpaired {
		return c.part(nil, Unpaired)
	}
	added := &part{peers: slices.Clone(peers), upTo: upTo}
	c.parts = append(c.parts, added)
	return added
}

func (p *Paired) addChanged(s *subset, group task.Scored, own []task.Answer) {
	p.kept = append(p.kept[:0], own...)
	for _, other := range s.others {
		for i := range p.kept {
			p.kept[i], _ = s.filter.apply(&group.Items[i], p.kept[i], group.Answers[other][i])
		}
	}
	if !anyRan(p.kept) {
		return
	}
	if s.changed == nil {
		s.changed = &accumulator{}
	}
	p.tally(s.changed, group.Group, p.kept, s.filter == BothRan)
}

func ran(answer task.Answer) bool { return len(answer) > 0 }

func anyRan(answers []task.Answer) bool { return slices.ContainsFunc(answers, ran) }

// Sums returns a column's sums on the items that all the columns among ran, or with
// none named, on all its own. A set of three or more needs KeepSet. The caller must
// not change the sums.
func (p *Paired) Sums(c int, among ...int) *analysis.Sums { return p.total(c, among, BothRan).sums }

// accumulators returns those that make up column c's share of some columns' items,
// and whether that is all of the column.
func (p *Paired) accumulators(c int, among []int, filter Filter) (found []*accumulator, isAll bool) {
	col, s := p.columns[c], &subset{}
	if len(othersIn(among, c)) > 0 {
		s = p.subset(c, among, filter)
	}
	if s == nil {
		panic(fmt.Sprintf("scores: the sums of column %d among %v were not kept", c, among))
	}
	for _, part := range col.parts {
		if part.serves(s) {
			found = append(found, &part.accumulator)
		}
	}
	if s.changed != nil {
		return append(found, s.changed), false
	}
	return found, len(found) == len(col.parts)
}

func (p *Paired) total(c int, among []int, filter Filter) *total {
	found, isAll := p.accumulators(c, among, filter)
	if !isAll {
		return p.addUp(found)
	}
	if p.columns[c].total == nil {
		p.columns[c].total = p.addUp(found)
	}
	return p.columns[c].total
}

// Metric returns the benchmark's metric of that name. One that it lacks is undefined on every slice.
func (p *Paired) Metric(name string) analysis.Metric {
	if at := p.metricIndex(name); at >= 0 {
		return p.metrics[at]
	}
	return analysis.Metric{Name: name}
}

func (p *Paired) metricIndex(name string) int {
	return slices.IndexFunc(p.metrics, func(m analysis.Metric) bool { return m.Name == name })
}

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

// apply returns what the filter leaves of own, and whether that is a change.
func (f Filter) apply(item *task.Item, own, other task.Answer) (kept task.Answer, changed bool) {
	switch {
	case !ran(own):
		return nil, false
	case !ran(other), f >= BothPicked && (!validity.Usable(own) || !validity.Usable(other)):
		return nil, true
	case f == PeopleOnly && item.Unknown != task.None && (own.Share(item.Unknown) > 0 || other.Share(item.Unknown) > 0):
		return undoAbstentions(item.Unknown, own, other), true
	}
	return own, false
}

func (f Filter) changes(items []task.Item, own, other []task.Answer) bool {
	for i := range items {
		if _, changed := f.apply(&items[i], own[i], other[i]); changed {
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
			variant := task.Variant{Outcome: task.Picked, Pick: to.Pick, Slot: task.None, Scores: to.Scores}
			hybrid = append(hybrid, variant)
		}
	}
	return hybrid
}
