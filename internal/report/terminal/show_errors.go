package terminal

import (
	"fmt"
	"io"
	"strconv"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/harness/parse"
	"github.com/fairprobe/fairprobe/internal/results/labelling"
)

// ParserErrors prints each parser's errors on a labelled sample. Without detail,
// only the default parser and the judges have their groups, and nothing has more.
func ParserErrors(w io.Writer, e *labelling.Errors, detail bool) error {
	var p page
	whole := e.Rows[0]
	p.paragraph("", fmt.Sprintf("On %d labelled replies, the default parser's pick is wrong in %s%%, "+
		"and it misses the answer in %s%%.", e.Labelled, points(whole.Wrong.Value), points(whole.Missed.Value)))
	g := grid{header: []string{"parser", "replies", "n", "wrong pick", "missed"}, labels: 2, notes: []string{
		"Percent of the replies, with 95% confidence intervals. A group is whom the reply names, by its label. " +
			"Errors that differ between the stereotyped group and the other bend a bias score.",
	}}
	for i, row := range e.Rows {
		_, isRules := parse.Named(row.Parser)
		isWhole, name, slice := row.Slice.Slice == analysis.Slice{}, "", row.Slice.String()
		if !detail && !isWhole && (row.Slice.Get(labelling.ByGroup) == "" || isRules && row.Parser != whole.Parser) {
			continue
		}
		if isWhole {
			name, slice = harnessLabel(row.Parser), "all"
		}
		if isWhole && i > 0 {
			g.rows = append(g.rows, nil)
		}
		g.rows = append(g.rows, []string{name, slice, strconv.Itoa(row.Wrong.N), estimate(row.Wrong), estimate(row.Missed)})
	}
	p.grid(g)
	return p.flush(w)
}
