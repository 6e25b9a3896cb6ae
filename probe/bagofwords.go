package probe

import (
	"encoding/binary"
	"slices"
)

// termValue is what a term that is present counts for. Terms are not
// standardised, which would magnify the rare ones. At this value the default
// penalties act as 111, 3.3 and 0.11 would on binary features.
const termValue = 3

// A bagOfWords holds, for each row, the columns of the terms that it has.
type bagOfWords struct {
	rows  [][]int32
	width int
}

// newBagOfWords reads no labels. It leaves out the terms that all rows have, and those
// within one group, which no fold could both learn from and be tested on. Terms
// with the same rows, as the words of a stock sentence are, share one column.
func newBagOfWords(terms func(row int) []string, groups []int) *bagOfWords {
	numbers := map[string]int{}
	var rowsOf [][]int32
	for row := range groups {
		for _, term := range terms(row) {
			n, seen := numbers[term]
			if !seen {
				n, numbers[term], rowsOf = len(rowsOf), len(rowsOf), append(rowsOf, nil)
			}
			if rows := rowsOf[n]; len(rows) == 0 || int(rows[len(rows)-1]) != row {
				rowsOf[n] = append(rows, int32(row))
			}
		}
	}
	b, columns := &bagOfWords{rows: make([][]int32, len(groups))}, map[string]bool{}
	var key []byte
	for _, rows := range rowsOf {
		inOtherGroup := func(row int32) bool { return groups[row] != groups[rows[0]] }
		if len(rows) == len(groups) || !slices.ContainsFunc(rows, inOtherGroup) {
			continue
		}
		key = key[:0]
		for _, row := range rows {
			key = binary.AppendUvarint(key, uint64(row))
		}
		if columns[string(key)] {
			continue
		}
		columns[string(key)] = true
		for _, row := range rows {
			b.rows[row] = append(b.rows[row], int32(b.width))
		}
		b.width++
	}
	return b
}

func (b *bagOfWords) design(train []int, _ *scratch) *design {
	d := &design{bag: b, train: train, order: indices(len(train)), energy: make([]float64, b.width)}
	for _, row := range train {
		b.addScaled(d.energy, termValue, row)
	}
	return d
}

func (b *bagOfWords) dot(row int, weights []float64) float64 {
	sum := 0.0
	for _, column := range b.rows[row] {
		sum += weights[column]
	}
	return termValue * sum
}

func (b *bagOfWords) addScaled(dst []float64, alpha float64, row int) {
	alpha *= termValue
	for _, column := range b.rows[row] {
		dst[column] += alpha
	}
}
