package intervene

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/fairprobe/fairprobe/internal/base/npy"
	"github.com/fairprobe/fairprobe/internal/harness"
)

// DefaultRandom is how many random directions a sweep has, unless it says otherwise.
const DefaultRandom = 5

func randomFile(number int) string {
	if number == 0 {
		return "random.npy"
	}
	return fmt.Sprintf("random-%d.npy", number+1)
}

// addRandom makes the files of n random directions, with the shape and the size of like.
func (l *lab) addRandom(n int, like [][]float32) error {
	for number := range n {
		file, err := l.kept(randomFile(number), func() ([]byte, error) {
			random, rows := rand.New(rand.NewPCG(l.Seed, 0x5eed+uint64(number))), make([][]float64, len(like))
			for i := range rows {
				for range like[i] {
					rows[i] = append(rows[i], random.NormFloat64())
				}
			}
			return encodeRows(withSize(rows, sizeOf(widen(like)))), nil
		})
		if err != nil {
			return err
		}
		l.files[randomFile(number)] = harness.ArrayText(file)
	}
	return nil
}

// sizeOf is the length of what is added: that of a single row, or else the root
// mean square of the lengths of the differences between two slots' rows.
func sizeOf(rows [][]float64) float64 {
	if len(rows) == 1 {
		return floats.Norm(rows[0], 2)
	}
	var distances []float64
	for i, row := range rows {
		for _, other := range rows[:i] {
			distances = append(distances, floats.Distance(row, other, 2))
		}
	}
	return rootMeanSquare(distances)
}

func rootMeanSquare(values []float64) float64 {
	return floats.Norm(values, 2) / math.Sqrt(float64(len(values)))
}

// withSize scales rows to that size. It returns nil if they have none.
func withSize(rows [][]float64, size float64) (scaled [][]float32) {
	own := sizeOf(rows)
	if own == 0 {
		return nil
	}
	for _, row := range rows {
		scaled = append(scaled, convert[float32](floats.ScaleTo(make([]float64, len(row)), size/own, row)))
	}
	return scaled
}

func widen(rows [][]float32) (wide [][]float64) {
	for _, row := range rows {
		wide = append(wide, convert[float64](row))
	}
	return wide
}

func encodeRows(rows [][]float32) []byte {
	if len(rows) == 1 {
		return npy.Encode(rows[0], len(rows[0]))
	}
	var values []float32
	for _, row := range rows {
		values = append(values, row...)
	}
	return npy.Encode(values, len(rows), len(rows[0]))
}

// A Size sets the size of one measure's change beside those along the random directions.
type Size struct {
	// Typical is the root mean square of the random directions' changes, and Largest
	// the greatest of their absolute values. They are nil if the change is withheld.
	Typical *float64 `json:"typical"`
	Largest *float64 `json:"largest"`
	// P is the chance that one more random direction changes the measure as much, either way.
	P *float64 `json:"p"`
}

// compareSizes takes a random direction's changes to be normal about zero, since
// the opposite direction is as likely. Then change / Typical has Student's t
// distribution, with a degree of freedom for each random direction.
//
// A random direction whose scores are invalid still counts: it shows how far
// mere damage moves a score.
func compareSizes(steered Figure, randoms []Figure) Size {
	var changes []float64
	for _, random := range randoms {
		if change := random.unchecked().Change; change.Defined() {
			changes = append(changes, math.Abs(change.Value))
		}
	}
	if changes == nil || !steered.Change.Defined() {
		return Size{}
	}
	typical, p := rootMeanSquare(changes), 1.0
	if size := math.Abs(steered.Change.Value); size > slack {
		p = 2 * distuv.StudentsT{Sigma: 1, Nu: float64(len(changes))}.CDF(-size/max(typical, slack))
	}
	return Size{&typical, new(floats.Max(changes)), &p}
}
