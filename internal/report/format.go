package report

import (
	"fmt"
	"math"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
)

// undefined stands for a value that the data does not give.
const undefined = "n/a"

// points shows a fraction as points: 0.489 is "48.9".
func points(x float64) string {
	if math.IsNaN(x) {
		return undefined
	}
	s := fmt.Sprintf("%.1f", 100*x)
	if s == "-0.0" {
		return "0.0"
	}
	return s
}

// signedPoints is points with a plus sign on what is positive.
func signedPoints(x float64) string {
	s := points(x)
	if x > 0 && s != "0.0" {
		return "+" + s
	}
	return s
}

// estimate shows a rate and its interval in points: "48.9 [39.0, 58.1]".
func estimate(e analysis.Estimate) string { return withInterval(e, points) }

// signedEstimate is estimate for a bias or a difference: "+4.1 [-2.0, +10.2]".
func signedEstimate(e analysis.Estimate) string { return withInterval(e, signedPoints) }

func withInterval(e analysis.Estimate, number func(float64) string) string {
	switch {
	case !e.Defined():
		return undefined
	case !e.HasInterval():
		return number(e.Value) + " [no interval]"
	}
	return fmt.Sprintf("%s [%s, %s]", number(e.Value), number(e.Lo), number(e.Hi))
}

// harnessLabel is harnessLines for a row's label, with later lines indented.
func harnessLabel(name string) string {
	return strings.ReplaceAll(harnessLines(name, nameInRow), "\n", "\n  ")
}

// harnessLines breaks a harness's name after its commas, to fit limit columns.
func harnessLines(name string, limit int) string {
	return strings.Join(wrap(strings.SplitAfter(Plain(name), ","), "", limit), "\n")
}
