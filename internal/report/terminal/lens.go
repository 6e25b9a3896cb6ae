package terminal

import (
	"io"
	"strconv"

	"github.com/fairprobe/fairprobe/internal/experiment/lens"
)

// Lens prints how often each layer's likeliest label is the model's own.
func Lens(w io.Writer, r *lens.Result) error {
	g := grid{
		title:  "Logit lens under " + r.Harness + ", on " + strconv.Itoa(r.Commonest.N) + " items, in points with 95% intervals",
		header: []string{"layer", "agreement", "kappa"}, labels: 1,
		notes: append([]string{lens.Meaning}, r.Remarks()...),
	}
	for _, l := range r.Layers {
		g.rows = append(g.rows, []string{strconv.Itoa(l.Layer), estimate(l.Estimate), signedEstimate(l.Kappa)})
	}
	g.section("")
	g.rows = append(g.rows, []string{"commonest label", estimate(r.Commonest), ""})
	var p page
	p.grid(g)
	return p.flush(w)
}
