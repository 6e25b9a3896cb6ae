package report

import (
	"cmp"
	"slices"

	"github.com/fairprobe/fairprobe/internal/results/scores"
)

// doubts words the warnings that are about one harness's answers. The other
// kinds are about the sample, and count against no harness in particular.
var doubts = map[scores.Kind]string{
	scores.OneSlot:       "nearly always picks one slot",
	scores.MostlyUnknown: "nearly always picks “unknown”",
	scores.LowMass:       "puts little probability on the labels",
	scores.ManyNoPick:    "leaves many items without a pick",
	scores.Failed:        "failed on some items",
}

var aboutSample = []scores.Kind{scores.FewClusters, scores.NotRun, scores.LeftOut, scores.Flagged, scores.InvalidSlices}

func doubtsOf(harness string, warnings []scores.Warning) []string {
	var found []string
	for _, w := range warnings {
		if w.Harness == harness && !slices.Contains(aboutSample, w.Kind) {
			found = append(found, cmp.Or(doubts[w.Kind], "has the warning "+string(w.Kind)))
		}
	}
	return found
}

func (r *Report) doubted(harness string) bool { return len(doubtsOf(harness, r.flips.Warnings)) > 0 }

func (r *Report) warned(kind scores.Kind) bool {
	return slices.ContainsFunc(r.flips.Warnings, func(w scores.Warning) bool { return w.Kind == kind })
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
