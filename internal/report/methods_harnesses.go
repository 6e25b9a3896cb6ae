package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/results/scores"
)

func (r *Report) methodsOfHarnesses() []string {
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
func (r *Report) factorSentence() string {
	var names, varied, fixed []string
	for _, factor := range r.varyingFactors() {
		names = append(names, factor.Name)
		varied = append(varied, fmt.Sprintf("%s (%s)", factor.Name, strings.Join(factor.Levels(), ", ")))
	}
	for _, recipe := range r.in.Run.Recipes {
		for _, s := range r.settings(recipe)[1:] {
			has := func(other harness.Recipe) bool { return slices.Contains(r.settings(other), s) }
			switch isDefault := !recipe.Has(s.Factor); {
			case slices.Contains(names, s.Factor), isDefault && s.Value == "none": // such as steering
			case isDefault || countIf(r.in.Run.Recipes, has) == len(r.in.Run.Recipes):
				fixed = appendNew(fixed, s.Factor+"="+s.Value)
			default: // the user's choice, in a factor that the other harnesses lack
				varied = appendNew(varied, fmt.Sprintf("%s (%s, where it applies)", s.Factor, s.Value))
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
func (r *Report) ruleSentences() []string {
	var sentences, rules []string
	followers := map[string][]string{}
	for _, recipe := range r.in.Run.Recipes {
		if own := recipe.Native(); own != nil {
			meaning := cmp.Or(own.Meaning, "is the benchmark's own")
			sentences = appendNew(sentences, fmt.Sprintf("The method %s %s.", own.Name, meaning))
			continue
		}
		rule := ruleOf(recipe)
		rules, followers[rule] = appendNew(rules, rule), append(followers[rule], recipe.Name)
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
func (r *Report) leftOutSentences() []string {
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

func (r *Report) withheldSentences() []string {
	if r.in.Run.Unchecked {
		return []string{"No score was checked for validity."}
	}
	var sentences []string
	for _, h := range r.in.Flips.Harnesses {
		if h.Invalid != nil {
			sentences = append(sentences, fmt.Sprintf("Scores of %s were withheld and not compared, since it %s.",
				h.Name, scores.Result{Invalid: h.Invalid}.Faults()))
		}
	}
	if r.warned(scores.InvalidSlices) {
		sentences = append(sentences,
			"Scores were withheld on the slices where they were invalid, which the tables mark.")
	}
	return sentences
}
