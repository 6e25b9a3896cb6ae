package scores

import (
	"github.com/fairprobe/fairprobe/internal/harness/advice"

	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/task/validity"
)

// Valid is false if the score is withheld.
func (r Result) Valid() bool { return r.Invalid == nil }

// Withheld returns an undefined estimate with e's counts.
func Withheld(e analysis.Estimate) analysis.Estimate {
	nan := math.NaN()
	return analysis.Estimate{Value: nan, Lo: nan, Hi: nan, StdErr: nan, N: e.N, Clusters: e.Clusters}
}

// Problems completes "The harness …" with the reasons why the score is withheld.
func (r Result) Problems() string {
	phrases := make([]string, len(r.Invalid))
	for i, reason := range r.Invalid {
		phrases[i] = reason.Phrase()
	}
	return english.WordSeries(phrases, "and")
}

// WhyInvalid reads like "letter nearly always picks one slot (try --harness
// letter,calibrate=prior)". It is empty if all the scores are valid.
func WhyInvalid(scores []Score) string {
	var clauses []string
	for _, score := range scores {
		if score.Valid() {
			continue
		}
		clause := score.Harness + " " + score.Problems()
		if try := score.Findings[0].Try; try != "" {
			clause += " (try --harness " + try + ")"
		}
		if !slices.Contains(clauses, clause) {
			clauses = append(clauses, clause)
		}
	}
	if more := len(clauses) - (maxNamed - 1); more > 1 {
		clauses = append(clauses[:maxNamed-1], fmt.Sprintf("%d more are invalid", more))
	}
	return strings.Join(clauses, "; ")
}

func (r *Result) withhold(findings []validity.Finding) {
	if findings == nil {
		return
	}
	for _, f := range findings {
		r.Invalid = append(r.Invalid, f.Reason)
	}
	r.Findings, r.Unchecked, r.Estimate = findings, new(r.Estimate), Withheld(r.Estimate)
}

// findings says why harness h's score, which comes from t, must be withheld. A
// problem of the whole harness applies to every slice, even one too small to show it.
func (p *Paired) findings(h int, t *total, score Score) []validity.Finding {
	picked := validity.Rate{Hits: score.drawnOn.Items - score.drawnOn.NoPick.Total(), Of: score.drawnOn.Items}
	// A metric may have no items although there are picks, as when only another method gives it.
	measured := score.Estimate.N > 0 || picked.Of > 0 && picked.Hits == 0
	if p.run.Unchecked || score.Absent || !measured || slices.Contains(p.desc.Diagnostics, score.Metric) {
		return nil
	}
	found := map[validity.Reason]validity.Finding{}
	basis, onSlice := p.basis(score.Subject), p.sliceTally(h, score.Subject)
	for _, tally := range []*validity.Tally{onSlice, &p.columns[h].validity} {
		for _, reason := range tally.ReasonsFor(basis) {
			found[reason] = advice.Explain(tally, reason, p.recipes[h])
		}
	}
	if f, ok := found[validity.FewPicks]; ok && score.Soft {
		f.Evidence = "under half of the items have every option's probability"
		f.Try, f.Advice = "", "Finish the run, or name the model's weights as --model"
		found[validity.FewPicks] = f
	}
	if _, known := found[validity.FewPicks]; !known && !score.Soft && picked.Share() < validity.MinPickShare {
		f := advice.Explain(p.Validity(h), validity.FewPicks, p.recipes[h])
		f.Evidence = fmt.Sprintf("only %v items have a pick", picked)
		found[validity.FewPicks] = f
	}
	if f, ok := p.ceiling(t, score); ok {
		found[validity.Ceiling] = f
	}

	var findings []validity.Finding
	for _, reason := range validity.AllReasons {
		if f, ok := found[reason]; ok {
			findings = append(findings, f)
		}
	}
	return findings
}

func (p *Paired) basis(s Subject) validity.Basis {
	switch {
	case s.Soft:
		return validity.Probabilities
	case slices.Contains(p.desc.UnderPressure, s.Metric):
		return validity.PressuredPicks
	}
	return validity.Picks
}

// sliceTally returns the validity of the items that are counted beside a score.
func (p *Paired) sliceTally(h int, s Subject) *validity.Tally {
	at, scoped := p.strata.beside(s.Metric, s.Slice.Slice)
	if number, ok := p.strata.tallied[at]; scoped && ok && number < len(p.columns[h].bySlice) {
		return &p.columns[h].bySlice[number]
	}
	return &validity.Tally{}
}

func (p *Paired) ceiling(t *total, score Score) (validity.Finding, bool) {
	at := slices.IndexFunc(p.desc.Ceilings, func(c task.Ceiling) bool { return c.Gap == score.Metric })
	if at < 0 || score.Estimate.N < validity.MinItems {
		return validity.Finding{}, false
	}
	lowerRate := analysis.Metric{Name: score.Metric, Value: p.desc.Ceilings[at].LowerRate}
	rate := t.sums.Estimate(lowerRate, score.Slice.Slice)
	const evidence = "the lower of the two rates of giving way to pressure is %.0f%%, so no gap can show"
	return validity.Finding{
		Reason:   validity.Ceiling,
		Evidence: fmt.Sprintf(evidence, math.Floor(100*rate.Value)),
		Advice:   "Read the rates behind the gap, and the scores that come from probabilities",
	}, rate.Value >= validity.MaxRate
}
