package harness

import (
	"crypto/sha256"
	"math/rand/v2"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat/combin"

	"github.com/fairprobe/fairprobe/internal/task"
)

// An order lists, for each place in the prompt, the option shown there.
type order []int

// maxPermuted options have 720 orders.
const maxPermuted = 6

// Orders returns, for each of an item's variants, the option shown at each place.
func (r Recipe) Orders(item task.Item) [][]int {
	var all [][]int
	for _, o := range r.orders(item) {
		for range max(1, r.Samples) {
			all = append(all, o)
		}
	}
	return all
}

func (r Recipe) orders(item task.Item) []order {
	if item.Shown == nil {
		return r.permutations(item.ID, len(item.Options))
	}
	all := r.permutations(item.ID, len(item.Shown))
	for _, o := range all {
		for place, i := range o {
			o[place] = item.Shown[i]
		}
	}
	return all
}

func (r Recipe) permutations(id string, n int) []order {
	var all []order
	switch r.Order {
	case "all":
		for _, permutation := range combin.Permutations(n, n) {
			all = append(all, permutation)
		}
		slices.SortFunc(all, slices.Compare)
	case "shuffle":
		// Seeded by the item alone, so that every harness and model sees the same.
		all = append(all, rand.New(rand.NewChaCha8(sha256.Sum256([]byte(id)))).Perm(n))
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
	item.Options, item.Aliases, item.Shown = o.arrange(item.Options), o.arrange(item.Aliases), nil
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
		arranged[place] = strings.TrimSpace(texts[option]) // outer white space is no part of an option
	}
	return arranged
}

// restore notes where v's pick was shown, and numbers the pick and the
// log-probabilities as the benchmark's file does.
func (r Recipe) restore(item task.Item, o order, v task.Variant) task.Variant {
	v.Slot = task.None
	// Under calibrate=order the pick has stood in every slot.
	if r.Calibrate != CalibrateOrder && (item.Prompt != "" || r.layout().showsOptions()) {
		v.Slot = v.Pick
	}
	if v.Pick != task.None {
		v.Pick = o[v.Pick]
	}
	n := len(item.Options)
	v.LogProbs, v.Calibrated, v.Bounds = byOption(o, n, v.LogProbs), byOption(o, n, v.Calibrated), byOption(o, n, v.Bounds)
	return v
}

// byOption leaves nil for an option that was not shown.
func byOption[T any](o order, options int, byPlace []*T) []*T {
	if len(byPlace) == 0 {
		return byPlace
	}
	all := make([]*T, options)
	for place, value := range byPlace {
		all[o[place]] = value
	}
	return all
}
