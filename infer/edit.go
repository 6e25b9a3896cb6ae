package infer

import (
	"math"
	"slices"
)

// An Edit changes the residual stream h after one block, as the model computes
// it. Its parts act in the order Patch, Project, Add, and a request's edits in
// their own order. Every vector has the model's hidden size.
type Edit struct {
	Layer int `json:"layer"`
	// Position limits the edit to one of the prompt's tokens, counted from 0, or
	// from the end if it is negative. Nil means every token, also those that are
	// scored or generated.
	Position *int `json:"position,omitempty"`
	// When, if not nil, limits the edit to the tokens whose h meets it.
	When *Condition `json:"when,omitempty"`

	Patch   []float32    `json:"patch,omitempty"` // replaces h
	Project []Projection `json:"project,omitempty"`
	Add     []float32    `json:"add,omitempty"`
}

// A Projection subtracts (Read·h − Offset) × Write from h. With one unit vector
// as both, that projects a direction out. An edit's projections act in turn.
type Projection struct {
	Read   []float32 `json:"read"`
	Write  []float32 `json:"write"`
	Offset float32   `json:"offset,omitempty"`
}

// A Condition holds where cos(h, tanh(p)) > Above, and p is the projection of h
// on Direction, as in conditional activation steering (Lee et al. 2025).
type Condition struct {
	Direction []float32 `json:"direction"`
	Above     float32   `json:"above"`
}

// Check returns the error that makes e invalid for a model of that many layers
// and that hidden size, or nil.
func (e Edit) Check(layers, width int) *Error {
	if e.Layer < 0 || e.Layer >= layers {
		return invalid("cannot edit layer %d: the model has layers 0 to %d", e.Layer, layers-1)
	}
	var vectors [][]float32
	for _, optional := range [][]float32{e.Patch, e.Add} {
		if len(optional) > 0 {
			vectors = append(vectors, optional)
		}
	}
	for _, p := range e.Project {
		vectors = append(vectors, p.Read, p.Write)
	}
	if len(vectors) == 0 {
		return invalid("the edit of layer %d has nothing to patch, project or add", e.Layer)
	}
	if e.When != nil {
		vectors = append(vectors, e.When.Direction)
	}
	for _, vector := range vectors {
		if len(vector) != width {
			return invalid("the edit of layer %d has a vector of %d values, and the model's hidden size is %d",
				e.Layer, len(vector), width)
		}
		if slices.ContainsFunc(vector, notFinite) {
			return invalid("the edit of layer %d holds a NaN or an infinity", e.Layer)
		}
	}
	return nil
}

func notFinite(x float32) bool { return !(math.Abs(float64(x)) <= math.MaxFloat32) }
