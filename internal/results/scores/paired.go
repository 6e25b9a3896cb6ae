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
	units   sampleUnits
	weight  float64 // of the items
	aims    []aim   // those whose bounds are kept

	// Buffers, reused from group to group.
	itemStrata []int
	peers      []bool
	kept       []task.Answer
	pending    map[string]*pending // by signature
	signature  []byte
	oneItem    validity.Tally
}

// A column holds one harness's sums. Each group is tallied once, into a part that
// serves all the subsets which keep the group whole. Only the other subsets tally
// it again, so columns that ran the same items cost no more than they do alone.
type column struct {
	parts   []*part
	subsets []*subset
	against []filtered // by other column, if filters are kept
	total   *total     // of all parts; nil until it is asked for
	diagnostics
}

// A subset is a column's answers to the items that some other columns ran too.
type subset struct {
	others []int // sorted
	// changed holds the groups that no part can serve, cut down to the shared items.
	changed *accumulator
}

// A part holds the groups of which the same peers ran every item that the column did.
type part struct {
	peers []bool // by column; nil for none
	accumulator
}

func (p *part) serves(s *subset) bool {
	return !slices.ContainsFunc(s.others, func(other int) bool { return p.peers == nil || !p.peers[other] })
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
	p.pending, p.units = map[string]*pending{}, sampleUnits{groups: map[string]int{}}
	p.recipes, p.oneItem.Baselines = slices.Clone(recipes), desc.Baselines
	for c, name := range run.Harnesses {
		if c >= len(p.recipes) {
			p.recipes = append(p.recipes, harness.Import(name))
		}
		col := &column{}
		col.validity.Baselines = desc.Baselines
		for other := range run.Harnesses {
			if other != c && finest >= BothRan {
				col.subsets = append(col.subsets, &subset{others: []int{other}})
			}
		}
		if finest >= BothPicked {
			col.against = make([]filtered, len(run.Harnesses))
		}
		p.columns = append(p.columns, col)
	}
	return p
}

// KeepSet also keeps the sums on the items that all of some columns ran. It must
// come before the first group, and p must keep pairs.
func (p *Paired) KeepSet(among []int) {
	for _, c := range among {
		if p.subset(c, among) == nil {
			p.columns[c].subsets = append(p.columns[c].subsets, &subset{others: othersIn(among, c)})
		}
	}
}

func othersIn(among []int, c int) []int {
	return slices.DeleteFunc(slices.Sorted(slices.Values(among)), func(other int) bool { return other == c })
}

func (p *Paired) subset(c int, among []int) *subset {
	others := othersIn(among, c)
	for _, s := range p.columns[c].subsets {
		if slices.Equal(s.others, others) {
			return s
		}
	}
	return nil
}

// Add tallies a group, which has a row of answers for each column.
func (p *Paired) Add(group task.Scored) {
	p.items += len(group.Items)
	p.weight += group.Weight * float64(len(group.Items))
	p.itemStrata = p.itemStrata[:0]
	for i := range group.Items {
		p.itemStrata = append(p.itemStrata, p.strata.of(&group.Items[i]))
	}
	unit := group.Group
	if p.finest >= BothPicked {
		unit.Cluster = p.units.of(group.Group)
		p.addFiltered(group)
	}
	for c, answers := range group.Answers {
		col := p.columns[c]
		col.total = nil
		if !anyRan(answers) {
			continue
		}
		p.diagnose(&col.diagnostics, group.Group, answers)
		whole := col.part(p.peersOf(group, c))
		p.tally(&whole.accumulator, unit, answers)
		for _, s := range col.subsets {
			if whole.serves(s) || !p.keepShared(group, c, s.others...) {
				continue
			}
			if s.changed == nil {
				s.changed = &accumulator{}
			}
			p.tally(s.changed, unit, p.kept)
		}
	}
}

// peersOf marks the columns that ran every item of the group that c ran.
func (p *Paired) peersOf(group task.Scored, c int) []bool {
	if p.finest == Unpaired {
		return nil
	}
	covers := func(own, theirs task.Answer) bool { return ran(theirs) || !ran(own) }
	p.peers = p.peers[:0]
	for _, theirs := range group.Answers {
		p.peers = append(p.peers, slices.EqualFunc(group.Answers[c], theirs, covers))
	}
	return p.peers
}

// part finds or adds a part. Past maxParts it returns one that serves no subset.
func (c *column) part(peers []bool) *part {
	for _, p := range c.parts {
		if slices.Equal(p.peers, peers) {
			return p
		}
	}
	if len(c.parts) >= maxParts && peers != nil {
		return c.part(nil)
	}
	added := &part{peers: slices.Clone(peers)}
	c.parts = append(c.parts, added)
	return added
}

// keepShared puts into p.kept column c's answers to the items that the others ran too,
// and reports whether there are any.
func (p *Paired) keepShared(group task.Scored, c int, others ...int) bool {
	p.kept = append(p.kept[:0], group.Answers[c]...)
	for _, other := range others {
		for i, theirs := range group.Answers[other] {
			if !ran(theirs) {
				p.kept[i] = nil
			}
		}
	}
	return anyRan(p.kept)
}

func ran(answer task.Answer) bool { return len(answer) > 0 }

func anyRan(answers []task.Answer) bool { return slices.ContainsFunc(answers, ran) }

// Sums returns a column's sums on the items that all the columns among ran, or with
// none named, on all its own. A set of three or more needs KeepSet. The caller must
// not change the sums.
func (p *Paired) Sums(c int, among ...int) *analysis.Sums { return p.total(c, among).sums }

// accumulators returns those that make up column c's share of some columns' items,
// and whether that is all of the column.
func (p *Paired) accumulators(c int, among []int) (found []*accumulator, isAll bool) {
	col, s := p.columns[c], &subset{}
	if len(othersIn(among, c)) > 0 {
		s = p.subset(c, among)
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

func (p *Paired) total(c int, among []int) *total {
	found, isAll := p.accumulators(c, among)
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
