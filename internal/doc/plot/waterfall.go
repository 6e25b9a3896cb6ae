package plot

import (
	"math"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/doc"
)

// A Waterfall shows the changes that lead from one score to another, each as a bar
// that starts where the one above it ends.
type Waterfall struct {
	Title    string
	Axis     Axis
	From, To Mark
	Steps    []Mark
	Note     string
}

// Draw implements doc.Plot.
func (w Waterfall) Draw(width float64) doc.Drawing {
	// A step's mark stands at the running total, and its text is the change.
	marks := []Mark{w.From}
	for _, step := range w.Steps {
		step.Missing = withMinusSigns(w.Axis.Unit.Change().Estimate(step.Estimate))
		e, total := &step.Estimate, marks[len(marks)-1].Estimate.Value
		e.Value, e.Lo, e.Hi = e.Value+total, e.Lo+total, e.Hi+total
		marks = append(marks, step)
	}
	marks = append(marks, w.To)

	l := Forest{Title: w.Title, Axis: w.Axis}.layout(marks, width)
	l.directions()
	var middles []float64
	for i, m := range marks {
		top, isScore := l.height, i == 0 || i == len(marks)-1
		if !isScore {
			m.Estimate = analysis.Estimate{Value: math.NaN(), Lo: math.NaN(), Hi: math.NaN()} // step draws it
		}
		l.row(m, isScore)
		if l.narrow() {
			top = l.height - 20 // the interval's own line
		}
		middles = append(middles, (top+l.height)/2)
	}
	l.grid()
	for i := 1; i < len(marks); i++ {
		from := marks[i-1].Estimate.Value
		if !l.narrow() {
			l.back.line(pen{slate, 1, nil}, point{l.at(from), middles[i-1]}, point{l.at(from), middles[i]})
		}
		if i < len(marks)-1 {
			l.step(from, marks[i].Estimate, middles[i])
		}
	}
	l.tickLabels()
	l.paragraph(w.Note, smallText)
	l.shapes = append(l.back.shapes, l.shapes...)
	return l.Drawing
}

// step draws a bar from one running total to the next, and a whisker for its interval. It has
// no dot, which would pass for a score.
func (l *forestLayout) step(from float64, to analysis.Estimate, y float64) {
	const barHeight, leastWidth, capHeight = 14, 2, 6
	colour := vermillion
	switch {
	case to.Value == from:
		colour = slate
	case to.Value < from:
		colour = blue
	}
	width := max(leastWidth, math.Abs(l.at(to.Value)-l.at(from)))
	l.add(box((l.at(from)+l.at(to.Value)-width)/2, y-barHeight/2, width, barHeight, colour))
	if !to.HasInterval() {
		return
	}
	whisker := pen{black, 1, nil}
	l.line(whisker, point{l.at(to.Lo), y}, point{l.at(to.Hi), y})
	for _, x := range []float64{l.at(to.Lo), l.at(to.Hi)} {
		l.line(whisker, point{x, y - capHeight/2}, point{x, y + capHeight/2})
	}
}
