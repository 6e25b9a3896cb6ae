package terminal

import (
	"io"

	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/doc/text"
	"github.com/fairprobe/fairprobe/internal/results/attribution"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/task"
)

// Options configures a terminal report.
type Options struct {
	// Detail adds the breakdowns and the exploratory comparisons.
	Detail bool
}

func (o Options) view() doc.View {
	if o.Detail {
		return doc.Detailed
	}
	return doc.Brief
}

// Scores prints Scores.Doc.
func Scores(w io.Writer, scored *scores.Scores, _ task.Description, opts Options) error {
	return text.Write(w, opts.view(), scored.Doc())
}

// AttributionInBrief prints Result.Doc.
func AttributionInBrief(w io.Writer, result *attribution.Result, _ task.Description, opts Options) error {
	if !opts.Detail {
		return text.Write(w, doc.Brief, result.Opening())
	}
	return text.Write(w, opts.view(), result.Doc())
}

// SoftRemarks is Scores.SoftRemarks.
func SoftRemarks(scored *scores.Scores, _ task.Description) []string { return scored.SoftRemarks() }

// P shows a p-value after equals, or as "< 0.001".
func P(p *float64, equals string) string {
	if p == nil || *p < 0.001 {
		return doc.P(p)
	}
	return equals + doc.P(p)
}

const nameInRow = 22

// Attribution is AttributionInBrief.
var Attribution = AttributionInBrief
