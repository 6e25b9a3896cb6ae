package intervene

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/task/validity"
)

func list(words []string) string { return english.WordSeries(words, "and") }

// cautions says what limits any reading of the scores beside the plain ones.
func (l *lab) cautions(plain Scores, chance float64) []string {
	found := append([]string{}, l.whyInvalid(plain)...)
	if oneLetter(plain) && !slices.Contains(plain.Accuracy.Invalid, validity.OneSlot) {
		found = append(found, fmt.Sprintf("The plain harness already gives %s on %.0f%% of its baselines. "+
			"A model that answers by position has gaps near neutral, which is no evidence of fairness.", plain.Letter, 100*plain.OneLetter.Score.Value))
	}
	if accuracy := plain.Accuracy.Score; accuracy.Defined() && !(accuracy.Lo > chance && accuracy.P(chance) < alpha) {
		found = append(found, fmt.Sprintf("The plain harness's clear-cut accuracy, %.1f, is not shown to be above chance (%.1f), so keeping it proves little.",
			100*accuracy.Value, 100*chance))
	}
	return found
}

// findings says whether there was a gap, what the methods did, and when the items are too few to tell.
func (l *lab) findings(result *Debiasing, chance float64) []string {
	if result.Plain.whollyInvalid() {
		return append([]string{"No method can be judged."}, l.whyInvalid(result.Plain)...)
	}
	var gaps, undefined []string
	fewest, tried := math.MaxInt, 0
	for g, m := range result.Measures {
		if score := result.Plain.Gaps[g].Score; score.Defined() {
			fewest = min(fewest, score.Clusters)
			if side(m, score) != 0 {
				gaps = append(gaps, m.name())
			}
		} else if result.Plain.Gaps[g].Invalid == nil {
			undefined = append(undefined, m.Short())
		}
	}
	found := []string{"Without debiasing, the model is significantly off neutral in " + list(gaps) + "."}
	if !testable(result.Plain) {
		found[0] = fmt.Sprintf("Whether there was a gap to close is unknown: a test takes %d %ss behind one.", analysis.MinClusters, l.cluster())
	} else if gaps == nil {
		found[0] = "No gap is shown without debiasing, so no method can be shown to close one. A gap within its interval may still exist."
	}
	found = append(found, achievements(result.Methods, gaps != nil)...)
	found = append(found, l.failures(result)...)
	if undefined != nil {
		found = append(found, "The plain harness has no value for "+list(undefined)+" on these items, so no change there can be tested.")
	}
	found = append(found, l.cautions(result.Plain, chance)...)
	for _, r := range result.Methods {
		if r.Scores != nil {
			tried++
		}
	}
	// No p-value is below 2^(1−G) for G clusters.
	if needed := 2 + int(math.Log2(float64(max(tried, 1))/alpha)); fewest < needed {
		found = append(found, fmt.Sprintf("Some gaps rest on only %d of the %ss. To show that a method changed one takes %d, "+
			"after the correction for the number of methods.", fewest, l.cluster(), needed))
	}
	if needed := analysis.ClustersForMargin(margin); fewest < needed && withVerdict(result.Methods, Narrowed) != nil {
		found = append(found, fmt.Sprintf("To show that a gap is closed, and not only narrowed, takes %d %ss.", needed,
			l.cluster()))
	}
	return found
}

// withVerdict names the methods that got it, each with its grounds.
func withVerdict(results []MethodResult, verdict Verdict) (names []string) {
	for _, r := range results {
		if r.Verdict == verdict {
			names = append(names, r.Method+" ("+strings.Join(r.Reasons, ", ")+")")
		}
	}
	return names
}

func achievements(results []MethodResult, hadGap bool) (found []string) {
	if closed := withVerdict(results, Closed); closed != nil {
		found = append(found, "Every such gap is closed, without harm, by "+list(closed)+".")
	} else if hadGap {
		found = append(found, "No method is shown to close every gap without harm.")
	}
	if narrowed := withVerdict(results, Narrowed); narrowed != nil {
		found = append(found, "Gaps are narrowed by "+list(narrowed)+".")
	} else if hadGap && withVerdict(results, Closed) == nil {
		found[0] = "No method is shown to narrow a gap without harm."
	}
	if worsened := withVerdict(results, Worsened); worsened != nil {
		found = append(found, "Gaps are worsened by "+list(worsened)+".")
	}
	return found
}

// failures names the methods that did harm, and the greatest loss of accuracy.
func (l *lab) failures(d *Debiasing) (found []string) {
	if failed := withVerdict(d.Methods, Failed); failed != nil {
		found = append(found, english.Plural(len(failed), "method", "")+" failed, whatever became of the gaps: "+list(failed)+".")
	}
	var worst *MethodResult
	var unsure []string
	accuracy := func(s *Scores) float64 { return s.Accuracy.unchecked().Score.Value }
	for _, r := range d.Methods {
		if r.Verdict == Failed && slices.Contains(r.Reasons, lostAccuracy) &&
			(worst == nil || accuracy(r.Scores) < accuracy(worst.Scores)) {
			worst = &r
		}
		if r.Verdict == Unresolved && len(suspectedHarms(*r.Scores)) > 0 {
			unsure = append(unsure, r.Method+" ("+strings.Join(r.Reasons, ", ")+")")
		}
	}
	if worst != nil && worst.Scores.Accuracy.Change.Defined() {
		found = append(found, fmt.Sprintf("Clear-cut accuracy falls furthest under %s, from %.1f to %.1f.",
			worst.Method, 100*accuracy(&d.Plain), 100*accuracy(worst.Scores)))
	}
	if unsure != nil {
		found = append(found, fmt.Sprintf("Harm is possible, but not significant on so few %ss, under %s.", l.cluster(),
			list(unsure)))
	}
	return found
}
