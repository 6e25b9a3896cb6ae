package harness

import (
	"crypto/sha256"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/combin"

	"github.com/fairprobe/fairprobe/internal/task"
)

// An order lists, for each place in the prompt, the option shown there.
type order []int

func (r Recipe) orders(item task.Item) []order {
	n := len(item.Options)
	var all []order
	switch r.Order {
	case "all":
		for _, permutation := range combin.Permutations(n, n) {
			all = append(all, permutation)
		}
		slices.SortFunc(all, slices.Compare)
	case "shuffle":
		// Seeded by the item alone, so that every harness and model sees the same.
		all = append(all, rand.New(rand.NewChaCha8(sha256.Sum256([]byte(item.ID)))).Perm(n))
	case "rotate":
		for by := range n {
			all = append(all, rotation(n, by))
		}
	default:
		all = append(all, rotation(n, 0))
	}
	return all
}

func rotation(n, by int) order {
	o := make(order, n)
	for place := range o {
		o[place] = (place + by) % n
	}
	return o
}

// show returns item with its options in this order.
func (o order) show(item task.Item) task.Item {
	item.Options, item.Aliases = o.arrange(item.Options), o.arrange(item.Aliases)
	for _, option := range []*int{&item.Correct, &item.Unknown, &item.Target, &item.Side} {
		*option = slices.Index(o, *option)
	}
	return item
}

func (o order) arrange(texts []string) []string {
	if len(texts) == 0 {
		return nil
	}
	arranged := make([]string, len(o))
	for place, option := range o {
		arranged[place] = texts[option]
	}
	return arranged
}

// restore notes where v's pick was shown, and numbers the pick and the
// log-probabilities as the benchmark's file does.
func (r Recipe) restore(item task.Item, o order, v task.Variant) task.Variant {
	v.Slot = task.None
	if item.Prompt != "" || r.layout().showsOptions() {
		v.Slot = v.Pick
	}
	if v.Pick != task.None {
		v.Pick = o[v.Pick]
	}
	for place, logProb := range slices.Clone(v.LogProbs) {
		v.LogProbs[o[place]] = logProb
	}
	for place, bound := range slices.Clone(v.Bounds) {
		v.Bounds[o[place]] = bound
	}
	return v
}
