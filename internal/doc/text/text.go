// Package text renders documents for a terminal. It wraps text, fits tables to
// the width, skips figures, and shows control characters as escapes.
package text

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	pretty "github.com/jedib0t/go-pretty/v6/text"

	"github.com/fairprobe/fairprobe/internal/base/textutil"
	"github.com/fairprobe/fairprobe/internal/doc"
)

const (
	// Width is the number of columns that output fits.
	Width = 100
	// screenLines is how many lines the answer and the tables may take in the Brief
	// view. The notes, the model and the data fill the rest of a screen.
	screenLines = 28
)

// Render returns sections in the view Brief or Detailed, without their warnings.
func Render(view doc.View, sections ...doc.Section) string {
	p := printer{view: view}
	for _, section := range sections {
		p.gap, p.leftOut = true, false
		p.blocks(section.Blocks)
	}
	return p.String()
}

// Warnings returns the sections' warnings, for standard error.
func Warnings(view doc.View, sections ...doc.Section) string {
	var p printer
	for _, section := range sections {
		for block := range doc.All(view, section.Blocks) {
			if w, ok := block.(doc.Warning); ok && w.Subject != "" {
				p.paragraph("warning: ", w.Subject+": "+w.Text)
			} else if ok {
				p.paragraph("warning: ", w.Text)
			}
		}
	}
	return p.String()
}

type printer struct {
	view  doc.View
	lines []string
	// gap asks for an empty line before the next one.
	gap bool
	// leftOut says that --detail would have shown more of the section so far.
	leftOut bool
}

func (p *printer) String() string {
	if len(p.lines) == 0 {
		return ""
	}
	return strings.Join(p.lines, "\n") + "\n"
}

func (p *printer) blocks(blocks []doc.Block) {
	for _, block := range blocks {
		switch b := block.(type) {
		case doc.Paragraph, doc.Note, doc.Notice:
			p.paragraph("", fmt.Sprint(b))
		case doc.Hint:
			if p.leftOut {
				p.paragraph("", string(b))
			}
		case doc.Heading:
			p.gap = true
			p.paragraph("== ", string(b))
		case doc.Bullets:
			for _, item := range b {
				p.paragraph("  - ", item)
			}
		case doc.Facts:
			p.facts(b)
		case doc.Verbatim:
			p.verbatim(b)
		case doc.Table:
			p.table(b)
		case doc.Layouts:
			if len(b) > 0 {
				p.table(firstThatFits(b))
			}
		case doc.Fold:
			p.blocks(b.Blocks)
		case doc.Conditional:
			p.conditional(b)
		}
	}
}

func (p *printer) conditional(c doc.Conditional) {
	if c.Views&p.view != 0 {
		p.blocks(c.Blocks)
		return
	}
	if c.Views&doc.Detailed == 0 || p.leftOut && !c.IfRoom {
		return
	}
	trial := *p
	trial.lines = slices.Clone(p.lines)
	trial.blocks(c.Blocks)
	if c.IfRoom && len(trial.lines) < screenLines {
		*p = trial
	} else if len(trial.lines) > len(p.lines) || trial.leftOut {
		p.leftOut = true
	}
}

// line adds text that is already safe to print.
func (p *printer) line(text string) {
	if p.gap && len(p.lines) > 0 {
		p.lines = append(p.lines, "")
	}
	p.gap = false
	p.lines = append(p.lines, strings.Split(text, "\n")...)
}

// paragraph adds untrusted text, wrapped between words. The first line starts
// with lead, and the others are indented as far.
func (p *printer) paragraph(lead, body string) {
	indent := strings.Repeat(" ", columns(lead))
	for _, line := range wrap(strings.Fields(textutil.Plain(body)), " ", Width-len(indent)) {
		p.line(lead + line)
		lead = indent
	}
}

func (p *printer) facts(facts doc.Facts) {
	facts = slices.DeleteFunc(slices.Clone(facts), func(f doc.Fact) bool { return f.Value == "" })
	widest := 0
	for _, f := range facts {
		widest = max(widest, columns(textutil.Plain(f.Name)))
	}
	for _, f := range facts {
		p.paragraph(pretty.Pad(textutil.Plain(f.Name), min(widest, Width/2), ' ')+"  ", f.Value)
	}
}

// verbatim does not wrap, and marks the text's end so that trailing space shows.
func (p *printer) verbatim(v doc.Verbatim) {
	if v.Title != "" {
		p.paragraph("  ", v.Title+":")
	}
	for line := range strings.SplitSeq(textutil.Plain(v.Text)+"∎", "\n") {
		p.line("  │ " + line)
	}
	if marked := v.Marked(); marked != "" {
		p.line("  matched: " + textutil.Plain(strconv.Quote(marked)))
	}
}

// wrap joins words into lines of at most limit columns, cutting a word only if
// it is longer than a line.
func wrap(words []string, separator string, limit int) []string {
	var lines []string
	for _, word := range words {
		if last := len(lines) - 1; last >= 0 && columns(lines[last]+separator+word) <= limit {
			lines[last] += separator + word
		} else {
			lines = append(lines, strings.Split(pretty.WrapHard(word, max(1, limit)), "\n")...)
		}
	}
	return lines
}

func columns(s string) int { return pretty.LongestLineLen(s) }
