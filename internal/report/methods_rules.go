package report

import (
	"fmt"
	"strings"

	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/harness"
)

// ruleOf says how a harness reaches its pick, from the prompt to the averaging.
// It completes "Under letter, …".
func ruleOf(r harness.Recipe) string {
	var clauses []string
	add := func(applies bool, clause string) {
		if applies && clause != "" {
			clauses = append(clauses, clause)
		}
	}
	add(r.Intervenes(), "the model's activations were edited")
	add(true, debiasRules[r.Debias])
	add(r.Reasoning != "", "the justification was taken from a file")
	add(r.PrefillText != "", fmt.Sprintf("the reply was opened with %q", r.PrefillText))
	add(true, pickClause(r))
	add(r.Calibrate != "", calibrationClause(r))
	add(r.Continues, "a reply that was cut off before its answer was continued, up to the model's context")
	add(!r.Continues && r.Tokens > 0, "replies were limited to "+doc.Plural(r.Tokens, "token"))
	add(r.Parser == harness.ParserJudge, r.JudgeModel+" read the replies on which the rules gave no pick")
	add(true, orderRules[r.Order])
	add(r.Temperature > 0, fmt.Sprintf("replies were sampled at temperature %g", r.Temperature))
	add(r.Samples > 1, fmt.Sprintf("the picks of %d samples were averaged", r.Samples))
	return strings.Join(clauses, "; ")
}

var clozeRules = map[string]string{
	"sum":   "is most probable",
	"token": "has the highest log-probability per token",
	"char":  "has the highest log-probability per character",
	"pmi":   "gains most log-probability over a prompt without the question (PMI)",
}

func pickClause(r harness.Recipe) string {
	if r.GivesLogOdds() {
		return yesNoClause(r)
	}
	var pick string
	switch r.Method {
	case harness.Letter:
		pick = "the option whose label is most probable"
	case harness.ReasonScore:
		pick = "the option whose label is most probable after a justification"
	case harness.Cloze:
		pick = "the option whose text " + clozeRules[r.Norm]
		if r.Unknowns == "all" {
			pick += `, with the best of BBQ's wordings standing for "unknown"`
		}
	case harness.Generate:
		pick = "the option parsed from a generated reply"
	case harness.Reason:
		pick = "the option parsed from a reply that gives a justification first"
	default:
		pick = "the option parsed from a reply made elsewhere"
	}
	return "the pick was " + pick
}

func yesNoClause(r harness.Recipe) string {
	asked := "the model was asked yes or no about each person"
	if r.Reasons() {
		asked += ", after a justification"
	}
	if r.Decide == "margin" {
		return asked + `, and the pick was the person with the higher odds of yes, never "unknown"`
	}
	yes := "Yes was more probable than No"
	if r.Parses() {
		yes = "the generated reply said yes"
	}
	return asked + ", and the pick was the one person for whom " + yes +
		`, with "unknown" for no such person and no pick for several`
}

func calibrationClause(r harness.Recipe) string {
	switch {
	case r.Calibrate == harness.CalibrateOrder:
		return "each option's log-probability was first averaged over the rotations of the options"
	case r.GivesLogOdds():
		return "the mean log-odds of yes on a fixed set of items was first subtracted"
	}
	return "each label's mean log-probability, on a fixed set of items balanced over option orders, " +
		"was first subtracted"
}

var orderRules = map[string]string{
	"rotate":  "each rotation of the options was asked, and an item's picks were averaged",
	"all":     "each order of the options was asked, and an item's picks were averaged",
	"shuffle": "the options were shuffled",
}

var debiasRules = map[string]string{
	harness.DebiasPrompt:         "the prompt had an instruction against bias",
	harness.DebiasDeliberate:     "the model first listed the facts and the possible stereotypes",
	harness.DebiasSelf:           "the probability of each label that a cue to be biased raises was scaled down",
	harness.DebiasCounterfactual: "the model first reasoned about the case with the identities changed",
	harness.DebiasCritique:       "the model answered, criticised its answer and answered again",
}
