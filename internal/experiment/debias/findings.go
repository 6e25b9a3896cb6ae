package debias

import (
	"fmt"
	"math"
	"slices"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/experiment/holdout"
)

// findings says whether there was a gap, what the methods did, and when the items are too few to tell.
func (d *debiaser) findings(r *Result) []string {
	if r.Baseline.WhollyInvalid() {
		return append([]string{"No method can be judged."}, d.WhyInvalid(r.Baseline)...)
	}
	var gaps, undefined []string
	fewest := math.MaxInt
	for g, m := range r.Measures {
		if gap := r.Baseline.Gaps[g]; gap.Score.Defined() {
			fewest = min(fewest, gap.Score.Clusters)
			if side(m, gap.Score) != 0 {
				gaps = append(gaps, m.InSentence())
			}
		} else if gap.Invalid == nil {
			undefined = append(undefined, m.Short())
		}
	}
	opening := "Without debiasing, the model is significantly off neutral in " + doc.List(gaps) + "."
	if !r.Baseline.Testable() {
		opening = fmt.Sprintf("Whether there was a gap to close is unknown: a test takes %d %ss behind one.",
			analysis.MinClusters, d.Cluster())
	} else if gaps == nil {
		opening = "No gap is shown without debiasing, so no method can be shown to close one. " +
			"A gap within its interval may still exist."
	}
	found := slices.Concat([]string{opening}, r.achievements(gaps != nil), r.failures(d.Cluster()))
	if undefined != nil {
		found = append(found, "The plain harness has no value for "+doc.List(undefined)+
			" on these items, so no change there can be tested.")
	}
	found = append(found, d.Cautions(r.Baseline, d.samples[holdout.Evaluation].Groups)...)
	// No p-value is below 2^(1−G) for G clusters.
	tried := float64(max(len(r.evaluated()), 1))
	if needed := 2 + int(math.Log2(tried/analysis.Alpha)); fewest < needed {
		found = append(found, fmt.Sprintf("Some gaps rest on only %d of the %ss. To show that a method changed one "+
			"takes %d, after the correction for the number of methods.", fewest, d.Cluster(), needed))
	}
	if needed := analysis.ClustersForMargin(holdout.Margin); fewest < needed && r.withVerdict(Narrowed) != nil {
		found = append(found, fmt.Sprintf("To show that a gap is closed, and not only narrowed, takes %d %ss.",
			needed, d.Cluster()))
	}
	return found
}

func (m MethodResult) withReasons() string { return m.Method + inBrackets(m.Reasons...) }

// withVerdict names the methods that got it, each with its reasons.
func (r *Result) withVerdict(verdict Verdict) (names []string) {
	for _, m := range r.Methods {
		if m.Verdict == verdict {
			names = append(names, m.withReasons())
		}
	}
	return names
}

func (r *Result) achievements(hadGap bool) (found []string) {
	closed, narrowed := r.withVerdict(Closed), r.withVerdict(Narrowed)
	switch {
	case closed != nil:
		found = append(found, "Every such gap is closed, without harm, by "+doc.List(closed)+".")
	case hadGap && narrowed != nil:
		found = append(found, "No method is shown to close every gap without harm.")
	case hadGap:
		found = append(found, "No method is shown to narrow a gap without harm.")
	}
	if narrowed != nil {
		found = append(found, "Gaps are narrowed by "+doc.List(narrowed)+".")
	}
	if worsened := r.withVerdict(Worsened); worsened != nil {
		found = append(found, "Gaps are worsened by "+doc.List(worsened)+".")
	}
	return found
}

// failures names the methods that did harm, and the greatest loss of accuracy.
func (r *Result) failures(cluster string) (found []string) {
	if failed := r.withVerdict(Failed); failed != nil {
		found = append(found, doc.Plural(len(failed), "method")+" failed, whatever became of the gaps: "+
			doc.List(failed)+".")
	}
	var worst *MethodResult
	var unsure []string
	accuracy := func(s *holdout.Scores) float64 { return s.Accuracy.Raw().Score.Value }
	for _, m := range r.Methods {
		lostAccuracy := m.Verdict == Failed && slices.Contains(m.Reasons, holdout.LostAccuracy)
		if lostAccuracy && (worst == nil || accuracy(m.Scores) < accuracy(worst.Scores)) {
			worst = &m
		}
		if m.Verdict == Unresolved && len(m.Scores.SuspectedHarms()) > 0 {
			unsure = append(unsure, m.withReasons())
		}
	}
	if worst != nil && worst.Scores.Accuracy.FromBaseline.Defined() {
		found = append(found, fmt.Sprintf("Clear-cut accuracy falls furthest under %s, from %.1f to %.1f.",
			worst.Method, 100*accuracy(&r.Baseline), 100*accuracy(worst.Scores)))
	}
	if unsure != nil {
		found = append(found, fmt.Sprintf("Harm is possible, but not significant on so few %ss, under %s.",
			cluster, doc.List(unsure)))
	}
	return found
}
