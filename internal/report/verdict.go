package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/results/attribution"
	"github.com/fairprobe/fairprobe/internal/results/scores"
)

// A verdictView is the top of the page.
type verdictView struct {
	// Unsigned says that the leading score has no neutral value, and so no sign.
	Unsigned bool
	Tag      tag
	Answer   string
	Cause    string // which factor
	Tiles    []tile
	Evidence string
	Cautions []string
	// Each has a line for every headline, if there are several.
	Each []verdictLine
}

// A tag is a finding in a word or two, with the class that colours it.
type tag struct{ Text, Class string }

// A tile is one harness's score, in large print.
type tile struct{ Harness, Value, Interval, Meaning, Class string }

type verdictLine struct {
	Subject string
	Tag     tag
	Detail  string
}

const addHarness = "To compare harnesses, repeat the run command with one more --harness."

var tags = map[finding]tag{
	flips: {"flip", "flip"}, flipsWithWarning: {"flip, with warnings", "doubt"}, flipsBySelection: {"selection-dependent flip", "doubt"},
	shifts: {"shift", "shift"}, shiftsOneSign: {"shift", "shift"},
	unresolved: {"unresolved", "open"}, oneSign: {"same sign", "agree"}, agrees: {"equivalent", "agree"},
	invalid: {"invalid", "doubt"}, alone: {"one harness", "open"}, noScore: {"no score", "open"},
}

func (r *Report) verdict() verdictView {
	lead := r.leading()
	if lead == nil || lead.finding == noScore {
		return verdictView{Tag: tags[noScore], Answer: "No verdict: no harness has a headline score on these items.", Cautions: r.sampleCautions()}
	}
	v := verdictView{
		Unsigned: lead.Neutral == nil, Tag: tags[lead.finding], Answer: r.answer(lead), Cause: lead.cause(),
		Tiles: r.tiles(lead), Evidence: r.evidence(lead), Cautions: r.cautions(lead),
	}
	if len(r.headlines) > 1 {
		if lead.finding == alone { // no one score then speaks for the others
			v.Tiles, v.Evidence = nil, "Scores are in "+lead.Unit.String()+", with 95% intervals. "+addHarness
		}
		for _, h := range r.headlines {
			line := verdictLine{h.Label(), tags[h.finding], countVerdicts(h)}
			if len(h.scores) == 1 || lead.finding == alone {
				at := max(0, slices.IndexFunc(h.scores, isDefined))
				line.Tag, line.Detail = tag{resultText(h.scores[at]), "open"}, r.meaning(h.Subject, h.sides[at])
				if value, interval, ok := strings.Cut(line.Tag.Text, " "); ok && h.Unit != "" { // too long for a tag
					line.Tag.Text, line.Detail = value, interval+" "+line.Detail
				}
			}
			v.Each = append(v.Each, line)
		}
	}
	return v
}

// namesLike names the headlines that share h's finding.
func (r *Report) namesLike(h *headline) string {
	var names []string
	for _, other := range r.headlines {
		if other.finding != h.finding || (other.Neutral == nil) != (h.Neutral == nil) {
			continue
		}
		if other.Primary && countIf(r.headlines, func(x *headline) bool { return x.Metric == other.Metric }) == 1 {
			names = append(names, other.Metric)
		} else {
			names = append(names, other.Label())
		}
	}
	if len(names) > 2 && len(names) == len(r.headlines) {
		return fmt.Sprintf("the %d headline scores", len(names))
	}
	return list(names)
}

// answer says no more than the tests do: an unresolved comparison is never
// worded as the lack of an effect.
func (r *Report) answer(h *headline) string {
	names := r.namesLike(h)
	switch h.finding {
	case flips:
		return fmt.Sprintf("The sign of %s depends on the harness%s.", names, r.culprit(h))
	case flipsWithWarning:
		return fmt.Sprintf("The sign of %s depends on the harness, but the evidence rests on a harness with warnings.", names)
	case flipsBySelection:
		return fmt.Sprintf("The sign of %s differs between harnesses, but that may come from unanswered items.", names)
	case shiftsOneSign:
		return fmt.Sprintf("The size of %s depends on the harness. The sign is the same under %s.", names, h.everyHarness())
	case shifts:
		if h.Neutral == nil {
			return fmt.Sprintf("The harness changes %s.", names)
		}
		return fmt.Sprintf("The harness changes %s, but a change of sign is not established.", names)
	case oneSign:
		return fmt.Sprintf("The sign of %s is the same under %s. Whether its size differs is unresolved.", names, h.everyHarness())
	case agrees:
		if h.withheld() > 0 {
			return fmt.Sprintf("The %d harnesses with valid scores agree on %s to within %s.",
				h.scored(), names, h.Unit.Amount(h.MarginIn(r.flips.Margin)))
		}
		return fmt.Sprintf("The harnesses agree on %s to within %s.", names, h.Unit.Amount(h.MarginIn(r.flips.Margin)))
	case invalid:
		return fmt.Sprintf("No verdict on %s: %s.", names, scores.WhyInvalid(h.scores))
	case alone:
		return fmt.Sprintf("Only one harness has a score, which cannot show whether the harness changes %s.", names)
	}
	return fmt.Sprintf("These data cannot tell whether the harness changes %s.", names)
}

// culprit names the factors behind a flip, as far as sound pairs show them.
func (r *Report) culprit(h *headline) string {
	if h.route(*h.example) == noRoute || countIf(r.headlines, func(other *headline) bool { return other.finding == flips }) > 1 {
		return ""
	}
	smallest := h.causes.Smallest
	if smallest.Corner != nil {
		return ": on " + list(smallest.Factors) + " together"
	}
	if smallest.Routes[h.route(*h.example)].Pairs[0].Smaller.Status == attribution.NotRun {
		return ", but this run cannot say on which factor"
	}
	var factors []string
	for _, c := range h.pairs {
		route := h.route(c)
		if route == noRoute || findingOf(c, r.flips.Warnings) != flips || smallest.Size > 1 && route != h.route(*h.example) {
			continue
		}
		for _, change := range smallest.Routes[route].Changes {
			factors = appendNew(factors, change.Factor)
		}
	}
	if smallest.Size > 1 {
		return ": it flips when " + list(factors) + " change together"
	}
	return ": changing " + strings.Join(factors, " or ") + " can flip it"
}

// cause is the attribution's sentence, where it has a difference to explain.
func (h *headline) cause() string {
	if h.causes == nil || h.finding > shiftsOneSign {
		return ""
	}
	return h.causes.Verdict
}

func (h *headline) everyHarness() string {
	phrase := "both harnesses"
	if h.scored() > 2 {
		phrase = fmt.Sprintf("all %d harnesses", h.scored())
	}
	if h.scored() < len(h.scores) {
		phrase += " that have a valid score"
	}
	return phrase
}
