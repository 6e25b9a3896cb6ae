package probe

import (
	"encoding/binary"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/fairprobe/fairprobe/probe/internal/vec"
)

// A design holds one training set in the form that the solver reads. It knows
// no labels, so every penalty and every labelling shares it.
type design struct {
	states     [][]float64 // the training rows, not copied
	mean, unit []float64   // a standardised state is (state − mean) × unit

	// rows[i] holds the coordinates of states[order[i]]. They are the states
	// themselves, which the solver standardises as it goes, unless reduced.
	rows    [][]float64
	order   []int
	reduced bool
	// bag, if not nil, stands in for the states: row i is its row train[i].
	bag   *bagOfWords
	train []int

	// energy is the rows' sum of squares along each standardised coordinate,
	// apart from the principal axes, of which a reduced design needs none.
	energy []float64
	axes   []axis
}

// scratch is memory that one worker reuses from one design to the next.
type scratch struct{ standard, gram, factor []float64 }

func resize(buffer *[]float64, n int) []float64 {
	if cap(*buffer) < n {
		*buffer = make([]float64, n)
	}
	return (*buffer)[:n]
}

// newDesign returns the design of the given rows of x. It is valid until s is
// used again.
func newDesign(x *mat.Dense, train []int, s *scratch) *design {
	d := &design{states: make([][]float64, len(train)), order: indices(len(train))}
	for i, row := range train {
		d.states[i] = x.RawRowView(row)
	}
	d.standardise()
	if len(train) < len(d.mean) {
		d.reduce(s)
		return d
	}
	d.rows = d.states
	d.findAxes()
	return d
}

// standardise finds each feature's mean and population standard deviation. A
// constant feature gets the unit 0, and so no weight.
func (d *design) standardise() {
	width, n := len(d.states[0]), float64(len(d.states))
	d.mean, d.unit = make([]float64, width), make([]float64, width)
	for _, state := range d.states {
		vec.AddScaled(d.mean, 1, state)
	}
	floats.Scale(1/n, d.mean)
	mean, squares := d.mean[:width], d.unit[:width]
	for _, state := range d.states {
		for j, v := range state[:width] {
			squares[j] += (v - mean[j]) * (v - mean[j])
		}
	}
	const rounding = 1e-10 // of the mean, far below what float32 states can express
	for j, sum := range squares {
		d.unit[j] = 0
		if sd := math.Sqrt(sum / n); sd > rounding*math.Abs(mean[j]) {
			d.unit[j] = 1 / sd
		}
	}
}

// standard writes the standardised state to the start of dst, and returns that.
func (d *design) standard(dst, state []float64) []float64 {
	dst, mean, unit := dst[:len(state)], d.mean[:len(state)], d.unit[:len(state)]
	for j, v := range state {
		dst[j] = (v - mean[j]) * unit[j]
	}
	return dst
}

// reduce moves to an orthonormal basis of the standardised states' span, in
// which the optimum lies and the penalty is unchanged. The coordinates are the
// pivoted Cholesky factor of the Gram matrix. Pivoting puts the directions of
// most variance first, so that rescaling the coordinates conditions the fit.
func (d *design) reduce(s *scratch) {
	n, width := len(d.states), len(d.mean)
	standard := resize(&s.standard, n*width)
	for i, state := range d.states {
		d.standard(standard[i*width:], state)
	}
	gram, factor := resize(&s.gram, n*n), resize(&s.factor, n*n)
	vec.Gram(gram, standard, n, width)

	d.reduced, d.rows = true, make([][]float64, n)
	left := make([]float64, n) // each row's squared length outside the basis so far
	for i := range n {
		d.rows[i], left[i] = factor[i*n:i*n:(i+1)*n], gram[i*n+i]
	}
	negligible := 1e-11 * floats.Max(left)
	for k := range n {
		p := k + floats.MaxIdx(left[k:])
		if left[p] <= negligible {
			break
		}
		left[k], left[p] = left[p], left[k]
		d.rows[k], d.rows[p] = d.rows[p], d.rows[k]
		d.order[k], d.order[p] = d.order[p], d.order[k]

		length, products, energy := math.Sqrt(left[k]), gram[d.order[k]*n:], left[k]
		for i := k + 1; i < n; i++ {
			c := (products[d.order[i]] - vec.Dot(d.rows[i], d.rows[k])) / length
			d.rows[i] = append(d.rows[i], c)
			left[i] -= c * c
			energy += c * c
		}
		d.rows[k] = append(d.rows[k], length)
		d.energy = append(d.energy, energy)
	}
}

// onStates returns the weights and intercept that give, on raw states, the
// scores that coefficients give on the design's coordinates.
func (d *design) onStates(coefficients []float64, intercept float64) ([]float64, float64) {
	if d.bag != nil {
		return coefficients, intercept
	}
	weights := make([]float64, len(d.mean))
	if d.reduced {
		// The weights are a mixture of the pivots' states, by back-substitution.
		rest := append([]float64(nil), coefficients...)
		total := 0.0
		for k := len(rest) - 1; k >= 0; k-- {
			share := rest[k] / d.rows[k][k]
			vec.AddScaled(rest, -share, d.rows[k])
			vec.AddScaled(weights, share, d.states[d.order[k]])
			total += share
		}
		vec.AddScaled(weights, -total, d.mean)
		floats.Mul(weights, d.unit)
	} else {
		copy(weights, coefficients)
	}
	floats.Mul(weights, d.unit)
	return weights, intercept - vec.Dot(weights, d.mean)
}

// standardises reports whether the solver must standardise the rows as it goes.
func (d *design) standardises() bool { return !d.reduced && d.bag == nil }

func (d *design) dot(i int, weights []float64) float64 {
	if d.bag != nil {
		return d.bag.dot(d.train[i], weights)
	}
	return vec.Dot(d.rows[i], weights)
}

func (d *design) addScaled(dst []float64, alpha float64, i int) {
	if d.bag != nil {
		d.bag.addScaled(dst, alpha, d.train[i])
		return
	}
	vec.AddScaled(dst, alpha, d.rows[i])
}

// indices returns 0, 1, …, n−1.
func indices(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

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
