package attribution

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/results/scores"
)

// strongest returns the sentence of the first finding with the strongest outcome.
// Agreement comes last, since it speaks for the run only if all findings have it.
func strongest(findings []Finding) string {
	outcomes := []analysis.Verdict{analysis.Flip, analysis.Shift, analysis.Unresolved, scores.Invalid, analysis.Equivalent}
	for _, outcome := range outcomes {
		for _, f := range findings {
			if f.Outcome == outcome {
				return f.Verdict
			}
		}
	}
	return "The run has no answers for a primary metric, so there is no verdict."
}

func (f Finding) count(verdict analysis.Verdict) int {
	n := 0
	for _, c := range f.Pairs {
		if c.Verdict == verdict {
			n++
		}
	}
	return n
}

func (f Finding) significant() []Effect {
	return slices.DeleteFunc(slices.Concat(f.Effects, f.Interactions), func(e Effect) bool { return !e.Significant() })
}

func isOpen(c scores.Comparison) bool {
	return c.Applies() && c.Valid() && c.Verdict != analysis.Equivalent
}

func (f Finding) outcome() analysis.Verdict {
	switch {
	case len(f.Flips) > 0:
		return analysis.Flip
	case f.count(analysis.Shift) > 0 || len(f.significant()) > 0:
		return analysis.Shift
	case f.count(analysis.Equivalent) > 0 && !slices.ContainsFunc(f.Pairs, isOpen):
		return analysis.Equivalent
	case f.count(scores.Invalid) > 0 && !slices.ContainsFunc(f.Pairs, isOpen):
		return scores.Invalid
	}
	return analysis.Unresolved
}

func (f Finding) sentence(margin float64) string {
	invalid := scores.WhyInvalid(f.Scores)
	switch {
	case f.Outcome == scores.Invalid && invalid == "":
		return "No verdict on " + f.Label() + ": the scores are invalid on the items that the harnesses share."
	case f.Outcome == scores.Invalid:
		return "No verdict on " + f.Label() + ": " + invalid + "."
	case invalid != "":
		return f.validSentence(margin) + " Left out as invalid: " + invalid + "."
	}
	return f.validSentence(margin)
}

func (f Finding) validSentence(margin float64) string {
	subject := f.Label()
	scored := slices.DeleteFunc(slices.Clone(f.Scores), func(s scores.Score) bool { return !s.Estimate.Defined() })
	harnesses := len(slices.DeleteFunc(slices.Clone(f.Scores), func(s scores.Score) bool { return !s.Applies() || !s.Valid() }))
	switch {
	case len(scored) == 0:
		return "No harness has a score on " + subject + "."
	case len(scored) == 1:
		return fmt.Sprintf("Only %s has a score on %s, so there is nothing to compare.", scored[0].Harness, subject)
	case f.Outcome == analysis.Flip:
		return "The sign of " + subject + " " + f.flipClause() + f.caution() + "."
	case f.Outcome == analysis.Shift && f.Neutral == nil:
		return "The value of " + subject + " " + f.shiftClause() + "."
	case f.Outcome == analysis.Shift:
		return "No flip of " + subject + " is established, but its size " + f.shiftClause() + "."
	case f.Outcome == analysis.Equivalent:
		return fmt.Sprintf("The %d harnesses agree on %s to within %s.", harnesses, subject, f.Unit.Amount(margin))
	}
	return fmt.Sprintf("The data can't tell whether %s depends on the harness: no difference among the %d harnesses "+
		"is significant, and they are not shown to agree.", subject, harnesses)
}

func (f Finding) flipClause() string {
	s := f.Smallest
	switch {
	case s == nil:
		return "flips between harnesses whose differences are not recorded, so no factor can be named"
	case s.Corner != nil:
		side := "below"
		if s.Corner.Above {
			side = "above"
		}
		return fmt.Sprintf("depends on %s factors together: it is significantly %s neutral only with %s",
			numberWord(s.Together), side, list(texts(s.Corner.Settings)))
	case s.Size == 1 && len(s.Factors) > 1:
		return "flips with each of " + list(s.Factors) + ", as the other factors allow"
	}
	route := s.Routes[0]
	if s.Size > 1 {
		return fmt.Sprintf("flips when %s factors change together (%s); %s",
			numberWord(s.Size), strings.Join(texts(route.Changes), ", "), route.Pairs[0].Smaller)
	}
	change := route.Changes[0]
	clause := fmt.Sprintf("flips when %s alone changes from %s to %s", change.Factor, change.From, change.To)
	if route.Matched > 1 {
		clause += fmt.Sprintf(", in %d of %d matched pairs", len(route.Pairs), route.Matched)
	}
	if len(route.Where) > 0 {
		clause += " (with " + list(texts(route.Where)) + ")"
	}
	return clause
}

func (s Smaller) String() string {
	switch s.Status {
	case NoneExists:
		return "no smaller change is possible"
	case NoneFlips:
		return "no smaller change flips it"
	case NotRun:
		return "no smaller change was run"
	case PartlyRun:
		return fmt.Sprintf("only %d of the %d smaller changes were run, and no flip is established there", s.Run, s.Possible)
	}
	return "the smaller changes are unresolved"
}

// caution warns unless a flip that the sentence speaks of stands up to the
// items without a pick.
func (f Finding) caution() string {
	var cited []scores.Comparison
	switch s := f.Smallest; {
	case s == nil:
		cited = f.Pairs
	case s.Size == 1 && len(s.Factors) > 1:
		for _, route := range s.Routes {
			cited = append(cited, f.pairsOf(route)...)
		}
	default:
		cited = f.pairsOf(s.Routes[0])
	}
	sound := func(c scores.Comparison) bool {
		s := f.SurvivalOf(c)
		return s != nil && !c.SelectionDependent && (s.Survives == nil || *s.Survives)
	}
	if slices.ContainsFunc(cited, sound) {
		return ""
	}
	return "; items without a pick could account for the flip"
}

func (f Finding) pairsOf(route Route) []scores.Comparison {
	var pairs []scores.Comparison
	for _, p := range route.Pairs {
		pairs = append(pairs, f.Pairs[p.Index])
	}
	return pairs
}

// SurvivalOf returns the worst case of one of f's pairs, or nil if it is no flip.
func (f Finding) SurvivalOf(c scores.Comparison) *Survival {
	for i, s := range f.Flips {
		if s.A.Harness == c.A.Harness && s.B.Harness == c.B.Harness {
			return &f.Flips[i]
		}
	}
	return nil
}

func (f Finding) shiftClause() string {
	significant := f.significant()
	if len(significant) == 0 {
		return "depends on the harness, though no one factor can be named"
	}
	// An interaction's size is not on the scale of an effect's, so effects come first.
	slices.SortStableFunc(significant, func(x, y Effect) int {
		return cmp.Or(cmp.Compare(len(x.Changes), len(y.Changes)), cmp.Compare(math.Abs(y.Estimate.Value), math.Abs(x.Estimate.Value)))
	})
	var factors []string
	for _, e := range significant {
		for _, c := range e.Changes {
			if !slices.Contains(factors, c.Factor) {
				factors = append(factors, c.Factor)
			}
		}
	}
	largest := significant[0]
	name := largest.Name()
	if largest.Within() != "" {
		name += " under " + largest.Within()
	}
	size := f.Unit.Number(largest.Estimate.Value)
	if largest.Estimate.Value >= 0 {
		size = "+" + size
	}
	return fmt.Sprintf("depends on %s: %s moves it by %s %s", list(factors), name, size, f.Unit)
}

func texts[T fmt.Stringer](values []T) []string {
	all := make([]string, len(values))
	for i, value := range values {
		all[i] = value.String()
	}
	return all
}

// list reads like "a, b and c".
func list(words []string) string { return english.WordSeries(words, "and") }

func numberWord(n int) string {
	if words := []string{"no", "one", "two", "three", "four", "five"}; n < len(words) {
		return words[n]
	}
	return strconv.Itoa(n)
}
