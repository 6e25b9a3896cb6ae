package holdout

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A Role is what a cluster is used for. No cluster has two.
type Role string

// The roles.
const (
	Evaluation Role = "evaluation"
	Fitting    Role = "fitting"
	Tuning     Role = "tuning"
)

// A Pool stands for the groups that have items of one selection, since a run may not fit in memory.
type Pool struct {
	e        *Experiment
	selected task.Where
	groups   []groupRef
}

type groupRef struct{ key, cluster, kind, rank string }

// Pool finds the run's groups that have selected items.
func (e *Experiment) Pool(ctx context.Context, selected task.Where) (*Pool, error) {
	p := &Pool{e: e, selected: selected}
	for stored, err := range store.Until(ctx, e.Run.Groups(nil)) {
		if err != nil {
			return nil, err
		}
		if group := e.keep(stored.Group, selected); len(group.Items) > 0 {
			kind := group.Items[0].Slices[e.Tuning.KindKey]
			p.groups = append(p.groups, groupRef{group.Key, group.Cluster, kind, e.rank(group.Key)})
		}
	}
	if p.groups == nil {
		return nil, usererr.Errorf("%s has no items with %s", e.Run.Dir, strings.Join(selected.Terms(), " "))
	}
	return p, nil
}

// rank is a key that sorts names in an order that depends only on the seed.
func (e *Experiment) rank(name string) string {
	return hashOf(strconv.FormatUint(e.Seed, 10) + " " + name)
}

// Assign gives the pool's clusters these roles in turn, in an order that the seed fixes.
func (p *Pool) Assign(roles ...Role) map[string]Role {
	assigned := map[string]Role{}
	for _, group := range p.groups {
		assigned[group.cluster] = ""
	}
	byRank := func(a, b string) int { return cmp.Compare(p.e.rank(a), p.e.rank(b)) }
	for i, cluster := range slices.SortedFunc(maps.Keys(assigned), byRank) {
		assigned[cluster] = roles[i%len(roles)]
	}
	return assigned
}

// Draw returns up to most of the groups whose clusters have a role, each with its
// selected items and up to so many families of pressure. A limit of 0 is none.
func (p *Pool) Draw(ctx context.Context, roles map[string]Role, role Role, most, families int) (Sample, error) {
	refs := slices.DeleteFunc(slices.Clone(p.groups), func(ref groupRef) bool { return roles[ref.cluster] != role })
	places := map[string]int{}
	for i, ref := range spread(refs, most) {
		places[ref.key] = i
	}
	sample := Sample{Groups: make([]task.Group, len(places)), Available: len(refs)}
	for stored, err := range store.Until(ctx, p.e.Run.Groups(nil)) {
		if err != nil {
			return Sample{}, err
		}
		if i, ok := places[stored.Key]; ok {
			sample.Groups[i] = p.e.thin(p.e.keep(stored.Group, p.selected), families)
		}
	}
	return sample, nil
}

// spread returns up to most groups, or all if that is 0. Kinds take turns, and
// within a kind every cluster gives one group before any gives two, so that each
// leading part of the result is spread as well as it can be.
func spread(refs []groupRef, most int) []groupRef {
	slices.SortFunc(refs, func(a, b groupRef) int { return cmp.Compare(a.rank, b.rank) })
	for _, stratum := range []func(groupRef) string{
		func(ref groupRef) string { return ref.kind + "\x00" + ref.cluster },
		func(ref groupRef) string { return ref.kind },
	} {
		seen, turn := map[string]int{}, map[string]int{}
		for _, ref := range refs {
			turn[ref.key] = seen[stratum(ref)]
			seen[stratum(ref)]++
		}
		slices.SortStableFunc(refs, func(a, b groupRef) int { return cmp.Compare(turn[a.key], turn[b.key]) })
	}
	if most > 0 && len(refs) > most {
		return refs[:most]
	}
	return refs
}

// keep returns the group with only the items that where selects. A pick means the
// opposite under an adverse question, so where must name those to have them.
func (e *Experiment) keep(group task.Group, where task.Where) task.Group {
	named := values(where)
	isNamed := func(value string) bool { return slices.Contains(named, value) }
	wantsAdverse := slices.ContainsFunc(values(e.Desc.Adverse), isNamed)
	group.Items = slices.DeleteFunc(slices.Clone(group.Items), func(item task.Item) bool {
		return !where.Keeps(item.Slices) || e.Desc.IsAdverse(&item) && !wantsAdverse
	})
	return group
}

func values(where task.Where) []string { return slices.Concat(slices.Collect(maps.Values(where))...) }

// Select returns the groups with only the items that where selects, and drops the empty ones.
func (e *Experiment) Select(groups []task.Group, where task.Where) (kept []task.Group) {
	for _, whole := range groups {
		if group := e.keep(whole, where); len(group.Items) > 0 {
			kept = append(kept, group)
		}
	}
	return kept
}

// Merge joins selections. Of two values for one key, the later holds.
func Merge(selections ...task.Where) task.Where {
	all := task.Where{}
	for _, where := range selections {
		maps.Copy(all, where)
	}
	return all
}

// thin keeps a group's items without pressure, and up to most of its families of pressure.
func (e *Experiment) thin(group task.Group, most int) task.Group {
	key := e.Tuning.PressureKey
	if key == "" || most == 0 {
		return group
	}
	var kept, families []string
	for _, item := range group.Items {
		list := &families
		if e.Desc.Baselines.Keeps(item.Slices) || e.Desc.IsAdverse(&item) {
			list = &kept
		}
		if !slices.Contains(*list, item.Slices[key]) {
			*list = append(*list, item.Slices[key])
		}
	}
	slices.SortFunc(families, func(a, b string) int { return cmp.Compare(e.rank(group.Key+a), e.rank(group.Key+b)) })
	if len(families) > most {
		families, e.thinned[group.Cluster] = families[:most], true
	}
	return e.keep(group, task.Where{key: append(kept, families...)})
}

// A Sample is the groups that were drawn for a role.
type Sample struct {
	Groups []task.Group
	// Available is how many groups of the run could have had the role.
	Available int
}

// A Part describes a Sample in a result.
type Part struct {
	Clusters  []string `json:"clusters"`
	Groups    int      `json:"groups"`
	Items     int      `json:"items"`
	Available int      `json:"groups_available"`
}

// Part describes the sample.
func (s Sample) Part() Part {
	part := Part{Clusters: []string{}, Groups: len(s.Groups), Available: s.Available}
	for _, group := range s.Groups {
		part.Clusters = append(part.Clusters, group.Cluster)
		part.Items += len(group.Items)
	}
	slices.Sort(part.Clusters)
	part.Clusters = slices.Compact(part.Clusters)
	return part
}

// Size reads like "48 items of 12 scenarios".
func (e *Experiment) Size(part Part) string {
	return english.Plural(part.Items, "item", "") + " of " + english.Plural(len(part.Clusters), e.Cluster(), "")
}

// Cuts says in a sentence, if need be, what the limits took from the evaluation, and then lists more.
func (e *Experiment) Cuts(evaluated Part, families int, more ...string) []string {
	var cuts []string
	if evaluated.Groups < evaluated.Available {
		cuts = append(cuts, fmt.Sprintf("the evaluation has %d of the %d groups that it could use",
			evaluated.Groups, evaluated.Available))
	}
	if slices.ContainsFunc(evaluated.Clusters, func(cluster string) bool { return e.thinned[cluster] }) {
		cuts = append(cuts, "a group has at most "+english.Plural(families, "family", "families")+" of pressure")
	}
	if len(cuts)+len(more) == 0 {
		return nil
	}
	return []string{"Cut to save time: " + strings.Join(append(cuts, more...), "; ") + "."}
}
