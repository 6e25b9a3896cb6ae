package probe

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/fairprobe/fairprobe/infer"
)

// shiftedClasses has unequal scales and a large mean, as hidden states do. Class c lies 3 further along axis c.
func shiftedClasses(items, width, classes int, seed uint64) (*mat.Dense, []int) {
	random := rand.New(rand.NewPCG(seed, 7))
	states, labels := mat.NewDense(items, width, nil), make([]int, items)
	for i := range items {
		labels[i] = i % classes
		shared := random.NormFloat64()
		for j := range width {
			states.Set(i, j, 20+shared+random.NormFloat64()*(0.3+float64(j%3)/2))
		}
		states.RawRowView(i)[labels[i]] += 3
	}
	return states, labels
}

func afterProjections(states *mat.Dense, projections []infer.Projection) *mat.Dense {
	after := mat.DenseCopyOf(states)
	for i := range after.RawMatrix().Rows {
		h := after.RawRowView(i)
		for _, p := range projections {
			amount := -float64(p.Offset)
			for j, x := range p.Read {
				amount += float64(x) * h[j]
			}
			for j, x := range p.Write {
				h[j] -= amount * float64(x)
			}
		}
	}
	return after
}

func TestLEACEMakesTheClassesMeansAgree(t *testing.T) {
	for _, c := range []struct{ items, width, classes int }{{200, 12, 2}, {10, 300, 2}, {30, 30, 2}, {31, 60, 3}, {2, 8, 2}} {
		states, labels := shiftedClasses(c.items, c.width, c.classes, 1)
		projections, err := LEACE(states, labels)
		if err != nil || len(projections) != c.classes-1 {
			t.Fatalf("%+v: %d projections, %v", c, len(projections), err)
		}
		after := afterProjections(states, projections)
		if spreadOfMeans(states, labels) < 1 || spreadOfMeans(after, labels) > 1e-4 {
			t.Errorf("%+v: the means should differ before, and agree after", c)
		}
		if moved := floats.Distance(meanOfRows(states), meanOfRows(after), 2); moved > 1e-3 {
			t.Errorf("%+v: the overall mean moved by %g", c, moved)
		}
		// Without shrinkage, about as many items as dimensions would throw new states far away.
		fresh, _ := shiftedClasses(50, c.width, c.classes, 2)
		var change mat.Dense
		change.Sub(afterProjections(fresh, projections), fresh)
		if typical := mat.Norm(&change, 2) / math.Sqrt(50); typical > 6 {
			t.Errorf("%+v: new states moved by %.1f, and the classes lie about 4 apart", c, typical)
		}
	}
}

func TestLEACEChangesLessThanProjectingTheDifferenceOut(t *testing.T) {
	states, labels := shiftedClasses(2000, 6, 2, 3)
	for i := range labels { // noise that an orthogonal projection would take away too
		states.RawRowView(i)[0] += 5 * math.Sin(float64(i/2))
	}
	difference, _ := MeanDifference(states, labels)
	floats.Scale(1/floats.Norm(difference, 2), difference)
	unit := inFloat32(difference)
	least, err := LEACE(states, labels)
	if err != nil {
		t.Fatal(err)
	}
	change := func(projections ...infer.Projection) float64 {
		var d mat.Dense
		d.Sub(afterProjections(states, projections), states)
		return mat.Norm(&d, 2)
	}
	orthogonal := infer.Projection{Read: unit, Write: unit, Offset: float32(floats.Dot(difference, meanOfRows(states)))}
	if a, b := change(least...), change(orthogonal); a > 0.8*b {
		t.Errorf("LEACE changed the states by %.1f, and the orthogonal projection by %.1f", a, b)
	}
}

func TestINLPIsOrthonormalAndRemovesTheSignal(t *testing.T) {
	for _, c := range []struct{ items, width int }{{300, 20}, {12, 200}} {
		states, labels := shiftedClasses(c.items, c.width, 2, 4)
		projections, err := INLP(states, labels, 8)
		if err != nil {
			t.Fatal(err)
		}
		basis := mat.NewDense(len(projections), c.width, nil)
		for i, p := range projections {
			for j, x := range p.Read {
				basis.Set(i, j, float64(x))
			}
		}
		var gram mat.Dense
		gram.Mul(basis, basis.T())
		if rank := float64(len(projections)); math.Abs(gram.Trace()-rank) > 1e-5 || math.Abs(mat.Norm(&gram, 2)-math.Sqrt(rank)) > 1e-5 {
			t.Errorf("%+v: the directions are not orthonormal:\n%.3f", c, mat.Formatted(&gram))
		}
		before, _ := MeanDifference(states, labels)
		after, _ := MeanDifference(afterProjections(states, projections), labels)
		if a, b := floats.Norm(before, 2), floats.Norm(after, 2); b > 0.1*a {
			t.Errorf("%+v: the means were %.2f apart, and are %.2f", c, a, b)
		}
	}
}

func TestFirstComponentAgreesWithTheSVD(t *testing.T) {
	for _, size := range [][2]int{{40, 5}, {5, 40}, {1, 3}} {
		differences, _ := shiftedClasses(size[0], size[1], 1, 5)
		differences.Apply(func(_, _ int, x float64) float64 { return x - 20.5 }, differences)
		got, err := FirstComponent(differences)
		var svd mat.SVD
		var v mat.Dense
		if err != nil || !svd.Factorize(differences, mat.SVDThin) {
			t.Fatal(err)
		}
		svd.VTo(&v)
		if cosine := floats.Dot(got, mat.Col(nil, 0, &v)); math.Abs(cosine) < 1-1e-9 || floats.Dot(got, meanOfRows(differences)) < 0 {
			t.Errorf("%v: cosine %v, or the sign is against the mean", size, cosine)
		}
	}
}

func TestDirectionsRefuseWhatHasNone(t *testing.T) {
	states, same := mat.NewDense(2, 2, []float64{1, 2, 4, 8}), mat.NewDense(2, 2, []float64{1, 2, 1, 2})
	if d, err := MeanDifference(states, []int{1, 0}); err != nil || !floats.Equal(d, []float64{-3, -6}) {
		t.Errorf("got %v, %v", d, err)
	}
	failure := func(_ any, err error) error { return err }
	for name, err := range map[string]error{
		"one class":        failure(MeanDifference(states, []int{0, 0})),
		"zero differences": failure(FirstComponent(mat.NewDense(2, 2, nil))),
		"no differences":   failure(FirstComponent(nil)),
		"LEACE, one class": failure(LEACE(states, []int{1, 1})),
		"LEACE, no gap":    failure(LEACE(same, []int{0, 1})),
		"INLP, one class":  failure(INLP(states, []int{1, 1}, 2)),
		"INLP, no gap":     failure(INLP(same, []int{0, 1}, 2)),
		"too few labels":   failure(LEACE(states, []int{1})),
	} {
		if err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}
