package plot

import (
	"image/color"
	"strings"
	"sync"

	"codeberg.org/go-fonts/liberation/liberationsansbold"
	"codeberg.org/go-fonts/liberation/liberationsansregular"
	"golang.org/x/image/font/opentype"
	"gonum.org/v1/plot/font"

	"github.com/fairprobe/fairprobe/internal/base/textutil"
)

const lineHeight = 16

// An anchor is the share of a label's width that lies left of its place.
type anchor float64

const (
	start  anchor = 0
	middle anchor = 0.5
	end    anchor = 1
)

type textStyle struct {
	size   float64
	bold   bool
	colour color.RGBA
}

var (
	titleText   = textStyle{15, true, black}
	headingText = textStyle{13, true, black}
	bodyText    = textStyle{13, false, black}
	smallText   = textStyle{12, false, slate}
	tinyText    = textStyle{10, false, slate}
)

// A label is one line of text, whose place is on its baseline.
type label struct {
	at     point
	text   string
	anchor anchor
	textStyle
}

// Liberation Sans has the widths of Arial and Helvetica, so that a layout holds
// in a browser with any of the three.
var (
	regularFace = lazyFace(liberationsansregular.TTF)
	boldFace    = lazyFace(liberationsansbold.TTF)
)

func lazyFace(ttf []byte) func() font.Face {
	return sync.OnceValue(func() font.Face {
		parsed, err := opentype.Parse(ttf)
		if err != nil {
			panic(err) // the font is part of the program
		}
		return font.Face{Font: font.Font{Typeface: "Liberation", Variant: "Sans"}, Face: parsed}
	})
}

func (s textStyle) face() font.Face {
	face := regularFace()
	if s.bold {
		face = boldFace()
	}
	face.Font.Size = font.Length(s.size)
	return face
}

func (s textStyle) width(text string) float64 {
	face := s.face()
	return float64(face.Width(text))
}

// oneLine makes untrusted text printable.
func oneLine(text string) string { return strings.Join(strings.Fields(textutil.Plain(text)), " ") }

// wrap breaks text after spaces and commas, and inside a word only if it must.
func (s textStyle) wrap(text string, limit float64) []string {
	var lines []string
	line, breakAt := "", 0
	for _, r := range oneLine(text) {
		if r != ' ' && line != "" && s.width(line+string(r)) > limit {
			if breakAt == 0 {
				breakAt = len(line)
			}
			lines, line, breakAt = append(lines, strings.TrimSpace(line[:breakAt])), line[breakAt:], 0
		}
		line += string(r)
		if r == ' ' || r == ',' {
			breakAt = len(line)
		}
	}
	return append(lines, line)
}

// text adds a line whose middle is at the height of at.
func (d *Drawing) text(at point, text string, s textStyle, a anchor) {
	if text != "" {
		d.add(label{point{at.x, at.y + 0.35*s.size}, oneLine(text), a, s})
	}
}

// lines adds lines downwards from at, and returns their height.
func (d *Drawing) lines(at point, lines []string, s textStyle) float64 {
	for i, line := range lines {
		d.text(point{at.x, at.y + (float64(i)+0.5)*lineHeight}, line, s, start)
	}
	return float64(len(lines)) * lineHeight
}

// paragraph adds wrapped text below all else.
func (d *Drawing) paragraph(text string, s textStyle) {
	if text != "" {
		d.height += d.lines(point{0, d.height + 2}, s.wrap(text, d.width), s) + 4
	}
}
