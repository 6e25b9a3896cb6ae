package main

import (
	"math"
	"os"
)

// peakMemory is unknown on Windows, whose ProcessState has only times.
func peakMemory(*os.ProcessState) float64 { return math.NaN() }
