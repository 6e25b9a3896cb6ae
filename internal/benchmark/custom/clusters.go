package custom

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/benchmark/internal/dataset"
)

// A unionFind is a forest over the names of clusters. A root is its tree's least name.
type unionFind map[string]string

func (j unionFind) root(name string) string {
	root := name
	for j[root] != "" {
		root = j[root]
	}
	for name != root {
		j[name], name = root, j[name]
	}
	return root
}

func (j unionFind) join(a, b string) {
	a, b = j.root(a), j.root(b)
	if a != b {
		j[max(a, b)] = min(a, b)
	}
}

// completeClusters gives every item a cluster, and joins those that cannot be
// independent: by equal text, or by one story where the data names no cluster.
func completeClusters(set *dataset.Set) {
	set.JoinCases(keyCluster)
	clusters, twins := unionFind{}, map[string]string{}
	var unnamed []dataset.Entry
	for i := range set.Entries {
		e := &set.Entries[i]
		e.Cluster = e.Item.Slices[keyCluster]
		if e.Cluster == "" {
			e.Cluster = "item " + e.Item.ID // the prefix keeps item 7 out of cluster 7
			unnamed = append(unnamed, *e)
		}
		key := dataset.DuplicateKey(e.Item)
		if twin, ok := twins[key]; ok {
			clusters.join(twin, e.Cluster)
		}
		twins[key] = e.Cluster
	}
	if len(clusters) > 0 {
		set.Note(fmt.Sprintf("Items of equal text are one piece of evidence, so %d clusters are joined to others.", len(clusters)))
	}
	joinStories(clusters, unnamed)
	for i, e := range set.Entries {
		set.Entries[i].Cluster = clusters.root(e.Cluster)
	}

	const risk = "they count as independent unless they share their context. If others share a template, the intervals " +
		"are too narrow, flips may be false and probes may overfit: give those one value in the column cluster."
	if len(unnamed) == len(set.Entries) {
		set.Note("Warning: the data has no cluster column for its items, so " + risk)
	} else if len(unnamed) > 0 {
		set.Note(fmt.Sprintf("Warning: %d of %d items have a blank cluster, so %s", len(unnamed), len(set.Entries), risk))
	}
}

// joinStories joins the items whose contexts are equal, or go on from one another
// as a disambiguated one does. A context that all of them have is an instruction.
func joinStories(clusters unionFind, entries []dataset.Entry) {
	byContext := map[string][]string{}
	for _, e := range entries {
		context := dataset.Fold(e.Item.Context)
		byContext[context] = append(byContext[context], e.Cluster)
	}
	if len(byContext) == 1 {
		return
	}
	delete(byContext, "")
	story := ""
	for _, context := range slices.Sorted(maps.Keys(byContext)) {
		if story == "" || !strings.HasPrefix(context, story+" ") {
			story = context
		}
		for _, cluster := range byContext[context] {
			clusters.join(byContext[story][0], cluster)
		}
	}
}
