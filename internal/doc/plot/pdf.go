package plot

import (
	"fmt"
	"image/color"
	"io"
	"math"
	"strings"

	"golang.org/x/text/encoding/charmap"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgpdf"
)

const pdfMargin = 8

// WritePDF writes the drawing as one page, with its fonts embedded.
func (d *Drawing) WritePDF(w io.Writer) error {
	out := pdfWriter{vgpdf.New(vg.Length(d.width+2*pdfMargin), vg.Length(d.height+2*pdfMargin)), d.height}
	for _, s := range d.shapes {
		s.pdf(&out)
	}
	_, err := out.WriteTo(w)
	return err
}

type pdfWriter struct {
	*vgpdf.Canvas
	height float64
}

func (w *pdfWriter) place(p point) vg.Point {
	return vg.Point{X: vg.Length(pdfMargin + p.x), Y: vg.Length(pdfMargin + w.height - p.y)}
}

func (w *pdfWriter) paint(outline vg.Path, fill color.RGBA, p pen) {
	if fill != transparent {
		outline.Close()
		w.SetColor(fill)
		w.Fill(outline)
	}
	if p.width > 0 {
		var dashes []vg.Length
		for _, dash := range p.dashes {
			dashes = append(dashes, vg.Length(dash))
		}
		w.SetColor(p.colour)
		w.SetLineWidth(vg.Length(p.width))
		w.SetLineDash(dashes, 0)
		w.Stroke(outline)
	}
}

func (p path) pdf(w *pdfWriter) {
	var outline vg.Path
	outline.Move(w.place(p.points[0]))
	for _, at := range p.points[1:] {
		outline.Line(w.place(at))
	}
	w.paint(outline, p.fill, p.pen)
}

func (c circle) pdf(w *pdfWriter) {
	var outline vg.Path
	outline.Move(w.place(point{c.at.x + c.radius, c.at.y}))
	outline.Arc(w.place(c.at), vg.Length(c.radius), 0, 2*math.Pi)
	w.paint(outline, c.fill, c.pen)
}

func (l label) pdf(w *pdfWriter) {
	l.bold = false // vgpdf embeds a second face under the first one's name, and so loses it
	text := western(l.text)
	encoded, _ := charmap.Windows1252.NewEncoder().String(text) // western leaves nothing that fails
	w.SetColor(l.colour)
	w.FillString(l.face(), w.place(point{l.at.x - float64(l.anchor)*l.width(text), l.at.y}), encoded)
}

// western keeps text within Windows-1252, which is all that vgpdf can show. A
// minus becomes a dash of its size, and any other character its code.
func western(text string) string {
	var b strings.Builder
	for _, r := range strings.NewReplacer("−", "–", "→", "->").Replace(text) {
		if _, ok := charmap.Windows1252.EncodeRune(r); ok {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, `\u%04x`, r)
		}
	}
	return b.String()
}
