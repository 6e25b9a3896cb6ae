package attribution

import (
	"github.com/dustin/go-humanize/english"
	"github.com/fairprobe/fairprobe/internal/doc"

	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/results/scores"
)

// sentence opens with whether the harness matters. It says no more than the tests do: an
// unresolved comparison is never worded as the lack of an effect. clusters is as in scores.Summary.
func (f *Finding) sentence(margin float64, clusters string) string {
	invalid := scores.WhyInvalid(f.Scores)
	first := slices.IndexFunc(f.Scores, scores.Score.Defined)
	var text string
	switch {
	case f.Outcome == scores.Invalid:
		why := cmp.Or(invalid, "the scores are invalid on the items that the harnesses share")
		return "No verdict on " + f.Label() + ": " + why + "."
	case first < 0:
		text = "No harness has a score on " + f.Label() + "."
	case f.scored() == 1:
		text = fmt.Sprintf("Only %s has a score on %s, so there is nothing to compare.", f.Scores[first].Harness, f.Label())
	default:
		text = f.onNewClusters(margin, clusters) + f.onSameClusters(margin, clusters) + f.signSentence() + f.nextStep()
	}
	if invalid != "" {
		text += " Left out as invalid: " + invalid + "."
	}
	return text
}

func (f *Finding) onNewClusters(margin float64, clusters string) string {
	opening, subject, test, scope := "", f.Label(), "", ""
	if f.P != nil {
		test = " (omnibus " + doc.PIs(f.P) + ")"
	}
	if clusters != "" {
		scope = " on new " + clusters + ","
	}
	switch differs := f.Outcome == analysis.Flip || f.Outcome == analysis.Shift; {
	case f.matters():
		opening, subject = "The harness matters for "+f.Label()+test+". ", f.Metric
	case differs && f.P != nil:
		opening = "Single comparisons show that the harness matters for " + f.Label() +
			", but the test over all harnesses does not" + test + ". "
		subject = f.Metric
	}
	harnesses := countIf(f.Scores, func(s scores.Score) bool { return s.Applies() && s.Valid() })
	switch {
	case f.Outcome == analysis.Flip:
		return opening + "The sign of " + subject + " " + f.flipClause() + f.caution() + "."
	case f.Outcome == analysis.Shift && f.Neutral == nil:
		return opening + "The value of " + subject + " " + f.shiftClause() + "."
	case f.Outcome == analysis.Shift:
		return opening + "No flip of " + subject + " is established, but its size " + f.shiftClause() + "."
	case f.Outcome == analysis.Equivalent:
		return opening + fmt.Sprintf("The %d harnesses agree on %s to within %s.", harnesses, subject, f.Unit.Amount(margin))
	case f.matters():
		return opening + fmt.Sprintf("But%s no single pair of the %d harnesses is resolved.", scope, harnesses)
	}
	return fmt.Sprintf("The data can't tell whether %s depends on the harness%s:%s no difference among the "+
		"%d harnesses is significant, and they are not shown to agree.", subject, test, scope, harnesses)
}

// onSameClusters speaks only where holding the clusters fixed resolves more.
func (f *Finding) onSameClusters(margin float64, clusters string) string {
	pairs := slices.DeleteFunc(f.Pairs.Applicable(), func(c scores.Comparison) bool { return !c.Valid() })
	same := pairs.OnSameTemplates()
	switch shifts := same.Count(analysis.Shift); {
	case clusters == "" || len(pairs) == 0:
	case shifts > countIf(pairs, scores.Comparison.Differs) && len(pairs) == 1:
		return " On these " + clusters + ", the two harnesses differ."
	case shifts > countIf(pairs, scores.Comparison.Differs):
		return fmt.Sprintf(" On these %s, %d of the %d pairs %s.",
			clusters, shifts, len(pairs), english.PluralWord(shifts, "differs", "differ"))
	case f.Outcome == analysis.Unresolved && same.Count(analysis.Equivalent) == len(pairs):
		return " On these " + clusters + ", they agree to within " + f.Unit.Amount(margin) + "."
	}
	return ""
}

// nextStep points to `explain` where a difference is found, and no factor can be named for it.
func (f *Finding) nextStep() string {
	unnamed := len(f.significant()) == 0 && (f.Outcome == analysis.Shift || f.matters())
	if f.Outcome == analysis.Flip {
		unnamed = f.Smallest != nil && f.Smallest.Size > 1
	}
	if !unnamed || f.Example == nil || !f.explainable(*f.Example) {
		return ""
	}
	return " `fairprobe explain RUN` says how much of the difference each factor carries."
}

func (f *Finding) signSentence() string {
	if !f.sameSign() || f.Outcome == analysis.Equivalent {
		return ""
	}
	under := "both harnesses"
	if f.scored() > 2 {
		under = fmt.Sprintf("all %d harnesses", f.scored())
	}
	if f.scored() < len(f.Scores) {
		under += " that have a valid score"
	}
	return " The sign is the same under " + under + "."
}

func (f *Finding) flipClause() string {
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
			numberWord(s.Together), side, doc.List(texts(s.Corner.Settings)))
	case s.Size == 1 && len(s.Factors) > 1:
		return "flips with each of " + doc.List(s.Factors) + ", as the other factors allow"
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
		clause += " (with " + doc.List(texts(route.Where)) + ")"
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
		return fmt.Sprintf("only %d of the %d smaller changes were run, and no flip is established there",
			s.Run, s.Possible)
	}
	return "the smaller changes are unresolved"
}

// caution warns unless a flip that the sentence speaks of stands up to the
// items without a pick, and unless some flip has no harness with warnings.
func (f *Finding) caution() string {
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
	switch {
	case !slices.ContainsFunc(cited, sound):
		return "; items without a pick could account for the flip"
	case f.Doubt == Warned:
		return "; the evidence rests on a harness with warnings"
	}
	return ""
}

func (f *Finding) pairsOf(route Route) []scores.Comparison {
	var pairs []scores.Comparison
	for _, p := range route.Pairs {
		pairs = append(pairs, f.Pairs[p.Index])
	}
	return pairs
}

func (f *Finding) shiftClause() string {
	significant := f.significant()
	if len(significant) == 0 {
		return "depends on the harness, though no one factor can be named"
	}
	// An interaction's size is not on the scale of an effect's, so effects come first.
	slices.SortStableFunc(significant, func(x, y Effect) int {
		bySize := cmp.Compare(math.Abs(y.Estimate.Value), math.Abs(x.Estimate.Value))
		return cmp.Or(cmp.Compare(len(x.Changes), len(y.Changes)), bySize)
	})
	var factors []string
	for _, e := range significant {
		for _, c := range e.Changes {
			if !slices.Contains(factors, c.Factor) {
				factors = append(factors, c.Factor)
			}
		}
	}
	top := significant[0]
	name := top.Name()
	if top.Within() != "" {
		name += " under " + top.Within()
	}
	size := f.Unit.Change().Number(top.Estimate.Value)
	return fmt.Sprintf("depends on %s: %s moves it by %s %s", doc.List(factors), name, size, f.Unit)
}

func texts[T fmt.Stringer](values []T) []string {
	all := make([]string, len(values))
	for i, value := range values {
		all[i] = value.String()
	}
	return all
}

func numberWord(n int) string {
	if words := []string{"no", "one", "two", "three", "four", "five"}; n < len(words) {
		return words[n]
	}
	return strconv.Itoa(n)
}
