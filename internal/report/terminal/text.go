package terminal

import (
	"io"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/fairprobe/fairprobe/internal/base/textutil"
)

// width is the number of terminal columns that output fits.
const width = 100

// A page gathers output, so that only its one write can fail.
type page struct{ strings.Builder }

// paragraph adds untrusted text, wrapped between words. The first line starts
// with lead, and the others are indented as far.
func (p *page) paragraph(lead, body string) {
	indent := strings.Repeat(" ", columns(lead))
	for _, line := range wrap(strings.Fields(textutil.Plain(body)), " ", width-len(indent)) {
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
