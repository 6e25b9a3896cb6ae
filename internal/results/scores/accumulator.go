package scores

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/task/validity"
)

// An accumulator holds the sums and the item counts of some groups.
type accumulator struct {
	sums analysis.Sums
	// incomplete has the groups in which an item has no pick a second time. It is nil
	// if there are none, or if no bounds are kept.
	incomplete *incomplete
	counts     []Counts // by stratum
}

// tally adds the answers to the group that Add was last given.
func (p *Paired) tally(into *accumulator, group task.Group, answers []task.Answer) {
	if p.aims != nil && slices.ContainsFunc(answers, lacksPick) {
		if into.incomplete == nil {
			into.incomplete = &incomplete{}
		}
		into.incomplete.add(p.run.Benchmark, p.aims, group, answers)
	}
	p.run.Benchmark.Tally(group, answers, &into.sums)
	into.counts = append(into.counts, make([]Counts, len(p.strata.slices)-len(into.counts))...)
	for i, answer := range answers {
		into.counts[p.itemStrata[i]].add(answer)
	}
}

// A total is some accumulators added up.
type total struct {
	sums   *analysis.Sums // by cluster
	byUnit *analysis.Sums // the same as sums, unless some cluster has several units
	pooled *analysis.Sums // in one cluster; nil until it is asked for
	strata *strata
	counts map[scopedSlice]Counts
	bounds map[analysis.Cell]Bounds // those that were asked for
}

func (p *Paired) addUp(accumulators []*accumulator) *total {
	t := &total{byUnit: &analysis.Sums{}, strata: p.strata, counts: map[scopedSlice]Counts{}}
	t.bounds = map[analysis.Cell]Bounds{}
	if len(accumulators) == 1 {
		t.byUnit = &accumulators[0].sums
	} else {
		for _, a := range accumulators {
			t.byUnit.Merge(&a.sums)
		}
	}
	t.sums = p.units.byCluster(t.byUnit)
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

func pool(sums *analysis.Sums) *analysis.Sums { return sums.Regroup(func(string) string { return "" }) }

// sampleUnits names the independent units within clusters, which are the groups. A
// cluster's first unit has the cluster's own name.
type sampleUnits struct {
	groups map[string]int // by cluster
	nested bool           // some cluster has several
}

const (
	// maxUnits bounds a cluster's units, and so memory. Further groups join one at random.
	maxUnits = 256
	unitMark = "\x00\x00"
)

func (u *sampleUnits) of(group task.Group) string {
	number := u.groups[group.Cluster]
	u.groups[group.Cluster]++
	if number >= maxUnits {
		hash := sha256.Sum256([]byte(group.Key))
		number = int(binary.BigEndian.Uint32(hash[:]) % maxUnits)
	}
	if number == 0 {
		return group.Cluster
	}
	u.nested = true
	return group.Cluster + unitMark + strconv.Itoa(number)
}

func clusterOf(unit string) string {
	cluster, _, _ := strings.Cut(unit, unitMark)
	return cluster
}

func (u *sampleUnits) byCluster(byUnit *analysis.Sums) *analysis.Sums {
	if !u.nested {
		return byUnit
	}
	return byUnit.Regroup(clusterOf)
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
