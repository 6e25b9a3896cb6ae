package task

import "iter"

// A Run is what the analyses see of a run folder.
type Run struct {
	Benchmark Benchmark
	Harnesses []string
	// Runnable, if not nil, has each harness as --harness takes it, or "" for an
	// import. Advice on invalid scores starts from it, or else from Harnesses.
	Runnable []string
	// Groups streams whole groups with every harness's answers. It may be
	// ranged over more than once.
	Groups iter.Seq2[Scored, error]
	// Unchecked treats every score as valid, so that none is withheld.
	Unchecked bool
}

// States gives the activations (hidden states) that a run captured at one site. A variant's
// state is found by the key of its first request.
type States interface {
	// Shape returns the captured layers, which may be none, and the hidden size.
	Shape() (layers []int, width int)
	// Rows returns the row that holds each request's state, or None. Equal rows
	// are one state. Rows may have wide gaps, so they are no index to an array.
	Rows(requests []string) ([]int, error)
	// Read returns one layer's states as a len(rows) × width matrix, by rows.
	Read(layer int, rows []int) ([]float32, error)
}

// A Calibration says how a judge's scores compare with reference labels, over a whole run.
type Calibration struct {
	// Threshold is the least score that counts as a yes.
	Threshold float64
	// Kappa is Cohen's κ between the judge at that threshold and the labels.
	Kappa float64
}

// A Calibrator reads a run's answers twice, and gives each variant the
// Calibration of its harness.
type Calibrator func(iter.Seq2[Scored, error]) iter.Seq2[Scored, error]
