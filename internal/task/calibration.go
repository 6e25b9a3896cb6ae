package task

import "iter"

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
