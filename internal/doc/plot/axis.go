package plot

import (
	"fmt"
	"math"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"

	"github.com/fairprobe/fairprobe/internal/doc"
)

// An Axis says how to read a figure's values.
type Axis struct {
	// Neutral, if not nil, is always in view, and is drawn as a line.
	Neutral *float64
	// Below and Above say what each side of Neutral means.
	Below, Above string
	Unit         doc.Unit
}

// Format is the format of the axis's values.
func (a Axis) Format() doc.Format { return a.Unit.Score(a.Neutral) }

// withMinusSigns typesets the hyphens of numbers.
func withMinusSigns(numbers string) string { return strings.ReplaceAll(numbers, "-", "−") }

// minSpan keeps a figure from magnifying a difference that does not matter.
const minSpan = 0.10

// A scale maps values from lo to hi onto the pixels between from and to.
type scale struct {
	Axis
	lo, hi   float64
	from, to float64
}

// fit returns a scale that holds neutral, and every estimate with its interval.
func (a Axis) fit(estimates []analysis.Estimate, from, to float64) scale {
	lo, hi := math.Inf(1), math.Inf(-1)
	if a.Neutral != nil {
		lo, hi = *a.Neutral, *a.Neutral
	}
	for _, e := range estimates {
		for _, x := range []float64{e.Value, e.Lo, e.Hi} {
			if !math.IsNaN(x) {
				lo, hi = min(lo, x), max(hi, x)
			}
		}
	}
	if lo > hi {
		lo, hi = 0, 1
	}
	pad := max(0.05*(hi-lo), (minSpan-(hi-lo))/2)
	lo, hi = lo-pad, hi+pad
	if a.Neutral != nil { // leave room to see that a side is empty
		room := 0.15 * (hi - lo)
		lo, hi = min(lo, *a.Neutral-room), max(hi, *a.Neutral+room)
	}
	return scale{a, lo, hi, from, to}
}

func (s scale) at(x float64) float64 { return s.from + (x-s.lo)/(s.hi-s.lo)*(s.to-s.from) }

// ticks returns round values that are at least gap pixels apart.
func (s scale) ticks(gap float64) []float64 {
	var step float64
	for _, step = range []float64{1, 2, 5, 10, 20, 25, 50, 100, 200, 500, 1000, 2000, 5000} {
		if math.Abs(s.at(step/100)-s.at(0)) >= gap {
			break
		}
	}
	var ticks []float64
	for n := math.Ceil(100 * s.lo / step); n*step <= 100*s.hi; n++ {
		ticks = append(ticks, n*step/100)
	}
	return ticks
}

func (s scale) tickText(x float64) string {
	return strings.TrimSuffix(strings.TrimRight(withMinusSigns(s.Format().Number(x)), "0"), ".")
}

var (
	gridPen    = pen{colour: mist, width: 1}
	neutralPen = pen{colour: black, width: 1.2}
)

// verticalAxis draws a vertical scale's ticks, and its grid from left to right.
func (d *Drawing) verticalAxis(s scale, left, right float64) {
	for _, tick := range s.ticks(26) {
		d.line(gridPen, point{left, s.at(tick)}, point{right, s.at(tick)})
		d.text(point{left - 6, s.at(tick)}, s.tickText(tick), smallText, end)
	}
	if s.Neutral != nil {
		d.line(neutralPen, point{left, s.at(*s.Neutral)}, point{right, s.at(*s.Neutral)})
	}
}

// sides is the sentence that states a vertical axis's sign.
func (a Axis) sides() string {
	if a.Neutral == nil || a.Above == "" {
		return ""
	}
	return fmt.Sprintf("Above the black line: %s. Below it: %s.", a.Above, a.Below)
}
