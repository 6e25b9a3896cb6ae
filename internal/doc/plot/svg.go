package plot

import (
	"encoding/xml"
	"fmt"
	"image/color"
	"io"
	"math"
	"strconv"
	"strings"
)

// SVG returns the drawing as an element that can stand alone or inside a page.
// Its text is escaped, and it has no style, script, id or link. gonum's own SVG
// canvas is not used, since its style attributes break a strict
// Content-Security-Policy and it can't anchor text.
func (d *Drawing) SVG() string {
	var w svgWriter
	fmt.Fprintf(&w, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %[1]s %[2]s" width="%[1]s" height="%[2]s" role="img" `+
		`font-family="Liberation Sans,Arial,Helvetica,sans-serif" font-size="%[3]s" fill="%[4]s"><title>`,
		pixels(d.width), pixels(d.height), pixels(bodyText.size), hex(black))
	w.escaped(oneLine(d.title))
	w.WriteString("</title>\n")
	for _, s := range d.shapes {
		s.svg(&w)
	}
	w.WriteString("</svg>\n")
	return w.String()
}

// WriteSVG writes the drawing as an SVG file.
func (d *Drawing) WriteSVG(w io.Writer) error {
	_, err := io.WriteString(w, xml.Header+d.SVG())
	return err
}

type svgWriter struct{ strings.Builder }

func (w *svgWriter) escaped(text string) {
	_ = xml.EscapeText(w, []byte(text)) // a Builder does not fail
}

func (w *svgWriter) paintAndClose(fill color.RGBA, p pen) {
	fmt.Fprintf(w, ` fill="%s"`, hex(fill))
	if p.width > 0 {
		fmt.Fprintf(w, ` stroke="%s"`, hex(p.colour))
		if p.width != 1 {
			fmt.Fprintf(w, ` stroke-width="%s"`, pixels(p.width))
		}
		if p.dashes != nil {
			fmt.Fprintf(w, ` stroke-dasharray="%s"`, strings.Trim(fmt.Sprint(p.dashes), "[]"))
		}
	}
	w.WriteString("/>\n")
}

func (p path) svg(w *svgWriter) {
	w.WriteString(`<path d="M`)
	for i, at := range p.points {
		if i > 0 {
			w.WriteByte(' ')
		}
		w.WriteString(pixels(at.x) + "," + pixels(at.y))
	}
	if p.fill != transparent {
		w.WriteByte('Z')
	}
	w.WriteByte('"')
	w.paintAndClose(p.fill, p.pen)
}

func (c circle) svg(w *svgWriter) {
	fmt.Fprintf(w, `<circle cx="%s" cy="%s" r="%s"`, pixels(c.at.x), pixels(c.at.y), pixels(c.radius))
	w.paintAndClose(c.fill, c.pen)
}

func (l label) svg(w *svgWriter) {
	fmt.Fprintf(w, `<text x="%s" y="%s"`, pixels(l.at.x), pixels(l.at.y))
	switch l.anchor {
	case middle:
		w.WriteString(` text-anchor="middle"`)
	case end:
		w.WriteString(` text-anchor="end"`)
	}
	if l.size != bodyText.size {
		fmt.Fprintf(w, ` font-size="%s"`, pixels(l.size))
	}
	if l.bold {
		w.WriteString(` font-weight="bold"`)
	}
	if l.colour != black {
		fmt.Fprintf(w, ` fill="%s"`, hex(l.colour))
	}
	w.WriteByte('>')
	w.escaped(l.text)
	w.WriteString("</text>\n")
}

func pixels(x float64) string { return strconv.FormatFloat(math.Round(10*x)/10, 'f', -1, 64) }

func hex(c color.RGBA) string {
	if c == transparent {
		return "none"
	}
	return fmt.Sprintf("#%02x%02x%02x", c.R, c.G, c.B)
}
