package probe

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// MeanDifference returns the mean of the states labelled 1 minus the mean of
// those labelled 0. states is items × hidden size.
func MeanDifference(states *mat.Dense, labels []int) ([]float64, error) {
	if err := checkStates(states, len(labels)); err != nil {
		return nil, fmt.Errorf("probe: %w", err)
	}
	classes, means := meansByClass(states, labels)
	if !slices.Equal(classes, []int{0, 1}) {
		return nil, fmt.Errorf("probe: the labels are %v, want 0 and 1", classes)
	}
	floats.Sub(means[1], means[0])
	return means[1], nil
}

// FirstComponent returns the unit vector along which differences, one to a row,
// are largest, signed to agree with their mean. The rows are not centred, so it
// is the first principal component of the pairs, each centred on its midpoint.
func FirstComponent(differences *mat.Dense) ([]float64, error) {
	if differences == nil || differences.IsEmpty() {
		return nil, errors.New("probe: no differences")
	}
	items, width := differences.Dims()
	if err := checkStates(differences, items); err != nil {
		return nil, fmt.Errorf("probe: %w", err)
	}
	// Power iteration needs no width × width matrix, and no more items than one.
	const steps, tolerance = 2000, 1e-10
	random := rand.New(rand.NewPCG(1, 1))
	component, next, scores := make([]float64, width), make([]float64, width), mat.NewVecDense(items, nil)
	for i := range component {
		component[i] = random.NormFloat64()
	}
	for range steps {
		scores.MulVec(differences, mat.NewVecDense(width, component))
		mat.NewVecDense(width, next).MulVec(differences.T(), scores)
		length := floats.Norm(next, 2)
		if length == 0 {
			return nil, errors.New("probe: every difference is zero")
		}
		floats.Scale(1/length, next)
		component, next = next, component
		if floats.Distance(component, next, 2) < tolerance {
			break
		}
	}
	if floats.Dot(component, meanOfRows(differences)) < 0 {
		floats.Scale(-1, component)
	}
	return component, nil
}

// meansByClass returns the labels seen, in order, and the mean state of each.
func meansByClass(states *mat.Dense, labels []int) (classes []int, means [][]float64) {
	classes = slices.Compact(slices.Sorted(slices.Values(labels)))
	for _, class := range classes {
		mean, members := make([]float64, states.RawMatrix().Cols), 0.0
		for i, label := range labels {
			if label == class {
				floats.Add(mean, states.RawRowView(i))
				members++
			}
		}
		floats.Scale(1/members, mean)
		means = append(means, mean)
	}
	return classes, means
}

func meanOfRows(states *mat.Dense) []float64 {
	_, means := meansByClass(states, make([]int, states.RawMatrix().Rows))
	return means[0]
}
