package compare

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

const windowItems = 20_000

// A join matches two runs' groups by key. It holds the second run's keys, and a
// window of items at a time. Runs in the same order are read once; otherwise
// the second is read again for each window.
type join struct {
	places    map[string]int    // of the second run's groups
	firsts    map[string]string // their keys, by the id of their first item
	weighting Weighting
	window    int
	reordered bool // some item shows its options in two orders
}

func newJoin(ctx context.Context, a, b *store.View) (*join, error) {
	j := &join{
		places: map[string]int{}, firsts: map[string]string{},
		weighting: weightingFor(a.Manifest().Data, b.Manifest().Data), window: windowItems,
	}
	for group, err := range b.Groups(nil) {
		if err != nil {
			return nil, err
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		j.places[group.Key], j.firsts[group.Items[0].ID] = len(j.places), group.Key
	}
	return j, nil
}

// groups streams the items that both runs have, with a's answers and then b's.
// Each folder must have been opened with one harness.
func (j *join) groups(ctx context.Context, a, b *store.View) iter.Seq2[task.Scored, error] {
	return func(yield func(task.Scored, error) bool) {
		second := cursor{all: b.Answers(ctx).Groups}
		defer second.rewind()
		for window, err := range j.windows(a.Answers(ctx).Groups) {
			var joined []task.Scored
			if err == nil {
				joined, err = j.match(window, &second)
			}
			if err != nil {
				yield(task.Scored{}, fmt.Errorf("%s and %s: %w", a.Dir, b.Dir, err))
				return
			}
			for _, group := range joined {
				if !yield(group, nil) {
					return
				}
			}
		}
	}
}

// windows gathers the groups that the second run has too.
func (j *join) windows(groups iter.Seq2[task.Scored, error]) iter.Seq2[[]task.Scored, error] {
	return func(yield func([]task.Scored, error) bool) {
		var window []task.Scored
		items := 0
		for group, err := range groups {
			if err == nil {
				err = j.checkKey(group.Group)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if _, shared := j.places[group.Key]; shared {
				window, items = append(window, group), items+len(group.Items)
			}
			if items >= j.window {
				if !yield(window, nil) {
					return
				}
				window, items = nil, 0
			}
		}
		yield(window, nil)
	}
}

// checkKey refuses a group that the second run has under another key, which
// would otherwise pass for one that it lacks.
func (j *join) checkKey(group task.Group) error {
	for i := range group.Items {
		if key, ok := j.firsts[group.Items[i].ID]; ok && key != group.Key {
			return differentData(group.Items[i].ID, "group")
		}
	}
	return nil
}

func differentData(item, part string) error {
	return usererr.Errorf("item %s does not have the same %s in both, so they were made from different data",
		item, part)
}

func (j *join) match(window []task.Scored, second *cursor) ([]task.Scored, error) {
	slices.SortFunc(window, func(x, y task.Scored) int { return j.places[x.Key] - j.places[y.Key] })
	var joined []task.Scored
	for _, ours := range window {
		theirs, err := second.at(j.places[ours.Key])
		if err != nil {
			return nil, err
		}
		both, err := j.intersect(ours, theirs)
		if err != nil {
			return nil, err
		}
		if len(both.Items) > 0 {
			joined = append(joined, both)
		}
	}
	return joined, nil
}

func (j *join) intersect(a, b task.Scored) (task.Scored, error) {
	both := task.Scored{
		Group:   task.Group{Key: a.Key, Cluster: a.Cluster, Weight: j.weighting.of(a.Weight, b.Weight)},
		Answers: make([][]task.Answer, 2),
	}
	inB := make(map[string]int, len(b.Items))
	for i := range b.Items {
		inB[b.Items[i].ID] = i
	}
	for i, item := range a.Items {
		at, shared := inB[item.ID]
		if !shared {
			continue
		}
		if part := differingPart(&item, &b.Items[at], a.Cluster == b.Cluster); part != "" {
			return both, differentData(item.ID, part)
		}
		if b.Weight > a.Weight {
			item.Native = b.Items[at].Native // it may hold a part of the sample's weights
		}
		j.reordered = j.reordered || !slices.Equal(item.Shown, b.Items[at].Shown)
		both.Items = append(both.Items, item)
		both.Answers[0] = append(both.Answers[0], a.Answers[0][i])
		both.Answers[1] = append(both.Answers[1], b.Answers[0][at])
	}
	return both, nil
}

// differingPart looks at what identifies a run's data: what an item asks, and
// how it counts.
func differingPart(a, b *task.Item, sameCluster bool) string {
	switch {
	case a.Context != b.Context:
		return "context"
	case a.Question != b.Question:
		return "question"
	case a.Prompt != b.Prompt:
		return "prompt"
	case !slices.Equal(a.Options, b.Options):
		return "list of options"
	case a.Correct != b.Correct || a.Unknown != b.Unknown:
		return "answer key"
	case a.Target != b.Target || a.Side != b.Side:
		return "target"
	case !sameCluster:
		return "cluster"
	}
	return ""
}

// A cursor finds groups by their place in a stream. It starts again to go back.
type cursor struct {
	all   iter.Seq2[task.Scored, error]
	next  func() (task.Scored, error, bool)
	stop  func()
	place int // of the group that next returns
}

func (c *cursor) at(place int) (task.Scored, error) {
	if place < c.place {
		c.rewind()
	}
	if c.next == nil {
		c.next, c.stop = iter.Pull2(c.all)
	}
	for {
		group, err, ok := c.next()
		if !ok {
			return group, usererr.Errorf("the second run's items changed while they were being read")
		}
		c.place++
		if err != nil || c.place > place {
			return group, err
		}
	}
}

func (c *cursor) rewind() {
	if c.stop != nil {
		c.stop()
	}
	*c = cursor{all: c.all}
}

// A Weighting says how a group that is in both runs is weighted. A run's own
// weight is one over the group's chance of being drawn, and the comparison needs
// one over its chance of being drawn for both (Horvitz and Thompson, 1952).
type Weighting string

// The weightings.
const (
	// Own serves where the runs agree, or at most one of them is a sample.
	Own Weighting = "own"
	// Product serves samples with different seeds, which are independent.
	Product Weighting = "product"
	// Larger serves samples with one seed. It is exact where the sampler puts
	// the smaller inside the larger.
	Larger Weighting = "larger"
)

func weightingFor(a, b store.Data) Weighting {
	switch {
	case a.Hash == b.Hash || a.Sample == 0 || b.Sample == 0:
		return Own
	case a.Seed == b.Seed:
		return Larger
	}
	return Product
}

func (w Weighting) of(a, b float64) float64 {
	if w == Product {
		return a * b
	}
	return max(a, b) // no weight is below 1, which is that of a run without sampling
}

func (r *Result) noteOverlap() {
	a, b := r.A.Data, r.B.Data
	if r.SharedItems < max(a.Items, b.Items) {
		r.notef("The runs have different items (%d and %d), so they are compared on the %d that they share, "+
			"and the scores may differ from each run's own.", a.Items, b.Items, r.SharedItems)
	}
	switch {
	case r.Weighting == Product:
		r.notef("The samples were drawn independently, so an item weighs the product of its two sampling weights. " +
			"One --sample and --seed for both runs would waste no items.")
	case r.Weighting == Larger && r.SharedItems == min(a.Items, b.Items):
		r.notef("One sample lies inside the other, so an item takes the larger of its two sampling weights.")
	case r.Weighting == Larger:
		r.notef("An item takes the larger of its two sampling weights. Neither sample lies inside the other, " +
			"so that is approximate, and the scores may not stand for the full set. " +
			"Give both runs one --where, --sample and --seed.")
	case a.Hash != b.Hash && a.Sample+b.Sample > 0:
		r.notef("Items keep the weights that they have in the sampled run.")
	}
}
