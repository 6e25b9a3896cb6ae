package compare

import "github.com/fairprobe/fairprobe/internal/store"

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
