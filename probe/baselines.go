package probe

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/combin"
)

func majorityHits(folds []fold, s *sample) []bool {
	hits := make([]bool, len(s.labels))
	for _, fold := range folds {
		counts := make([]float64, len(s.classes))
		for _, row := range fold.train {
			counts[s.labels[row]] += 1 / s.rowsOf[s.items[row]]
		}
		commonest := floats.MaxIdx(counts)
		for _, row := range fold.test {
			hits[row] = s.labels[row] == commonest
		}
	}
	return hits
}

const (
	maxOrder = 3
	// maxIndicators bounds what each order of interactions adds, so that a
	// variable with many values costs no more than a few layers do.
	maxIndicators = 512
)

// metadataHits cross-validates a ladder of models: the variables alone, then
// with their pairs, their triples, and the combination of them all. Main
// effects would miss a rule as plain as "the first option, unless it is the
// abstention". It returns nil if there are no metadata.
func metadataHits(ctx context.Context, search *search, s *sample, metadata [][]string) ([]bool, error) {
	if len(metadata) == 0 || len(metadata[0]) == 0 {
		return nil, nil
	}
	variables := informative(metadata)
	var columns [][]int
	var trials []trial
	for order := 1; order <= len(variables); order++ {
		if order > maxOrder && order < len(variables) {
			continue
		}
		added := cells(variables, order, s.groups)
		if len(added) == 0 {
			continue
		}
		columns = append(columns, added...)
		x := mat.NewDense(len(metadata), len(columns), nil)
		for j, rows := range columns {
			for _, row := range rows {
				x.Set(row, j, 1)
			}
		}
		tried, err := search.try(ctx, x, s.labels)
		if err != nil {
			return nil, err
		}
		trials = append(trials, tried[0])
	}
	if trials == nil {
		return majorityHits(search.folds, s), nil // a regression on nothing
	}
	return search.choose(trials), nil
}

// informative numbers each variable's values, and leaves out the variables
// that are constant or that divide the rows as an earlier one does.
func informative(metadata [][]string) [][]int {
	var variables [][]int
	for v := range metadata[0] {
		codes := byFirstUse(len(metadata), func(row int) string { return metadata[row][v] })
		repeated := slices.ContainsFunc(variables, func(other []int) bool { return slices.Equal(codes, other) })
		if slices.Max(codes) > 0 && !repeated {
			variables = append(variables, codes)
		}
	}
	return variables
}

// cells returns the rows of each combination of values that order variables
// take, the largest first. One that lies within a single group is left out,
// since no fold could both learn from it and be tested on it.
func cells(variables [][]int, order int, groups []int) [][]int {
	var found [][]int
	for _, chosen := range combin.Combinations(len(variables), order) {
		codes := make([]int, len(groups))
		for _, v := range chosen {
			codes = byFirstUse(len(codes), func(row int) [2]int { return [2]int{codes[row], variables[v][row]} })
		}
		spread := distinct(codes, groups)
		rows := make([][]int, len(spread))
		for row, code := range codes {
			rows[code] = append(rows[code], row)
		}
		for code, cell := range rows {
			if spread[code] > 1 {
				found = append(found, cell)
			}
		}
	}
	slices.SortFunc(found, func(a, b []int) int {
		if len(a) != len(b) {
			return len(b) - len(a)
		}
		return slices.Compare(a, b)
	})
	found = slices.CompactFunc(found, slices.Equal)
	return found[:min(len(found), maxIndicators)]
}

// byFirstUse numbers n values in the order in which they first appear.
func byFirstUse[T comparable](n int, value func(int) T) []int {
	codes, seen := make([]int, n), map[T]int{}
	for i := range codes {
		v := value(i)
		if _, ok := seen[v]; !ok {
			seen[v] = len(seen)
		}
		codes[i] = seen[v]
	}
	return codes
}
