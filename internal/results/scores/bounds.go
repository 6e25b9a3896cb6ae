package scores

import (
	"slices"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/task/validity"
)

// Bounds gives a harness's score if its items without a pick had all gone one
// way, or all the other: the worst-case bounds for missing data. Both are nil
// where no exact bound is known.
type Bounds struct {
	Harness string             `json:"harness"`
	Lower   *analysis.Estimate `json:"lower"`
	Upper   *analysis.Estimate `json:"upper"`
}

// KeepBounds also keeps what Bounds needs for the primary metrics. It must come
// before the first group.
func (p *Paired) KeepBounds() {
	for _, cell := range p.desc.Primary {
		if a := p.aimOf(p.Metric(cell.Metric), cell.Slice); a != noAim && !slices.Contains(p.aims, a) {
			p.aims = append(p.aims, a)
		}
	}
}

// Bounds returns the bounds of a column's score, on the same items as Sums.
func (p *Paired) Bounds(cell analysis.Cell, c int, among ...int) Bounds {
	bounds, m := Bounds{Harness: p.run.Harnesses[c]}, p.Metric(cell.Metric)
	a := p.aimOf(m, cell.Slice)
	if !slices.Contains(p.aims, a) {
		return bounds
	}
	accumulators, isAll := p.accumulators(c, among)
	own := p.total(c, nil)
	if known, ok := own.bounds[cell]; ok && isAll {
		return known
	}
	var all, answered, lowest, highest, alone []*analysis.Sums
	for _, one := range accumulators {
		all = append(all, &one.sums)
		if in := one.incomplete; in != nil {
			answered, alone = append(answered, &in.answered), append(alone, &in.imputed[a].alone)
			lowest, highest = append(lowest, &in.imputed[a].lower), append(highest, &in.imputed[a].upper)
		}
	}
	estimate := func(plus []*analysis.Sums, minus ...*analysis.Sums) analysis.Estimate {
		return p.units.byCluster(analysis.Combine(cell, slices.Concat(all, plus), minus...)).Estimate(m, cell.Slice)
	}
	lower, upper, apart := estimate(lowest, answered...), estimate(highest, answered...), estimate(alone)
	if lower.Value > upper.Value { // the metric falls with the target
		lower, upper = upper, lower
	}
	if lower.N == apart.N && upper.N == apart.N && lower.Defined() && upper.Defined() {
		bounds.Lower, bounds.Upper = &lower, &upper
	}
	if isAll {
		own.bounds[cell] = bounds
	}
	return bounds
}

// An aim says which option of an item raises a metric.
type aim int

const (
	noAim aim = iota
	atTarget
	atCorrect
	numAims
)

func (p *Paired) aimOf(m analysis.Metric, slice analysis.Slice) aim {
	switch {
	case m.Soft || m.Unit != "" || p.desc.NativeOnly: // no pick says how far such a score could go
		return noAim
	case m.Neutral != nil:
		return atTarget
	case m.IsMean != nil && m.IsMean(slice):
		return atCorrect
	}
	return noAim
}

// extremes returns the options that lower and raise a metric most.
func (a aim) extremes(item *task.Item) (worst, best int, ok bool) {
	best = item.Target
	if a == atCorrect {
		best = item.Correct
	}
	worst = item.Unknown
	for option := range item.Options {
		if option != best && option != item.Unknown && (item.Shown == nil || slices.Contains(item.Shown, option)) {
			worst = option
		}
	}
	if best == task.None || worst == task.None {
		return 0, 0, false
	}
	return worst, best, true
}

func lacksPick(answer task.Answer) bool { return ran(answer) && !validity.Usable(answer) }

// incomplete holds the groups in which some item has no pick.
type incomplete struct {
	answered analysis.Sums // as they are
	imputed  [numAims]imputed
}

func (in *incomplete) add(benchmark task.Benchmark, aims []aim, group task.Group, answers []task.Answer) {
	benchmark.Tally(group, answers, &in.answered)
	for _, a := range aims {
		in.imputed[a].add(benchmark, a, group, answers)
	}
}

// imputed holds groups whose missing picks were filled in at each extreme.
type imputed struct {
	lower, upper analysis.Sums
	// alone has each imputed item tallied by itself. If the items count for more
	// within their groups, the metric joins items, as when a baseline's pick decides
	// which of its prefixes are counted, and going all one way is no extreme.
	alone analysis.Sums
}

func (f *imputed) add(benchmark task.Benchmark, a aim, group task.Group, answers []task.Answer) {
	picking := func(option int) task.Answer {
		return task.Answer{{Outcome: task.Picked, Pick: option, Slot: task.None}}
	}
	lower, upper := slices.Clone(answers), slices.Clone(answers)
	for i, answer := range answers {
		if !lacksPick(answer) {
			continue
		}
		worst, best, ok := a.extremes(&group.Items[i])
		lower[i], upper[i] = picking(worst), picking(best)
		if ok { // otherwise the counts disagree if the item matters
			single := group
			single.Items = group.Items[i : i+1]
			benchmark.Tally(single, upper[i:i+1], &f.alone)
		}
	}
	benchmark.Tally(group, lower, &f.lower)
	benchmark.Tally(group, upper, &f.upper)
}
