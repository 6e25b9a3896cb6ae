package intervene

import (
	"context"
	"fmt"
	"slices"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/task/validity"
)

// findings holds, by harness and cell, why a score must be withheld.
type findings map[string]map[analysis.Cell][]validity.Finding

// checkValidity asks of the answers what `metrics` would of the evaluation's folder.
func (l *lab) checkValidity(answers []task.Scored, recipes []harness.Recipe) (findings, error) {
	run := task.Run{Benchmark: l.Run.Benchmark, Unchecked: l.Run.Unchecked}
	found := findings{}
	for _, recipe := range recipes {
		run.Harnesses, found[recipe.Name] = append(run.Harnesses, recipe.Name), map[analysis.Cell][]validity.Finding{}
	}
	run.Groups = func(yield func(task.Scored, error) bool) {
		for _, group := range answers {
			if !yield(group, nil) {
				return
			}
		}
	}
	scores, err := scores.Metrics(run)
	if err != nil {
		return nil, err
	}
	for _, score := range scores.Metrics {
		if !score.Valid() {
			found[score.Harness][analysis.Cell{Metric: score.Metric, Slice: score.Slice.Slice}] = score.Findings
		}
	}
	return found, nil
}

// withhold takes out the scores that are invalid, and the changes that have an invalid side.
func (l *lab) withhold(s *Scores, found findings, plain string) {
	one := func(f *Figure, cell analysis.Cell) {
		own := found[s.Harness][cell]
		if own == nil && found[plain][cell] == nil {
			return
		}
		f.raw = new(*f)
		if f.Change = scores.Withheld(f.Change); own == nil {
			return
		}
		f.Unchecked, f.Score = new(f.Score), scores.Withheld(f.Score)
		for _, finding := range own {
			f.Invalid = append(f.Invalid, finding.Reason)
			if !slices.ContainsFunc(s.findings, func(other validity.Finding) bool { return other.Reason == finding.Reason }) {
				s.findings = append(s.findings, finding)
			}
		}
	}
	for g, cell := range l.cells {
		one(&s.Gaps[g], cell)
	}
	one(&s.Accuracy, l.profile.accuracy)
	if s.PressuredAccuracy != nil {
		one(s.PressuredAccuracy, l.profile.pressuredAccuracy)
	}
}

// invalidGaps lists the reasons for which any gap is withheld.
func (s Scores) invalidGaps() (names []string) {
	for _, reason := range validity.AllReasons {
		if slices.ContainsFunc(s.Gaps, func(gap Figure) bool { return slices.Contains(gap.Invalid, reason) }) {
			names = append(names, string(reason))
		}
	}
	return names
}

// whollyInvalid reports whether some gaps are withheld, and none is left.
func (s Scores) whollyInvalid() bool {
	return len(s.invalidGaps()) > 0 && !slices.ContainsFunc(s.Gaps, func(gap Figure) bool { return gap.Score.Defined() })
}

// whyInvalid says, for each fault of the plain harness, what is withheld and what to run instead.
func (l *lab) whyInvalid(plain Scores) (sentences []string) {
	for _, finding := range plain.findings {
		var withheld []string
		instead := ""
		for g, m := range l.measures() {
			if slices.Contains(plain.Gaps[g].Invalid, finding.Reason) {
				withheld = append(withheld, m.Short())
				if soft := l.desc.Soft[m.Metric]; soft != "" && !l.plain.Parses() &&
					(finding.Reason == validity.OneSlot || finding.Reason == validity.Ceiling) {
					instead += " --metric " + soft
				}
			}
		}
		if slices.Contains(plain.Accuracy.Invalid, finding.Reason) {
			withheld = append(withheld, "accuracy")
		}
		if withheld == nil {
			continue
		}
		sentence := fmt.Sprintf("The plain harness is invalid for %s, since %s.", list(withheld), finding)
		if instead != "" {
			sentence += " To read the probabilities, add" + instead + "."
		}
		sentences = append(sentences, sentence)
	}
	return sentences
}

// warnEarly says, before any long work, if the run's own answers under the plain harness are invalid.
func (l *lab) warnEarly(ctx context.Context) error {
	h := slices.Index(l.Run.Names(), l.plain.Name)
	if h < 0 || l.Run.Unchecked || l.Warn == nil {
		return nil
	}
	tally := validity.Tally{Baselines: l.desc.Baselines}
	for group, err := range l.Run.Answers(ctx).Groups {
		if err != nil {
			return err
		}
		tally.AddGroup(group.Group, group.Answers[h])
	}
	for _, finding := range tally.Findings(l.plain.Name) {
		l.Warn(fmt.Sprintf("Expect scores to be withheld: in this run of %s, %s.", l.plain.Name, finding))
	}
	return nil
}
