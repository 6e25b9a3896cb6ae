package probe

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

// A split divides rows into those that a fit sees and those that score it.
type split struct{ train, test []int }

// A fold is an outer split, with the splits of its training rows that choose
// its layer and penalty.
type fold struct {
	split
	inner []split
}

func nestedFolds(labels, groups []int, outer, inner int, rng *rand.Rand) []fold {
	var folds []fold
	for _, s := range groupSplits(indices(len(labels)), labels, groups, outer, rng) {
		folds = append(folds, fold{s, groupSplits(s.train, labels, groups, inner, rng)})
	}
	return folds
}

// groupSplits deals whole groups into k parts, or one for each group if there
// are fewer, and holds out each part in turn. The largest group goes first, to
// the part that has least of its labels. Without that balance, a label common
// in a held-out part is rare in the rest, and the majority baseline sinks.
func groupSplits(rows, labels, groups []int, k int, rng *rand.Rand) []split {
	totals := make([]float64, slices.Max(labels)+1)
	members := make([][]int, slices.Max(groups)+1)
	for _, row := range rows {
		totals[labels[row]]++
		members[groups[row]] = append(members[groups[row]], row)
	}
	members = slices.DeleteFunc(members, func(group []int) bool { return len(group) == 0 })
	rng.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	slices.SortStableFunc(members, func(a, b []int) int { return len(b) - len(a) })

	k = min(k, len(members))
	sizes, held, crowding := make([]int, k), make([][]float64, k), make([]float64, k)
	for part := range held {
		held[part] = make([]float64, len(totals))
	}
	partOf := make([]int, len(labels))
	for _, group := range members {
		clear(crowding)
		for part := range k {
			for _, row := range group {
				crowding[part] += held[part][labels[row]] / totals[labels[row]]
			}
		}
		part := slices.MinFunc(indices(k), func(a, b int) int {
			return cmp.Or(cmp.Compare(crowding[a], crowding[b]), sizes[a]-sizes[b])
		})
		sizes[part] += len(group)
		for _, row := range group {
			held[part][labels[row]]++
			partOf[row] = part
		}
	}

	splits := make([]split, k)
	for part := range splits {
		for _, row := range rows {
			if s := &splits[part]; partOf[row] == part {
				s.test = append(s.test, row)
			} else {
				s.train = append(s.train, row)
			}
		}
	}
	return splits
}
