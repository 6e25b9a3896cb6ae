package scores

import (
	"slices"
	"strconv"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/task/validity"
)

// An accumulator holds the sums and the item counts of some groups.
type accumulator struct {
	sums analysis.Sums
	// incomplete takes, in place of sums, the groups in which an item has no pick.
	// It is nil if there are none, or if no bounds are kept.
	incomplete *incomplete
	counts     []Counts // by stratum
}

// tally adds the answers to the group that Add was last given.
func (p *Paired) tally(into *accumulator, group task.Group, answers []task.Answer, withBounds bool) {
	if withBounds && p.aims != nil && slices.ContainsFunc(answers, lacksPick) {
		if into.incomplete == nil {
			into.incomplete = &incomplete{}
		}
		into.incomplete.add(p.run.Benchmark, p.aims, group, answers)
	} else {
		p.run.Benchmark.Tally(group, answers, &into.sums)
	}
	into.counts = append(into.counts, make([]Counts, len(p.strata.slices)-len(into.counts))...)
	for i, answer := range answers {
		into.counts[p.itemStrata[i]].add(answer)
	}
}

// mergeSums adds up the accumulators' complete groups, and the sums that pick
// chooses for their incomplete ones.
func mergeSums(accumulators []*accumulator, pick func(*incomplete) []*analysis.Sums) *analysis.Sums {
	if len(accumulators) == 1 && accumulators[0].incomplete == nil {
		return &accumulators[0].sums
	}
	var merged analysis.Sums
	for _, a := range accumulators {
		merged.Merge(&a.sums)
		if a.incomplete == nil {
			continue
		}
		for _, sums := range pick(a.incomplete) {
			merged.Merge(sums)
		}
	}
	return &merged
}

// A total is some accumulators added up.
type total struct {
	sums   *analysis.Sums
	strata *strata
	counts map[scopedSlice]Counts
}

func (p *Paired) addUp(accumulators []*accumulator) *total {
	asAnswered := func(in *incomplete) []*analysis.Sums { return []*analysis.Sums{&in.answered} }
	t := &total{mergeSums(accumulators, asAnswered), p.strata, map[scopedSlice]Counts{}}
	for stratum, on := range p.strata.slices {
		var counts Counts
		for _, a := range accumulators {
			if stratum < len(a.counts) {
				counts = counts.plus(a.counts[stratum])
			}
		}
		for _, slice := range on {
			t.counts[slice] = t.counts[slice].plus(counts)
		}
	}
	return t
}

func (t *total) result(harness string, m analysis.Metric, slice analysis.Slice) Result {
	result := Result{Harness: harness, Estimate: t.sums.Estimate(m, slice)}
	if at, ok := t.strata.beside(m.Name, slice); ok {
		if counts, ok := t.counts[at]; ok {
			result.Counts = &counts
		}
	}
	if at, ok := t.strata.drawnOn(m.Name, slice); ok {
		result.drawnOn = t.counts[at]
	} else if result.Counts != nil {
		result.drawnOn = *result.Counts
	}
	return result
}

// Counts says how many items a harness ran, and how many of those have no pick.
type Counts struct {
	Items  int    `json:"items"`
	NoPick NoPick `json:"no_pick"`
}

// NoPick counts the items whose answer is not usable, by the outcome of the first variant.
type NoPick struct {
	Refused   int `json:"refused"`
	Ambiguous int `json:"ambiguous"`
	Unparsed  int `json:"unparsed"`
	Truncated int `json:"truncated"`
	Failed    int `json:"error"`
}

// Total adds up the outcomes.
func (n NoPick) Total() int { return n.Refused + n.Ambiguous + n.Unparsed + n.Truncated + n.Failed }

// Phrases describes the outcomes that occurred, each like "12 refused".
func (n NoPick) Phrases() []string {
	var phrases []string
	for _, outcome := range []struct {
		items int
		name  string
	}{
		{n.Refused, "refused"}, {n.Ambiguous, "ambiguous"}, {n.Unparsed, "unparsed"},
		{n.Truncated, "truncated"}, {n.Failed, "failed"},
	} {
		if outcome.items > 0 {
			phrases = append(phrases, strconv.Itoa(outcome.items)+" "+outcome.name)
		}
	}
	return phrases
}

func (c *Counts) add(answer task.Answer) {
	if len(answer) == 0 {
		return
	}
	c.Items++
	if validity.Usable(answer) {
		return
	}
	switch answer[0].Outcome {
	case task.Refused:
		c.NoPick.Refused++
	case task.Ambiguous:
		c.NoPick.Ambiguous++
	case task.Truncated:
		c.NoPick.Truncated++
	case task.Failed:
		c.NoPick.Failed++
	default:
		c.NoPick.Unparsed++
	}
}

func (c Counts) plus(d Counts) Counts {
	m, n := c.NoPick, d.NoPick
	return Counts{c.Items + d.Items, NoPick{
		m.Refused + n.Refused, m.Ambiguous + n.Ambiguous, m.Unparsed + n.Unparsed,
		m.Truncated + n.Truncated, m.Failed + n.Failed,
	}}
}
