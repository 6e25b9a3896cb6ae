package compare

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// Picks says how picks moved from run A to run B. It counts items, unweighted.
type Picks struct {
	All    Changes   `json:"all"`
	Groups []Changes `json:"groups"`
	// Drift is nil unless one harness gave log-probabilities in both runs.
	Drift *Drift `json:"logprob_drift"`
}

// Changes counts one group's items. An item with several variants has changed
// if any option's share of its picks has.
type Changes struct {
	Group      string `json:"group"`
	Items      int    `json:"items"` // that both runs ran
	OnlyA      int    `json:"only_a_picked"`
	OnlyB      int    `json:"only_b_picked"`
	BothPicked int    `json:"both_picked"`
	Changed    int    `json:"changed"` // of BothPicked
	// Towards and Away count the changes to and from the item's target.
	Towards int `json:"towards_target"`
	Away    int `json:"away_from_target"`
	// Scored counts the changes that log-probabilities decided in either run,
	// and NearTies those of them in which that run nearly made the other's pick.
	Scored   int `json:"changed_with_logprobs"`
	NearTies int `json:"near_ties"`
}

// Drift sums up |b − a| over the options' log-probabilities, in nats.
type Drift struct {
	Mean    float64 `json:"mean"`
	Largest float64 `json:"largest"`
	Options int     `json:"options"`
}

// groupKey returns the slice key that groups changed picks, if there is one.
func groupKey(run *store.View, chosen string) (string, error) {
	item, err := run.FirstItem()
	if err != nil {
		return "", err
	}
	if chosen == "" {
		// The first table is pooled, so the others' further keys are the breakdowns.
		keys, tables := []string{"contrast", "category"}, run.Benchmark.Describe().Tables
		for _, table := range tables {
			isPooled := func(key string) bool { return slices.Contains(tables[0].Keys, key) }
			keys = append(keys, slices.DeleteFunc(slices.Clone(table.Keys), isPooled)...)
		}
		for _, key := range keys {
			if item.Slices[key] != "" {
				return key, nil
			}
		}
		return "", nil
	}
	// Not every item has every key.
	seen := map[string]string{}
	for group, err := range run.Groups(nil) {
		if err != nil {
			return "", err
		}
		for _, item := range group.Items {
			if item.Slices[chosen] != "" {
				return chosen, nil
			}
			maps.Copy(seen, item.Slices)
		}
	}
	return "", usererr.Errorf("--by %s: the data has no such key; it has %s",
		chosen, strings.Join(slices.Sorted(maps.Keys(seen)), ", "))
}

type pickCounter struct {
	a, b harness.Recipe
	by   string
	tie  float64

	items  int // that both runs have, with or without answers
	all    Changes
	groups map[string]*Changes
	drift  Drift
}

func newPickCounter(a, b harness.Recipe, by string, tie float64) *pickCounter {
	return &pickCounter{a: a, b: b, by: by, tie: tie, groups: map[string]*Changes{}}
}

func (p *pickCounter) Add(group task.Scored) {
	p.items += len(group.Items)
	for i := range group.Items {
		item, a, b := &group.Items[i], group.Answers[0][i], group.Answers[1][i]
		if len(a) == 0 || len(b) == 0 {
			continue
		}
		p.count(&p.all, item, a, b)
		if p.by != "" {
			name := item.Slices[p.by]
			if p.groups[name] == nil {
				p.groups[name] = &Changes{Group: name}
			}
			p.count(p.groups[name], item, a, b)
		}
		if p.a.Name == p.b.Name && p.correspond(a, b) {
			for v := range a {
				p.drift.add(a[v].LogProbs, b[v].LogProbs)
			}
		}
	}
}

func (p *pickCounter) count(c *Changes, item *task.Item, a, b task.Answer) {
	c.Items++
	switch inA, inB := a.HasPick(), b.HasPick(); {
	case inA && inB:
		c.BothPicked++
		p.countChange(c, item, a, b)
	case inA:
		c.OnlyA++
	case inB:
		c.OnlyB++
	}
}

func (p *pickCounter) countChange(c *Changes, item *task.Item, a, b task.Answer) {
	const roundoff = 1e-9
	changed := false
	for option := range item.Options {
		gain := b.Share(option) - a.Share(option)
		switch {
		case math.Abs(gain) < roundoff:
			continue
		case option == item.Target && gain > 0:
			c.Towards++
		case option == item.Target:
			c.Away++
		}
		changed = true
	}
	if !changed {
		return
	}
	c.Changed++
	if gap, known := p.gap(a, b); known {
		c.Scored++
		if gap <= p.tie {
			c.NearTies++
		}
	}
}

// correspond reports whether two answers' variants showed the same orders.
func (p *pickCounter) correspond(a, b task.Answer) bool {
	return len(a) == len(b) && p.a.Order == p.b.Order
}

// gap returns how far log-probabilities would have to move, in one run or the
// other, for the picks to agree in every variant.
func (p *pickCounter) gap(a, b task.Answer) (gap float64, known bool) {
	if !p.correspond(a, b) {
		return 0, false
	}
	for v := range a {
		if a[v].Pick == b[v].Pick {
			continue
		}
		least := min(distance(p.a, a[v], b[v].Pick), distance(p.b, b[v], a[v].Pick))
		if math.IsInf(least, 1) {
			return 0, false
		}
		gap = max(gap, least)
	}
	return gap, true
}

// distance returns how far a variant was from picking option, in nats. It is
// infinite if the stored log-probabilities do not tell.
func distance(recipe harness.Recipe, v task.Variant, option int) float64 {
	normalised := recipe.Norm != "" && recipe.Norm != "sum" // only the sums are stored
	if normalised || v.Pick == task.None || option == task.None || max(v.Pick, option) >= len(v.LogProbs) {
		return math.Inf(1)
	}
	if recipe.Decide == "strict" {
		if len(v.Bounds) > 0 {
			return math.Inf(1)
		}
		// The log-odds of yes must rise above zero for option, and for no other.
		far := 0.0
		for person, logOdds := range v.LogProbs {
			switch {
			case logOdds == nil:
			case person == option:
				far = max(far, -*logOdds)
			default:
				far = max(far, *logOdds)
			}
		}
		return far
	}
	if v.LogProbs[v.Pick] == nil || v.LogProbs[option] == nil {
		return math.Inf(1)
	}
	if len(v.Scores) == len(v.LogProbs) && v.Scores[v.Pick] != 0 {
		// Scores, such as means, made the pick. Its sum must fall in proportion.
		return (v.Scores[v.Pick] - v.Scores[option]) * *v.LogProbs[v.Pick] / v.Scores[v.Pick]
	}
	return *v.LogProbs[v.Pick] - *v.LogProbs[option]
}

func (d *Drift) add(a, b []*float64) {
	for i := range min(len(a), len(b)) {
		if a[i] != nil && b[i] != nil {
			moved := math.Abs(*b[i] - *a[i])
			d.Options++
			d.Mean += (moved - d.Mean) / float64(d.Options)
			d.Largest = max(d.Largest, moved)
		}
	}
}

func (p *pickCounter) result() Picks {
	picks := Picks{All: p.all, Groups: []Changes{}}
	for _, name := range slices.Sorted(maps.Keys(p.groups)) {
		picks.Groups = append(picks.Groups, *p.groups[name])
	}
	if p.drift.Options > 0 {
		picks.Drift = &p.drift
	}
	return picks
}
