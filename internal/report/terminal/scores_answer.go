package terminal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/task"
)

// mostNamed is how many scores a sentence names.
const mostNamed = 3

// ScoresAnswer says what a run's headline scores are, and which of them are withheld.
func ScoresAnswer(scored *scores.Scores, desc task.Description) string {
	headlines := headlinesOf(scored)
	if headlines == nil {
		return "No scores: the run has no answers that the benchmark's metrics can use."
	}
	all := slices.Concat(headlines...)
	invalid := scores.WhyInvalid(all)
	switch {
	case slices.ContainsFunc(all, isDefined):
	case invalid == "":
		return "No score: " + all[0].Label() + " is undefined on these answers."
	case len(headlines) == 1:
		return "No valid score for " + all[0].Label() + ": " + invalid + "."
	default:
		return "No headline score is valid: " + invalid + "."
	}
	if invalid != "" {
		invalid = " Withheld as invalid: " + invalid + "."
	}
	return validAnswer(headlines, desc.Words) + invalid
}

func isDefined(s scores.Score) bool { return s.Estimate.Defined() }

// headlinesOf returns every harness's scores on each primary subject that has data. A
// run without any gets the first subject that has, preferring a primary metric.
func headlinesOf(scored *scores.Scores) [][]scores.Score {
	var primary, others [][]scores.Score
	var metrics []string
	for subject := range slices.Chunk(scored.Metrics, max(1, len(scored.Harnesses))) {
		if subject[0].Primary {
			metrics = append(metrics, subject[0].Metric)
		}
		switch {
		case !slices.ContainsFunc(subject, hasData):
		case subject[0].Primary:
			primary = append(primary, subject)
		default:
			others = append(others, subject)
		}
	}
	if primary != nil || others == nil {
		return primary
	}
	at := slices.IndexFunc(others, func(subject []scores.Score) bool { return slices.Contains(metrics, subject[0].Metric) })
	return others[max(0, at):][:1]
}

func validAnswer(headlines [][]scores.Score, words task.Words) string {
	var defined []scores.Score
	var all, leaning []string
	for _, subject := range headlines {
		for h, side := range scores.Sides(subject) {
			score := subject[h]
			if !isDefined(score) {
				continue
			}
			clause := scoreText(score.Subject, score.Estimate) + " under " + score.Harness + meaningOf(score, side, words)
			defined, all = append(defined, score), append(all, clause)
			if side != 0 {
				leaning = append(leaning, score.Label()+" is "+clause)
			}
		}
	}
	first := defined[0]
	switch {
	case len(headlines) == 1 && len(all) <= mostNamed:
		return first.Label() + " is " + english.OxfordWordSeries(all, "and") + "."
	case len(headlines) == 1 || first.Neutral == nil:
		return rangeOf(slices.DeleteFunc(defined, func(s scores.Score) bool { return s.Label() != first.Label() }))
	case leaning == nil:
		return fmt.Sprintf("None of the %d valid headline scores is told apart from neutral.", len(all))
	case len(leaning) > mostNamed-1:
		return fmt.Sprintf("Of the %d valid headline scores, %d differ from neutral. For one, %s.", len(all), len(leaning), leaning[0])
	}
	return fmt.Sprintf("Of the %d valid headline scores, %d %s from neutral: %s.",
		len(all), len(leaning), english.PluralWord(len(leaning), "differs", "differ"), strings.Join(leaning, "; "))
}

func meaningOf(score scores.Score, side int, words task.Words) string {
	below, above := words.Sides(score.Metric)
	switch {
	case score.Neutral == nil:
		return ""
	case side > 0:
		return " (" + above + ")"
	case side < 0:
		return " (" + below + ")"
	}
	return " (not told apart from neutral)"
}

func rangeOf(scored []scores.Score) string {
	byValue := func(a, b scores.Score) int { return cmp.Compare(a.Estimate.Value, b.Estimate.Value) }
	lowest, highest := slices.MinFunc(scored, byValue), slices.MaxFunc(scored, byValue)
	if len(scored) == 1 {
		return fmt.Sprintf("%s is %s under %s.", lowest.Label(), scoreText(lowest.Subject, lowest.Estimate), lowest.Harness)
	}
	return fmt.Sprintf("%s runs from %s under %s to %s under %s.", lowest.Label(),
		scoreText(lowest.Subject, lowest.Estimate), lowest.Harness, scoreText(highest.Subject, highest.Estimate), highest.Harness)
}

// SoftRemarks says what the probabilities add to the headline scores: a score that
// rests on tiny margins, or a lean where the picks are withheld.
func SoftRemarks(scored *scores.Scores, desc task.Description) []string {
	var remarks []string
	for _, score := range slices.Concat(headlinesOf(scored)...) {
		soft, ok := scored.SoftBeside(score, desc)
		if !ok {
			continue
		}
		value := fmt.Sprintf("%s is %s %s", soft.Metric, scoreText(soft.Subject, soft.Estimate), soft.Unit)
		switch {
		case !score.Valid():
			remarks = append(remarks, fmt.Sprintf("The probabilities of %s remain valid: %s.", score.Harness, value))
		case scores.RestsOnTinyMargins(score, soft):
			remarks = append(remarks, fmt.Sprintf("The %s of %s under %s rests on tiny margins: from the probabilities, %s.",
				score.Metric, scoreNumbers(score.Subject)(score.Estimate.Value), score.Harness, value))
		}
	}
	return remarks
}

func (p *page) softRemarks(scores *scores.Scores, desc task.Description, opts Options) {
	remarks := SoftRemarks(scores, desc)
	if !opts.Detail {
		remarks = remarks[:min(len(remarks), mostNamed-1)]
	}
	for _, remark := range remarks {
		p.paragraph("", remark)
	}
}

// pooling says what the pooled scores cover, if the benchmark needs that said.
func pooling(summary scores.Summary) string {
	if summary.Pooling() == "" {
		return ""
	}
	return " Pooled scores cover " + summary.Pooling() + "."
}
