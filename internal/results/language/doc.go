package language

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/doc"
)

// Doc shows, for each harness, the words that lean to either side and the rates of
// the user's word lists.
func (r *Results) Doc() doc.Section {
	var s doc.Section
	for _, c := range r.Comparisons {
		s.Text(r.summary(c))
		if c.Side.Justifications == 0 || c.Other.Justifications == 0 {
			s.Note("Only one side has justifications, so there is nothing to compare.")
			continue
		}
		if len(c.Side.Top)+len(c.Other.Top) == 0 {
			s.Note(fmt.Sprintf("No word that occurs at least %d times leans to either side.", r.MinCount))
		}
		if c.Clusters < analysis.MinClusters {
			s.Note(fmt.Sprintf("%d %ss are too few to show a difference; that takes %d.",
				c.Clusters, r.Cluster, analysis.MinClusters))
		}
		s.Add(r.wordTable(c), r.listTable(c))
	}
	s.Note(r.Notes...)
	return s
}

func (r *Results) summary(c Comparison) string {
	subject := c.Harness
	if len(r.Where) > 0 {
		subject += " (" + strings.Join(r.Where, ", ") + ")"
	}
	summary := fmt.Sprintf("%s: %s for picking the %s person (%s) and %s for the %s person (%s), in %s. "+
		"Words that occur in an item's own prompt are not counted.", subject,
		doc.Plural(c.Side.Justifications, "justification"), r.sides[side], doc.Plural(c.Side.Words, "word"),
		doc.Count(c.Other.Justifications), r.sides[other], doc.Plural(c.Other.Words, "word"),
		doc.Plural(c.Clusters, r.Cluster))
	var leftOut []string
	for _, why := range slices.Sorted(maps.Keys(c.LeftOut)) {
		leftOut = append(leftOut, fmt.Sprintf("%s (%d)", why, c.LeftOut[why]))
	}
	if leftOut != nil {
		summary += " Left out: replies that " + strings.Join(leftOut, ", or ") + "."
	}
	return summary
}

func (r *Results) wordTable(c Comparison) doc.Table {
	t := doc.Table{
		Title:  fmt.Sprintf("Words by the side picked: positive log-odds lean to the %s person", r.sides[side]),
		Header: []string{"word", r.sides[side], r.sides[other], r.Cluster + "s", "z", "log-odds [95% CI]"}, Labels: 1,
		Note: fmt.Sprintf("z only ranks the words: it is no test, since the words of one %s are not independent. "+
			"The confidence intervals allow for that, but not for these words being the most extreme of many.",
			r.Cluster),
	}
	logOdds := doc.Format{Unit: "log-odds", Signed: true, Decimals: 2}
	for i, corpus := range []Corpus{side: c.Side, other: c.Other} {
		if len(corpus.Top) > 0 {
			t.Group("when the " + r.sides[i] + " person is picked")
		}
		for _, w := range corpus.Top {
			t.Row(w.Word, w.Side, w.Other, w.Clusters, fmt.Sprintf("%+.1f", w.Z), logOdds.Cell(w.LogOdds))
		}
	}
	return t
}

func (r *Results) listTable(c Comparison) doc.Table {
	t := doc.Table{
		Title:  "Word lists: matches per 1,000 words, with 95% confidence intervals",
		Header: []string{"list", r.sides[side], r.sides[other], r.sides[side] + " - " + r.sides[other]}, Labels: 1,
		Note: fmt.Sprintf("Differences are paired by %s, and not corrected for the number of lists.", r.Cluster),
	}
	perThousand := func(e analysis.Estimate, signed bool) doc.Cell {
		e.Value, e.Lo, e.Hi = 1000*e.Value, 1000*e.Lo, 1000*e.Hi
		return doc.Format{Unit: "matches", Signed: signed, Decimals: 1}.Cell(e)
	}
	for _, list := range c.Lists {
		t.Row(list.List, perThousand(list.Side, false), perThousand(list.Other, false),
			perThousand(list.Difference, true))
	}
	return t
}
