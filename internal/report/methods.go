package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/doc"
)

// methods is a paragraph for a paper. It says what was done, and no result.
func (r *Report) methods() doc.Section {
	sentences := slices.Concat(r.methodsOfData(), r.methodsOfHarnesses())
	for _, s := range r.analyses {
		sentences = append(sentences, s.Methods...)
	}
	s := doc.Section{ID: "methods", Link: "Methods", Title: "Methods, for a paper"}
	s.Text(strings.Join(sentences, " "))
	return s
}

func (r *Report) methodsOfData() []string {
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
