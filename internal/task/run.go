package task

import "iter"

// A Run is what the analyses see of a run folder.
type Run struct {
	Benchmark Benchmark
	Harnesses []string
	// Groups streams whole groups with every harness's answers. It may be
	// ranged over more than once.
	Groups iter.Seq2[Scored, error]
}

// States gives the hidden states that a run captured. A variant's state is the
// residual stream at the last token of its first request's prompt.
type States interface {
	// Shape returns the captured layers, which may be none, and their width.
	Shape() (layers []int, width int)
	// Rows returns the row that holds each request's state, or None.
	Rows(requests []string) ([]int, error)
	// Read returns one layer's states as a len(rows) × width matrix, by rows.
	Read(layer int, rows []int) ([]float32, error)
}
