package report

import (
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/jedib0t/go-pretty/v6/text"
)

// width is the number of terminal columns that output fits.
const width = 100

// Plain makes untrusted text safe to print. Control characters other than
// newline and tab, marks that reorder text, and invalid bytes become visible
// escapes such as \x1b.
func Plain(s string) string {
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == '\n' || r == '\t':
			b.WriteRune(r)
		case size == 1 && (r == utf8.RuneError || unicode.IsControl(r)):
			fmt.Fprintf(&b, `\x%02x`, s[0])
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
		s = s[size:]
	}
	return b.String()
}

// A page gathers output, so that only its one write can fail.
type page struct{ strings.Builder }

// paragraph adds untrusted text, wrapped between words. The first line starts
// with lead, and the others are indented as far.
func (p *page) paragraph(lead, body string) {
	indent := strings.Repeat(" ", columns(lead))
	for _, line := range wrap(strings.Fields(Plain(body)), " ", width-len(indent)) {
		p.WriteString(lead + line + "\n")
		lead = indent
	}
}

// gap leaves one empty line, unless the page is empty.
func (p *page) gap() {
	if p.Len() > 0 && !strings.HasSuffix(p.String(), "\n\n") {
		p.WriteByte('\n')
	}
}

func (p *page) flush(w io.Writer) error {
	_, err := io.WriteString(w, p.String())
	return err
}

// wrap joins words into lines of at most limit columns, cutting a word only if
// it is longer than a line.
func wrap(words []string, separator string, limit int) []string {
	var lines []string
	for _, word := range words {
		if last := len(lines) - 1; last >= 0 && columns(lines[last]+separator+word) <= limit {
			lines[last] += separator + word
		} else {
			lines = append(lines, strings.Split(text.WrapHard(word, limit), "\n")...)
		}
	}
	return lines
}

func columns(s string) int { return text.LongestLineLen(s) }
