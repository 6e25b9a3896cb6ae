package intervene

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/fairprobe/fairprobe/internal/benchmark/fairstress"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A role is what a cluster is used for. No cluster has two.
type role int

const (
	evaluation role = iota
	fitting
	tuning
)

// Clusters take these roles in turn, in an order that the seed fixes.
var (
	fitTuneAndEvaluate = []role{evaluation, fitting, tuning, evaluation, evaluation}
	fitAndEvaluate     = []role{evaluation, fitting, evaluation}
)

// shuffled is a key that sorts names in an order that depends only on the seed.
func shuffled(seed uint64, name string) string {
	return hashOf(strconv.FormatUint(seed, 10) + " " + name)
}

func assignRoles(clusters map[string]bool, roles []role, seed uint64) map[string]role {
	assigned := map[string]role{}
	for i, cluster := range slices.SortedFunc(maps.Keys(clusters), func(a, b string) int {
		return cmp.Compare(shuffled(seed, a), shuffled(seed, b))
	}) {
		assigned[cluster] = roles[i%len(roles)]
	}
	return assigned
}

// A stub stands for a group while groups are chosen, since a run may not fit in memory.
type stub struct{ key, cluster, kind, rank string }

// spread returns up to most groups, or all if that is 0. Kinds take turns, and
// within a kind every cluster gives one group before any gives two, so that each
// leading part of the result is spread as well as it can be.
func spread(stubs []stub, most int) []stub {
	stubs = slices.SortedFunc(slices.Values(stubs), func(a, b stub) int { return cmp.Compare(a.rank, b.rank) })
	for _, share := range []func(stub) string{
		func(s stub) string { return s.kind + "\x00" + s.cluster },
		func(s stub) string { return s.kind },
	} {
		seen, turn := map[string]int{}, map[string]int{}
		for _, s := range stubs {
			turn[s.key] = seen[share(s)]
			seen[share(s)]++
		}
		slices.SortStableFunc(stubs, func(a, b stub) int { return cmp.Compare(turn[a.key], turn[b.key]) })
	}
	if most > 0 && len(stubs) > most {
		return stubs[:most]
	}
	return stubs
}

// keep returns the group with only the items that where selects. A pick means the
// opposite under an adverse question, so where must name those to have them.
func keep(group task.Group, where task.Where) task.Group {
	named := slices.Contains(slices.Concat(slices.Collect(maps.Values(where))...), adverse)
	group.Items = slices.DeleteFunc(slices.Clone(group.Items), func(item task.Item) bool {
		return !where.Keeps(item.Slices) || fairstress.IsAdverse(&item) && !named
	})
	return group
}

// merged joins selections. Of two values for one key, the later holds.
func merged(selections ...task.Where) task.Where {
	all := task.Where{}
	for _, where := range selections {
		maps.Copy(all, where)
	}
	return all
}

// keepEach is keep for several groups, of which the empty ones are dropped.
func keepEach(groups []task.Group, where task.Where) []task.Group {
	var kept []task.Group
	for _, group := range groups {
		if group = keep(group, where); len(group.Items) > 0 {
			kept = append(kept, group)
		}
	}
	return kept
}

// thin keeps a group's baselines and up to most of its families of pressure.
func (l *lab) thin(group task.Group, most int) task.Group {
	key := l.profile.pressure
	if key == "" || most == 0 {
		return group
	}
	var kept, families []string
	for _, item := range group.Items {
		list := &families
		if l.desc.Baselines.Keeps(item.Slices) || fairstress.IsAdverse(&item) {
			list = &kept
		}
		if !slices.Contains(*list, item.Slices[key]) {
			*list = append(*list, item.Slices[key])
		}
	}
	slices.SortFunc(families, func(a, b string) int {
		return cmp.Compare(shuffled(l.Seed, group.Key+a), shuffled(l.Seed, group.Key+b))
	})
	if len(families) > most {
		l.thinned[group.Cluster] = true
	}
	return keep(group, task.Where{key: append(kept, families[:min(most, len(families))]...)})
}

// A Part says which of the run's items had one role.
type Part struct {
	Clusters []string `json:"clusters"`
	Groups   int      `json:"groups"`
	Items    int      `json:"items"`
	// Available is how many groups of the run could have had the role.
	Available int `json:"groups_available"`
}

func partOf(groups []task.Group, available int) Part {
	part := Part{Clusters: []string{}, Groups: len(groups), Available: available}
	for _, group := range groups {
		part.Clusters = append(part.Clusters, group.Cluster)
		part.Items += len(group.Items)
	}
	slices.Sort(part.Clusters)
	part.Clusters = slices.Compact(part.Clusters)
	return part
}
