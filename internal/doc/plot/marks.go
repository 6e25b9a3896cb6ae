package plot

import (
	"image/color"

	"github.com/fairprobe/fairprobe/analysis"
)

// A Side says where a test has placed an estimate.
type Side int

// The sides. Untested is for an estimate that has no neutral value or no test.
const (
	Untested Side = iota
	Unclear
	Above
	Below
)

// A Mark is an estimate with its name.
type Mark struct {
	Label string
	// Number is a short name, by which a reader finds the mark in other figures.
	Number   string
	Estimate analysis.Estimate
	Side     Side
	// Missing, if not empty, says why Estimate is undefined, as in "invalid".
	Missing string
}

type glyph int

const (
	none glyph = iota
	dot
	ring
	up
	down
	square
	diamond
)

// A symbol tells one kind of mark from another, by shape as well as by colour.
type symbol struct {
	glyph  glyph
	colour color.RGBA
}

var sideSymbols = [...]symbol{
	Untested: {dot, black}, Unclear: {ring, slate}, Above: {up, vermillion}, Below: {down, blue},
}

func (d *Drawing) symbol(at point, s symbol, r float64) {
	polygon := func(corners ...point) {
		for i, c := range corners {
			corners[i] = point{at.x + r*c.x, at.y + r*c.y}
		}
		d.add(path{points: corners, fill: s.colour})
	}
	switch s.glyph {
	case dot:
		d.add(circle{at: at, radius: r, fill: s.colour})
	case ring:
		d.add(circle{at, r - 0.5, white, pen{colour: s.colour, width: 1.6}})
	case up:
		polygon(point{0, -1.5}, point{1.4, 1}, point{-1.4, 1})
	case down:
		polygon(point{0, 1.5}, point{1.4, -1}, point{-1.4, -1})
	case square:
		polygon(point{-1, -1}, point{1, -1}, point{1, 1}, point{-1, 1})
	case diamond:
		polygon(point{0, -1.4}, point{1.4, 0}, point{0, 1.4}, point{-1.4, 0})
	}
}

// estimate draws a value and its interval at the places that place gives them.
func (d *Drawing) estimate(e analysis.Estimate, s symbol, r float64, place func(float64) point) {
	if e.HasInterval() {
		d.line(pen{colour: s.colour, width: r / 2.2}, place(e.Lo), place(e.Hi))
	}
	if e.Defined() {
		d.symbol(place(e.Value), s, r)
	}
}

// A key is an entry of a legend.
type key struct {
	text   string
	symbol symbol
	pen    pen
}

// sideKeys explains the sides that the marks have.
func sideKeys(marks []Mark, reference string) []key {
	var keys []key
	for _, side := range []struct {
		Side
		text string
	}{{Below, "significantly below "}, {Unclear, "not told apart from "}, {Above, "significantly above "}} {
		for _, m := range marks {
			if m.Side == side.Side && m.Estimate.Defined() {
				keys = append(keys, key{text: side.text + reference, symbol: sideSymbols[side.Side]})
				break
			}
		}
	}
	return keys
}

// legend adds keys below all else, as many to a line as fit.
func (d *Drawing) legend(keys []key) {
	x := 0.0
	for i, k := range keys {
		sample := 14.0
		if k.pen.width > 0 {
			sample = 26
		}
		lines := smallText.wrap(k.text, d.width-sample-5)
		width := sample + 5 + smallText.width(lines[0])
		if i == 0 || len(lines) > 1 || x+width > d.width {
			x, d.height = 0, d.height+lineHeight+3
		}
		top := d.height - lineHeight
		if k.pen.width > 0 {
			d.line(k.pen, point{x, top + lineHeight/2}, point{x + sample, top + lineHeight/2})
		}
		d.symbol(point{x + sample/2, top + lineHeight/2}, k.symbol, 4)
		d.height += d.lines(point{x + sample + 5, top}, lines, smallText) - lineHeight
		x += width + 18
		if len(lines) > 1 {
			x = d.width
		}
	}
	d.height += 2
}

func estimatesOf(marks []Mark) []analysis.Estimate {
	estimates := make([]analysis.Estimate, len(marks))
	for i, m := range marks {
		estimates[i] = m.Estimate
	}
	return estimates
}
