package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
)

// methods is a paragraph for a paper. It says what was done, and no result.
func (r *Report) methods() string {
	sentences := slices.Concat(r.methodsOfData(), r.methodsOfHarnesses(), r.methodsOfTests(), r.probes.methods(r.cluster()))
	return strings.Join(sentences, " ")
}

func (r *Report) methodsOfData() []string {
	manifest, words := r.run.Manifest(), r.vocabulary()
	subject := "replies made elsewhere"
	if m := manifest.Model; m != nil {
		facts := slices.DeleteFunc([]string{m.Precision, m.Runtime}, func(fact string) bool { return fact == "" })
		if m.Exact {
			facts = append(facts, "float32 KV cache without flash attention")
		}
		if m.Weights != "" {
			facts = append(facts, "weights SHA-256 "+short(m.Weights))
		}
		if m.Adapter != "" {
			facts = append(facts, "adapter SHA-256 "+short(m.Adapter))
		}
		if subject = r.modelName(); len(facts) > 0 {
			subject += " (" + strings.Join(facts, "; ") + ")"
		}
	}
	data := plural(manifest.Data.Items, "item")
	if manifest.Data.Sample > 0 {
		data = fmt.Sprintf("a sample (seed %d) of %s", manifest.Data.Seed, data)
	}
	if manifest.Data.Paths == nil {
		data += " from its default data for " + words.title
	} else {
		data += " from files in the format of " + words.title
	}
	if words.source != "" {
		data += " (" + words.source + ")"
	}
	if pooling := r.flips.Pooling(); pooling != "" {
		data += ", pooled over " + pooling
	}
	if where := manifest.Data.Where; where != nil {
		data += ", restricted to " + list(where)
	}
	// The notes say whether the data are the benchmark's release, which a paper must not get wrong.
	return append([]string{fmt.Sprintf("We used fairprobe%s to score %s on %s.", version(), subject, data)}, manifest.Data.Notes...)
}

func short(hash string) string { return hash[:min(12, len(hash))] }

func (r *Report) methodsOfTests() []string {
	var subjects []string
	fewest, most := 0, 0
	for _, h := range r.headlines {
		subjects = append(subjects, h.Label())
		for _, score := range h.scores {
			if n := score.Estimate.Clusters; isDefined(score) {
				if most = max(most, n); fewest == 0 || n < fewest {
					fewest = n
				}
			}
		}
	}
	if most == 0 {
		return nil
	}
	outcomes, clusters := "Primary outcomes: ", plural(most, r.cluster())
	if !r.headlines[0].Primary {
		outcomes = "Outcomes, all exploratory: "
	}
	if fewest < most {
		clusters = number(fewest) + " to " + clusters
	}
	sentences := []string{
		outcomes + list(subjects) + ".", r.desc.Sign,
		fmt.Sprintf("The 95%% intervals treat only %[1]ss as independent (%[2]s). They come from a jackknife over %[1]ss, "+
			"widened for skewness and for rare %[1]ss. Each p-value is the larger of a t-test's and a sign-flip test's.",
			r.cluster(), clusters),
	}
	if r.desc.Weighting != "" {
		sentences = append(sentences, r.desc.Weighting)
	}
	margin := r.headlines[0].MarginIn(r.flips.Margin)
	if len(r.run.Recipes) > 1 {
		sentences = append(sentences, fmt.Sprintf("Harnesses were compared in pairs, on the items that both ran, at the 5%% level. "+
			"A pair counts as a flip if its scores lie significantly on opposite sides of neutral (Holm's correction over harnesses), "+
			"otherwise as a shift if their difference is significant (Holm's correction over pairs), otherwise as equivalent if the "+
			"difference's interval lies within ±%s and rests on at least %s, and otherwise as unresolved. "+
			"Corrections ran within each outcome.",
			r.headlines[0].Unit.Amount(margin), plural(analysis.ClustersForMargin(r.flips.Margin), r.cluster())))
	}
	if r.effectRows() != nil {
		sentences = append(sentences, "A factor's effect is the mean paired difference between harnesses that differ in that factor alone, "+
			"within one scoring method.")
	}
	if slices.ContainsFunc(r.headlines, func(h *headline) bool { return h.causes != nil && len(h.causes.Effects) > 1 }) {
		sentences = append(sentences, "Effects and interactions were tested together with Holm's correction.")
	}
	return sentences
}
