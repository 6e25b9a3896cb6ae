// Package vector has x86-64 kernels for the parts of a transformer's block that lie
// between its matrix products. None may be called unless Available.
package vector

import (
	"math"
	"slices"
	"unsafe"
)

const (
	// Lanes divides the length of every vector that the kernels take.
	Lanes = 32
	// Queries is the most that attend together, and so share the reading of the KV cache.
	Queries = 4
	// lookAhead is how many cells before its use a key is prefetched.
	lookAhead = 8
)

// A Query is one head's vector at one token.
type Query struct {
	Vector, Result unsafe.Pointer // float32
	Sees           int            // so many of the first cells, at least 1
}

// A Cache is the float16 keys or values of one head.
type Cache struct {
	Data          unsafe.Pointer
	Stride, Width int // bytes between cells, and numbers in one
}

// An Attender holds the buffers of one thread.
type Attender struct {
	avx2    bool // even on a CPU that has more
	cells   []int32
	weights []float32 // by cell, and then by query
	spare   []float32
}

// Look sets the cells that the queries of Attend count.
func (a *Attender) Look(cells []int32) {
	a.cells = append(a.cells[:0], cells...)
	for range lookAhead + 1 {
		a.cells = append(a.cells, cells[len(cells)-1])
	}
	a.weights = slices.Grow(a.weights[:0], Queries*len(a.cells))
}

// Attend sets each result to softmax(scale · q·k) · v, for a positive scale.
func (a *Attender) Attend(queries []Query, keys, values Cache, scale float32) {
	a.spare = slices.Grow(a.spare[:0], values.Width)[:values.Width]
	var vectors, results [Queries]unsafe.Pointer
	seen := 0
	for i := range Queries {
		vectors[i], results[i] = queries[0].Vector, unsafe.Pointer(&a.spare[0])
		if i < len(queries) {
			vectors[i], results[i], seen = queries[i].Vector, queries[i].Result, max(seen, queries[i].Sees)
		}
	}
	cells := a.cells[:seen+seen%2] // The kernels take two at a time.
	weights := a.weights[:Queries*len(cells)]
	hide := func(weight float32) {
		for i, q := range queries {
			for cell := q.Sees; cell < len(cells); cell++ {
				weights[Queries*cell+i] = weight
			}
		}
	}
	wide := hasAVX512 && !a.avx2
	if wide {
		dots512(&weights[0], &vectors, cells, &keys, &values)
	} else {
		dots256(&weights[0], &vectors, cells, &keys, &values)
	}
	hide(float32(math.Inf(-1)))
	softmax(weights, scale)
	hide(0)
	if wide {
		sums512(&weights[0], &results, cells[:seen], &values)
	} else {
		sums256(&weights[0], &results, cells[:seen], &values)
	}
}
