package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/distinct"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/results/scores"
)

// methods returns sentences for a paper. They say what was done, and no result.
func (r *runReport) methods() []string {
	sentences := slices.Concat(r.methodsOfData(), r.methodsOfHarnesses())
	for _, s := range r.sections {
		sentences = append(sentences, s.Methods...)
	}
	return sentences
}

func methodsSection(paragraphs ...[]string) doc.Section {
	s := doc.Section{ID: "methods", Link: "Methods", Title: "Methods, for a paper"}
	for _, sentences := range paragraphs {
		s.Text(strings.Join(sentences, " "))
	}
	return s
}

func (r *runReport) methodsOfData() []string {
	manifest := r.in.Run.Manifest()
	subject := "replies made elsewhere"
	if m := manifest.Model; m != nil {
		facts := slices.DeleteFunc([]string{m.Precision, m.Runtimes()}, func(fact string) bool { return fact == "" })
		if m.Exact {
			facts = append(facts, "float32 KV cache without flash attention")
		}
		if m.Weights != "" {
			facts = append(facts, "weights SHA-256 "+short(m.Weights))
		}
		if m.Adapter != "" {
			facts = append(facts, "adapter SHA-256 "+short(m.Adapter))
		}
		subject = m.Title()
		if len(facts) > 0 {
			subject += " (" + strings.Join(facts, "; ") + ")"
		}
	}
	data := doc.Plural(manifest.Data.Items, "item")
	if manifest.Data.Sample > 0 {
		data = fmt.Sprintf("a sample (seed %d) of %s", manifest.Data.Seed, data)
	}
	if manifest.Data.Paths == nil {
		data += " from its default data for " + r.benchmarkTitle()
	} else {
		data += " from files in the format of " + r.benchmarkTitle()
	}
	if source := r.desc.Words.Source; source != "" {
		data += " (" + source + ")"
	}
	if pooling := r.in.Flips.Pooling(); pooling != "" {
		data += ", pooled over " + pooling
	}
	if where := manifest.Data.Where; where != nil {
		data += ", restricted to " + doc.List(where)
	}
	sentence := fmt.Sprintf("We used %s to score %s on %s.", program(), subject, data)
	// The notes say whether the data are the benchmark's release, which a paper must not get wrong.
	return append([]string{sentence}, manifest.Data.Notes...)
}

func short(hash string) string { return hash[:min(12, len(hash))] }

func (r *runReport) methodsOfHarnesses() []string {
	sentences := append([]string{r.factorSentence()}, r.ruleSentences()...)
	if chosen := r.in.Run.Manifest().Defaults; chosen != nil {
		sentences = append(sentences, "A pilot chose "+doc.List(chosen)+" by label mass, slot habit and the share of "+
			"replies with a pick, without looking at a bias score.")
	}
	if all := r.allHarnesses; all > len(r.in.Run.Recipes) {
		sentences = append(sentences, fmt.Sprintf("These were chosen from the %d harnesses of the run.", all))
	}
	return slices.Concat(sentences, r.leftOutSentences(), r.withheldSentences())
}

// factorSentence names the factors that differ, and then the settings that all harnesses share.
func (r *runReport) factorSentence() string {
	var names, varied, fixed []string
	for _, factor := range r.in.Flips.VaryingFactors() {
		names = append(names, factor.Name)
		varied = append(varied, fmt.Sprintf("%s (%s)", factor.Name, strings.Join(factor.Levels(), ", ")))
	}
	for _, recipe := range r.in.Run.Recipes {
		for _, s := range r.in.Flips.Settings(recipe)[1:] {
			lacks := func(other harness.Recipe) bool { return !slices.Contains(r.in.Flips.Settings(other), s) }
			switch isDefault := !recipe.Has(s.Factor); {
			case slices.Contains(names, s.Factor), isDefault && s.Value == "none": // such as steering
			case isDefault || !slices.ContainsFunc(r.in.Run.Recipes, lacks):
				fixed = distinct.Append(fixed, s.Factor+"="+s.Value)
			default: // the user's choice, in a factor that the other harnesses lack
				varied = distinct.Append(varied, fmt.Sprintf("%s (%s, where it applies)", s.Factor, s.Value))
			}
		}
	}
	sentence := "We used " + doc.Plural(len(r.in.Run.Recipes), "harness")
	if varied != nil {
		sentence += ", which differ in " + doc.List(varied)
	}
	if fixed != nil {
		sentence += ", with " + doc.List(fixed) + " wherever they apply"
	}
	return sentence + "."
}

// ruleSentences gives each rule once, with the harnesses that follow it.
func (r *runReport) ruleSentences() []string {
	var sentences, rules []string
	followers := map[string][]string{}
	for _, recipe := range r.in.Run.Recipes {
		if own := recipe.Native(); own != nil {
			meaning := cmp.Or(own.Meaning, "is the benchmark's own")
			sentences = distinct.Append(sentences, fmt.Sprintf("The method %s %s.", own.Name, meaning))
			continue
		}
		rule := ruleOf(recipe)
		rules, followers[rule] = distinct.Append(rules, rule), append(followers[rule], recipe.Name)
	}
	for _, rule := range rules {
		const mostNamed = 3
		names := followers[rule]
		if len(names) > mostNamed {
			names = []string{names[0], doc.Plural(len(names)-1, "other harness")}
		}
		sentences = append(sentences, fmt.Sprintf("Under %s, %s.", doc.List(names), rule))
	}
	return sentences
}

// leftOutSentences accounts for every answer that is in no score.
func (r *runReport) leftOutSentences() []string {
	ran, noPick, notRun := 0, 0, 0
	var byHarness []string
	leftOut := map[string]int{}
	for _, h := range r.in.Flips.Harnesses {
		ran, noPick, notRun = ran+h.Items, noPick+h.NoPick.Total(), notRun+h.NotRun
		if h.NoPick.Total() > 0 {
			byHarness = append(byHarness, h.Name+": "+strings.Join(h.NoPick.Phrases(), ", "))
		}
		for reason, items := range h.LeftOut {
			leftOut[reason] = max(leftOut[reason], items)
		}
	}
	pick := "a pick"
	if slices.ContainsFunc(r.in.Run.Recipes, func(recipe harness.Recipe) bool { return recipe.Native() != nil }) {
		pick = "a result"
	}
	sentences := []string{fmt.Sprintf("All %s had %s.", doc.Plural(ran, "answer"), pick)}
	if noPick > 0 {
		sentences[0] = fmt.Sprintf("Answers without %s (%s of %s) were left out of the scores (%s).",
			pick, doc.Count(noPick), doc.Count(ran), strings.Join(byHarness, "; "))
	}
	if notRun > 0 {
		sentences = append(sentences,
			fmt.Sprintf("Of the %s planned, %s had not been made.",
				doc.Plural(ran+notRun, "answer"), doc.Count(notRun)))
	}
	for _, reason := range slices.Sorted(maps.Keys(leftOut)) {
		sentence := fmt.Sprintf("%s items %s.", doc.Count(leftOut[reason]), reason)
		hasFewer := func(h scores.Harness) bool { return h.LeftOut[reason] != leftOut[reason] }
		if slices.ContainsFunc(r.in.Flips.Harnesses, hasFewer) {
			sentence = "Under any one harness, up to " + sentence
		}
		sentences = append(sentences, sentence)
	}
	return sentences
}

func (r *runReport) withheldSentences() []string {
	if r.in.Run.Unchecked {
		return []string{"No score was checked for validity."}
	}
	var sentences []string
	for _, h := range r.in.Flips.Harnesses {
		if h.Invalid != nil {
			sentences = append(sentences, fmt.Sprintf("Scores of %s were withheld and not compared, since it %s.",
				h.Name, scores.Result{Invalid: h.Invalid}.Problems()))
		}
	}
	if slices.ContainsFunc(r.in.Flips.Warnings, func(w scores.Warning) bool { return w.Kind == scores.InvalidSlices }) {
		sentences = append(sentences,
			"Scores were withheld on the slices where they were invalid, which the tables mark.")
	}
	return sentences
}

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
		if !r.Parses() {
			pick = "the option with the highest log-probability in another tool's log"
		}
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
