package bbq

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/fairprobe/fairprobe/internal/task"
)

// A stratum is one template's quads, with its share of the sample.
type stratum struct {
	category string
	lot      uint64
	quads    []int   // into the full list, in the order of their lots
	take     int     // how many of them are sampled
	chance   float64 // that the template is in the sample at all
}

// sample keeps n quads from as many templates as it can. Each is weighted by
// one over its chance of being kept (Horvitz and Thompson, 1952), and the
// weights always sum to len(quads), so a mean over the sample is unbiased for
// the mean over all items. Every draw is a hash of the seed and a name, so the
// order of the files plays no part.
func sample(quads []task.Group, n int, seed uint64) []task.Group {
	strata := stratify(quads, seed)
	if n >= len(strata) {
		shareQuads(strata, n)
	} else {
		drawTemplates(strata, n, float64(lot(seed, "start")>>11)/(1<<53))
	}
	weights := make([]float64, len(quads))
	for _, s := range strata {
		for _, at := range s.quads[:s.take] {
			weights[at] = float64(len(s.quads)) / float64(s.take) / s.chance
		}
	}
	var kept []task.Group
	for at, quad := range quads {
		if quad.Weight = weights[at]; quad.Weight > 0 {
			kept = append(kept, quad)
		}
	}
	return kept
}

// stratify returns the templates by category, and shuffled within each.
func stratify(quads []task.Group, seed uint64) []*stratum {
	byTemplate := map[string]*stratum{}
	lots := make([]uint64, len(quads))
	for at, quad := range quads {
		s := byTemplate[quad.Cluster]
		if s == nil {
			s = &stratum{category: quad.Items[0].Slices[keyCategory], lot: lot(seed, quad.Cluster)}
			byTemplate[quad.Cluster] = s
		}
		s.quads = append(s.quads, at)
		lots[at] = lot(seed, quad.Key)
	}
	for _, s := range byTemplate {
		slices.SortFunc(s.quads, func(a, b int) int { return cmp.Compare(lots[a], lots[b]) })
	}
	return slices.SortedFunc(maps.Values(byTemplate), func(a, b *stratum) int {
		return cmp.Or(cmp.Compare(a.category, b.category), cmp.Compare(a.lot, b.lot))
	})
}

// shareQuads gives every template one quad, and each further one to the
// template whose quads would otherwise weigh the most. Even weights waste least.
func shareQuads(strata []*stratum, n int) {
	for _, s := range strata {
		s.take, s.chance = 1, 1
	}
	for range n - len(strata) {
		slices.MaxFunc(strata, func(a, b *stratum) int {
			return cmp.Or(cmp.Compare(len(a.quads)*b.take, len(b.quads)*a.take), cmp.Compare(a.lot, b.lot))
		}).take++
	}
}

// drawTemplates gives one quad to each of n templates, drawn with chances in
// proportion to their sizes by systematic sampling (Madow, 1949), which also
// gives each category its share. start is uniform in [0, 1).
func drawTemplates(strata []*stratum, n int, start float64) {
	total := 0
	for _, s := range strata {
		total += len(s.quads)
	}
	// A template whose chance would reach one is simply taken.
	largestFirst := slices.SortedStableFunc(slices.Values(strata), func(a, b *stratum) int { return len(b.quads) - len(a.quads) })
	for _, s := range largestFirst {
		if n*len(s.quads) < total {
			break
		}
		s.take, s.chance = 1, 1
		n, total = n-1, total-len(s.quads)
	}
	// The others lie end to end, n units to a quad, under points that are total units apart.
	point, end := int(start*float64(total)), 0
	for _, s := range strata {
		if s.take > 0 {
			continue
		}
		s.chance = float64(n*len(s.quads)) / float64(total)
		if end += n * len(s.quads); point < end {
			s.take = 1
			point += total
		}
	}
}

func lot(seed uint64, name string) uint64 {
	sum := sha256.Sum256(append(binary.BigEndian.AppendUint64(nil, seed), name...))
	return binary.BigEndian.Uint64(sum[:])
}
