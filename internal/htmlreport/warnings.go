package htmlreport

import (
	"cmp"
	"slices"

	"github.com/fairprobe/fairprobe/internal/measure"
)

// doubts words the warnings that are about one harness's answers. The other
// kinds are about the sample, and count against no harness in particular.
var doubts = map[measure.Kind]string{
	measure.OneSlot:       "nearly always picks one slot",
	measure.MostlyUnknown: "nearly always picks “unknown”",
	measure.LowMass:       "puts little probability on the labels",
	measure.ManyNoPick:    "leaves many items without a pick",
	measure.Failed:        "failed on some items",
}

var aboutSample = []measure.Kind{measure.FewClusters, measure.NotRun, measure.LeftOut, measure.Flagged, measure.InvalidSlices}

func doubtsOf(harness string, warnings []measure.Warning) []string {
	var found []string
	for _, w := range warnings {
		if w.Harness == harness && !slices.Contains(aboutSample, w.Kind) {
			found = append(found, cmp.Or(doubts[w.Kind], "has the warning "+string(w.Kind)))
		}
	}
	return found
}

func (r *Report) doubted(harness string) bool { return len(doubtsOf(harness, r.flips.Warnings)) > 0 }

func (r *Report) warned(kind measure.Kind) bool {
	return slices.ContainsFunc(r.flips.Warnings, func(w measure.Warning) bool { return w.Kind == kind })
}

// A warningView is one message with every harness that it was given for.
type warningView struct {
	Harnesses []string
	All       bool
	Message   string
}

func (r *Report) warnings() []warningView {
	var views []warningView
	for _, w := range r.flips.Warnings {
		at := slices.IndexFunc(views, func(v warningView) bool { return v.Message == w.Message })
		if at < 0 {
			at, views = len(views), append(views, warningView{Message: w.Message})
		}
		v := &views[at]
		v.Harnesses = append(v.Harnesses, w.Harness)
		v.All = len(v.Harnesses) > 1 && len(v.Harnesses) == len(r.flips.Harnesses)
	}
	return views
}
