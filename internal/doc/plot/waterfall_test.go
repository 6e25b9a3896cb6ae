package plot

import (
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/analysis"
)

func TestAWaterfallLabelsItsStepsWithTheirChanges(t *testing.T) {
	mark := func(label string, value float64) Mark {
		return Mark{Label: label, Estimate: analysis.Estimate{Value: value, Lo: value - 0.05, Hi: value + 0.05}}
	}
	w := Waterfall{
		Title: "From A to B", Axis: Axis{Neutral: new(0.0), Below: "opposes", Above: "follows"},
		From: mark("A: cloze", -0.1), To: mark("B: letter", 0.14),
		Steps: []Mark{mark("wording", 0.3), mark("method", -0.06)},
	}
	for _, width := range []float64{360, 760} {
		svg := w.Draw(width).SVG()
		for _, want := range []string{"+30.0 [+25.0, +35.0]", "−6.0 [−11.0, −1.0]", "+14.0 [+9.0, +19.0]"} {
			if !strings.Contains(svg, want) {
				t.Errorf("at width %g it lacks %q", width, want)
			}
		}
	}
}
