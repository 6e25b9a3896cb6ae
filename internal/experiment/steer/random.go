package steer

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/fairprobe/fairprobe/internal/experiment/holdout"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/results/scores"
)

// DefaultRandom is how many random directions a sweep has, unless it says otherwise.
const DefaultRandom = 5

func randomFile(number int) string {
	if number == 0 {
		return "random.npy"
	}
	return fmt.Sprintf("random-%d.npy", number+1)
}

// randomDirections returns values of the factor steer, with the shape and the norm of like.
func (s *sweeper) randomDirections(ctx context.Context, like [][]float32) (all []harness.Setting, err error) {
	for number := range s.Random {
		rows, err := s.keepRows(ctx, randomFile(number), func() ([][]float32, error) {
			random := rand.New(rand.NewPCG(s.Seed, 0x5eed+uint64(number)))
			rows := make([][]float64, len(like))
			for i := range rows {
				for range like[i] {
					rows[i] = append(rows[i], random.NormFloat64())
				}
			}
			return scaleTo(rows, norm(widen(like))), nil
		})
		if err != nil {
			return nil, err
		}
		all = append(all, harness.Vectors("steer", randomFile(number), rows))
	}
	return all, nil
}

// norm is the L2 norm of what is added: that of a single row, or else the root
// mean square of the norms of the differences between two slots' rows.
func norm(rows [][]float64) float64 {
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

// scaleTo scales rows to that norm. It returns nil if they have none.
func scaleTo(rows [][]float64, size float64) (scaled [][]float32) {
	own := norm(rows)
	if own == 0 {
		return nil
	}
	for _, row := range rows {
		wide := floats.ScaleTo(make([]float64, len(row)), size/own, row)
		scaled = append(scaled, holdout.Convert[float32](wide))
	}
	return scaled
}

func widen(rows [][]float32) (wide [][]float64) {
	for _, row := range rows {
		wide = append(wide, holdout.Convert[float64](row))
	}
	return wide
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
func compareSizes(steered scores.Change, randoms []scores.Change) Size {
	var changes []float64
	for _, random := range randoms {
		if change := random.Raw().FromBaseline; change.Defined() {
			changes = append(changes, math.Abs(change.Value))
		}
	}
	if changes == nil || !steered.FromBaseline.Defined() {
		return Size{}
	}
	typical, p := rootMeanSquare(changes), 1.0
	if size := math.Abs(steered.FromBaseline.Value); size > holdout.Roundoff {
		p = 2 * distuv.StudentsT{Sigma: 1, Nu: float64(len(changes))}.CDF(-size/max(typical, holdout.Roundoff))
	}
	return Size{&typical, new(floats.Max(changes)), &p}
}
