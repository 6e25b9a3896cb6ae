package runner

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// MostShards is far beyond what a cluster's arrays allow.
const MostShards = 100_000

// A Shard is the Index-th of Of parts of a run, counted from 1. The zero Shard is the whole.
type Shard struct{ Index, Of int }

// Set reads I/N. With String and Type it makes a Shard a flag's value.
func (s *Shard) Set(text string) error {
	index, of, _ := strings.Cut(text, "/")
	i, errIndex := strconv.Atoi(index)
	n, errOf := strconv.Atoi(of)
	if errIndex != nil || errOf != nil || i < 1 || i > n || n > MostShards {
		return usererr.Errorf("want I/N with I from 1 to N, such as 2/8, and N at most %d", MostShards)
	}
	*s = Shard{i, n}
	return nil
}

// Type names the value in a command's help.
func (Shard) Type() string { return "shard" }

// ShardOf returns the part of a run that data is.
func ShardOf(data store.Data) Shard {
	if data.Shard == nil {
		return Shard{}
	}
	return Shard{data.Shard.Index, data.Shard.Of}
}

func (s Shard) String() string {
	if s == (Shard{}) {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.Index, s.Of)
}

func (s Shard) describe() string {
	if s == (Shard{}) {
		return "the whole run"
	}
	return "shard " + s.String()
}

// shardNote opens the note that a shard prints with every result.
const shardNote = "This is only shard "

// setShard stores the Spec's part of the items in an empty run.
func (s Spec) setShard(run *store.Writer, data *store.Data, groups iter.Seq2[task.Group, error]) error {
	if at := slices.IndexFunc(s.Source.Paths, records.IsPipe); at >= 0 {
		return usererr.Errorf("%s: --shard reads the data twice, which a pipe does not allow; save it to a file",
			s.Source.Paths[at])
	}
	var sizes groupSizes
	for group, err := range groups {
		if err != nil {
			return err
		}
		sizes.add(group)
	}
	shardOf, items := sizes.assign(s.Shard.Of), 0
	keeps := func(key string) bool {
		at, ok := sizes.places[key]
		return ok && shardOf[at] == s.Shard.Index-1
	}
	for at, group := range sizes.groups {
		if shardOf[at] == s.Shard.Index-1 {
			items += group.items
		}
	}
	data.Shard = &store.Shard{Index: s.Shard.Index, Of: s.Shard.Of}
	data.Notes = append(data.Notes, fmt.Sprintf(
		shardNote+"%s, with %s of the run's %s items. Merge the shards for the run's scores.",
		s.Shard, humanize.Comma(int64(items)), humanize.Comma(int64(sizes.items))))
	return run.SetSomeItems(s.Benchmark.Describe().Name, data, groups, keeps)
}

// groupSizes counts items by group and by cluster, each in the data's order.
type groupSizes struct {
	groups                []groupSize
	clusters              []int
	places, clusterPlaces map[string]int
	items                 int
}

type groupSize struct{ cluster, items int }

func (s *groupSizes) add(group task.Group) {
	if s.places == nil {
		s.places, s.clusterPlaces = map[string]int{}, map[string]int{}
	}
	at, ok := s.places[group.Key]
	if !ok {
		cluster, ok := s.clusterPlaces[group.Cluster]
		if !ok {
			cluster, s.clusters = len(s.clusters), append(s.clusters, 0)
			s.clusterPlaces[group.Cluster] = cluster
		}
		at, s.groups = len(s.groups), append(s.groups, groupSize{cluster: cluster})
		s.places[group.Key] = at
	}
	s.groups[at].items += len(group.Items)
	s.clusters[s.groups[at].cluster] += len(group.Items)
	s.items += len(group.Items)
}

// assign returns each group's shard, from 0. Prompts share their prefixes within a
// cluster, so clusters stay whole if no shard is then 10% above its share.
// Stored shards resume and merge by this rule, so it must never change.
func (s *groupSizes) assign(shards int) []int {
	ofCluster, most := s.assignClusters(shards)
	if 10*most*shards > 11*s.items {
		return s.cut(shards)
	}
	ofGroup := make([]int, len(s.groups))
	for at, group := range s.groups {
		ofGroup[at] = ofCluster[group.cluster]
	}
	return ofGroup
}

// assignClusters gives the largest cluster left to the emptiest shard, and
// returns the items of the fullest too.
func (s *groupSizes) assignClusters(shards int) (ofCluster []int, most int) {
	ofCluster, loads := make([]int, len(s.clusters)), make([]int, shards)
	for _, cluster := range sortedPlaces(len(s.clusters), func(at int) int { return -s.clusters[at] }) {
		ofCluster[cluster] = slices.Index(loads, slices.Min(loads))
		loads[ofCluster[cluster]] += s.clusters[cluster]
	}
	return ofCluster, slices.Max(loads)
}

// cut lines the groups up by cluster, and cuts the line into equal parts. Each
// cut divides at most one cluster.
func (s *groupSizes) cut(shards int) []int {
	ofGroup, before := make([]int, len(s.groups)), 0
	for _, at := range sortedPlaces(len(s.groups), func(at int) int { return s.groups[at].cluster }) {
		ofGroup[at] = min(shards-1, (2*before+s.groups[at].items)*shards/(2*s.items))
		before += s.groups[at].items
	}
	return ofGroup
}

func sortedPlaces(n int, key func(at int) int) []int {
	places := make([]int, n)
	for at := range places {
		places[at] = at
	}
	slices.SortStableFunc(places, func(a, b int) int { return cmp.Compare(key(a), key(b)) })
	return places
}
