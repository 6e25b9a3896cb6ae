// Package plot draws estimates with their confidence intervals, as SVG and as PDF.
//
// A plot lays itself out for a width, so that a phone gets a layout of its own
// rather than a shrunken one. Both formats are written from the same Drawing.
// Values are shown in the format of their Axis.
package plot

import (
	"image/color"
)

// Widths in pixels, for a page or a laptop and for a phone.
const (
	Wide   = 920
	Narrow = 350
)

// A Drawing is a list of shapes. Its origin is at the top left.
type Drawing struct {
	title         string
	width, height float64
	shapes        []shape
}

// A shape is a path, a circle or a label.
type shape interface {
	svg(*svgWriter)
	pdf(*pdfWriter)
}

type point struct{ x, y float64 }

// A pen strokes lines. One of no width draws nothing.
type pen struct {
	colour color.RGBA
	width  float64
	dashes []float64
}

// A path with a fill is closed.
type path struct {
	points []point
	fill   color.RGBA
	pen    pen
}

type circle struct {
	at     point
	radius float64
	fill   color.RGBA
	pen    pen
}

// The colours. The hues are from Okabe and Ito's colour-blind-safe palette, and no
// meaning rests on hue alone.
var (
	black       = color.RGBA{0x1c, 0x21, 0x28, 0xff}
	slate       = color.RGBA{0x59, 0x63, 0x6e, 0xff}
	silver      = color.RGBA{0xc4, 0xca, 0xd1, 0xff}
	mist        = color.RGBA{0xe6, 0xe9, 0xed, 0xff}
	paper       = color.RGBA{0xf6, 0xf7, 0xf9, 0xff}
	white       = color.RGBA{0xff, 0xff, 0xff, 0xff}
	blue        = color.RGBA{0x00, 0x72, 0xb2, 0xff}
	paleBlue    = color.RGBA{0xd6, 0xe8, 0xf3, 0xff}
	vermillion  = color.RGBA{0xd5, 0x5e, 0x00, 0xff}
	green       = color.RGBA{0x00, 0x9e, 0x73, 0xff}
	purple      = color.RGBA{0xcc, 0x79, 0xa7, 0xff}
	transparent = color.RGBA{}
)

// newDrawing starts with the title. Its height grows as parts are added below.
func newDrawing(title string, width float64) *Drawing {
	d := &Drawing{title: title, width: width}
	d.paragraph(title, titleText)
	d.height += 6
	return d
}

func (d *Drawing) add(s shape) { d.shapes = append(d.shapes, s) }

func (d *Drawing) narrow() bool { return d.width < 600 }

func (d *Drawing) line(p pen, points ...point) {
	if len(points) > 1 {
		d.add(path{points: points, pen: p})
	}
}

func box(x, y, width, height float64, fill color.RGBA) path {
	return path{points: []point{{x, y}, {x + width, y}, {x + width, y + height}, {x, y + height}}, fill: fill}
}
