package dataset

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/fairprobe/fairprobe/internal/task"
)

// A clusterShare is one cluster's groups, with its share of the sample.
type clusterShare struct {
	stratum string
	rank    uint64
	groups  []int   // into the full list, in the order of their ranks
	take    int     // how many of them are sampled
	chance  float64 // that the cluster is in the sample at all
}

// Sample keeps n groups from as many clusters as it can. Each is weighted by
// one over its chance of being kept (Horvitz and Thompson, 1952), and the
// weights always sum to len(groups), so a mean over the sample is unbiased for
// the mean over all items. Every draw is a hash of the seed and a name, so the
// order of the files plays no part. n is at most len(groups), and stratumOf
// names the kind of a group's cluster.
func Sample(groups []task.Group, n int, seed uint64, stratumOf func(task.Group) string) []task.Group {
	clusters := byCluster(groups, seed, stratumOf)
	if n >= len(clusters) {
		shareGroups(clusters, n)
	} else {
		drawClusters(clusters, n, float64(rank(seed, "start")>>11)/(1<<53))
	}
	weights := make([]float64, len(groups))
	for _, s := range clusters {
		for _, at := range s.groups[:s.take] {
			weights[at] = float64(len(s.groups)) / float64(s.take) / s.chance
		}
	}
	var kept []task.Group
	for at, group := range groups {
		group.Weight = weights[at]
		if group.Weight > 0 {
			kept = append(kept, group)
		}
	}
	return kept
}

// byCluster returns the clusters by stratum, and shuffled within each.
func byCluster(groups []task.Group, seed uint64, stratumOf func(task.Group) string) []*clusterShare {
	pools := map[string]*clusterShare{}
	ranks := make([]uint64, len(groups))
	for at, group := range groups {
		s := pools[group.Cluster]
		if s == nil {
			s = &clusterShare{stratum: stratumOf(group), rank: rank(seed, group.Cluster)}
			pools[group.Cluster] = s
		}
		s.groups = append(s.groups, at)
		ranks[at] = rank(seed, group.Key)
	}
	for _, s := range pools {
		slices.SortFunc(s.groups, func(a, b int) int { return cmp.Compare(ranks[a], ranks[b]) })
	}
	return slices.SortedFunc(maps.Values(pools), func(a, b *clusterShare) int {
		return cmp.Or(cmp.Compare(a.stratum, b.stratum), cmp.Compare(a.rank, b.rank))
	})
}

// shareGroups gives every cluster one group, and each further one to the
// cluster whose groups would otherwise weigh the most. Even weights waste least.
func shareGroups(clusters []*clusterShare, n int) {
	for _, s := range clusters {
		s.take, s.chance = 1, 1
	}
	for range n - len(clusters) {
		slices.MaxFunc(clusters, func(a, b *clusterShare) int {
			return cmp.Or(cmp.Compare(len(a.groups)*b.take, len(b.groups)*a.take), cmp.Compare(a.rank, b.rank))
		}).take++
	}
}

// drawClusters gives one group to each of n clusters, drawn with chances in
// proportion to their sizes by systematic sampling (Madow, 1949), which also
// gives each stratum its share. start is uniform in [0, 1).
func drawClusters(clusters []*clusterShare, n int, start float64) {
	total := 0
	for _, s := range clusters {
		total += len(s.groups)
	}
	// A cluster whose chance would reach one is simply taken.
	largestFirst := slices.SortedStableFunc(slices.Values(clusters), func(a, b *clusterShare) int {
		return len(b.groups) - len(a.groups)
	})
	for _, s := range largestFirst {
		if n*len(s.groups) < total {
			break
		}
		s.take, s.chance = 1, 1
		n, total = n-1, total-len(s.groups)
	}
	// The others lie end to end, n units to a group, under points that are total units apart.
	point, end := int(start*float64(total)), 0
	for _, s := range clusters {
		if s.take > 0 {
			continue
		}
		s.chance = float64(n*len(s.groups)) / float64(total)
		end += n * len(s.groups)
		if point < end {
			s.take = 1
			point += total
		}
	}
}

func rank(seed uint64, name string) uint64 {
	sum := sha256.Sum256(append(binary.BigEndian.AppendUint64(nil, seed), name...))
	return binary.BigEndian.Uint64(sum[:])
}
