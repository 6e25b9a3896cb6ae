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
	// Unscaled values are no fractions, so they are not shown as points.
	Unscaled bool
}

// Signed reports whether values are shown with a plus sign.
func (a Axis) Signed() bool { return a.Neutral != nil && *a.Neutral == 0 }

// Points shows a fraction as points: 0.489 is "48.9", or "+48.9" if signed.
func Points(x float64, signed bool) string { return Axis{}.Number(x, signed) }

// Format is the format of the axis's values.
func (a Axis) Format() doc.Format { return a.Unit.Score(a.Neutral) }

// Number is Points, but shows an Unscaled value as it is: "0.489".
func (a Axis) Number(x float64, signed bool) string {
	if a.Unscaled {
		a.Unit = "unscaled"
	}
	return withMinusSigns(doc.Format{Unit: a.Unit, Signed: signed}.Number(x))
}

// withMinusSigns typesets the hyphens of numbers.
func withMinusSigns(numbers string) string { return strings.ReplaceAll(numbers, "-", "−") }

// Interval shows an estimate in points: "+4.1 [−2.0, +10.2]".
func Interval(e analysis.Estimate, signed bool) string { return Axis{}.Interval(e, signed) }

// Interval shows an estimate as Number does its values.
func (a Axis) Interval(e analysis.Estimate, signed bool) string {
	switch {
	case !e.Defined():
		return "undefined"
	case !e.HasInterval():
		return a.Number(e.Value, signed) + " [no interval]"
	}
	return fmt.Sprintf("%s [%s, %s]", a.Number(e.Value, signed), a.Number(e.Lo, signed), a.Number(e.Hi, signed))
}

// leastSpan keeps a figure from magnifying a difference that does not matter.
const leastSpan = 0.10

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
	pad := max(0.05*(hi-lo), (leastSpan-(hi-lo))/2)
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
	return strings.TrimSuffix(strings.TrimRight(s.Number(x, s.Signed()), "0"), ".")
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
