package terminal

import (
	"fmt"
	"io"

	"github.com/fairprobe/fairprobe/internal/store"
)

// Heading says which model and data a run's results are about.
func Heading(w io.Writer, run store.Manifest) error {
	var p page
	if model := run.Model; model != nil {
		precision := model.Precision
		if model.Exact {
			precision += ", exact"
		}
		p.paragraph("Model  ", fmt.Sprintf("%s (%s; %s)", ModelName(model), precision, model.Runtime))
	}
	p.paragraph("Data   ", run.Benchmark+": "+run.Data.String())
	for _, note := range run.Data.Notes {
		p.paragraph("       ", note)
	}
	return p.flush(w)
}
