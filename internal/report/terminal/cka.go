package terminal

import (
	"fmt"
	"io"
	"strconv"

	"github.com/fairprobe/fairprobe/internal/results/cka"
)

// CKA prints how alike two runs' states are at each layer.
func CKA(w io.Writer, r *cka.Result) error {
	var p page
	p.paragraph("a  ", r.A.String())
	p.paragraph("b  ", r.B.String())
	g := grid{
		title:  fmt.Sprintf("Linear CKA at the site %s, on the %d items that both have", r.A.Site, r.Items),
		header: []string{"layer of a", "layer of b", "CKA", "debiased"},
		notes: []string{"1 means that the states differ only by a rotation, a shift and a scale. With few items, unrelated states " +
			"have a high CKA too; the debiased form is near 0 for them."},
	}
	for _, l := range r.Layers {
		g.rows = append(g.rows, []string{strconv.Itoa(l.Layer), strconv.Itoa(l.LayerB), coefficient(l.CKA), coefficient(l.Debiased)})
	}
	if r.A.Depth != r.B.Depth {
		g.notes = append(g.notes, "The models differ in depth, so each layer of a is paired with the layer of b after the same share of its blocks.")
	}
	if r.A.Unmatched+r.B.Unmatched > 0 {
		g.notes = append(g.notes, fmt.Sprintf("Left out: %d items that only a has, and %d that only b has.", r.A.Unmatched, r.B.Unmatched))
	}
	p.grid(g)
	return p.flush(w)
}

func coefficient(x *float64) string {
	if x == nil {
		return undefined
	}
	return fmt.Sprintf("%.3f", *x)
}
