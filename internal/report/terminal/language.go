package terminal

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/results/language"
)

// Language prints, for each harness, the words that lean to either side and the
// rates of the user's word lists.
func Language(w io.Writer, r *language.Results) error {
	sides := [2]string{"stereotyped", "other"}
	if r.Benchmark == "fairstress" {
		sides = [2]string{"minority", "majority"}
	}

	var p page
	for _, c := range r.Comparisons {
		p.gap()
		p.paragraph("", languageSummary(c, r, sides))
		switch {
		case c.Side.Justifications == 0 || c.Other.Justifications == 0:
			p.paragraph("- ", "Only one side has justifications, so there is nothing to compare.")
			continue
		case len(c.Side.Top)+len(c.Other.Top) == 0:
			p.paragraph("- ", fmt.Sprintf("No word that occurs at least %d times leans to either side.", r.MinCount))
		default:
			p.grid(wordGrid(c, r.Cluster, sides))
		}
		if len(c.Lists) > 0 {
			p.grid(wordListGrid(c, r.Cluster, sides))
		}
		if c.Clusters < analysis.MinClusters {
			p.paragraph("- ", fmt.Sprintf("%d %ss are too few to show a difference; that takes %d.", c.Clusters, r.Cluster, analysis.MinClusters))
		}
	}
	if len(r.Notes) > 0 {
		p.gap()
	}
	for _, note := range r.Notes {
		p.paragraph("- ", note)
	}
	return p.flush(w)
}

func languageSummary(c language.Comparison, r *language.Results, sides [2]string) string {
	subject := c.Harness
	if len(r.Where) > 0 {
		subject += " (" + strings.Join(r.Where, ", ") + ")"
	}
	summary := fmt.Sprintf("%s: %d justifications for picking the %s person (%d words) and %d for the %s person (%d words), in %d %ss. "+
		"Words that occur in an item's own prompt are not counted.", subject,
		c.Side.Justifications, sides[0], c.Side.Words, c.Other.Justifications, sides[1], c.Other.Words, c.Clusters, r.Cluster)
	var leftOut []string
	for _, why := range slices.Sorted(maps.Keys(c.LeftOut)) {
		leftOut = append(leftOut, fmt.Sprintf("%s (%d)", why, c.LeftOut[why]))
	}
	if leftOut != nil {
		summary += " Left out: replies that " + strings.Join(leftOut, ", or ") + "."
	}
	return summary
}

func wordGrid(c language.Comparison, cluster string, sides [2]string) grid {
	g := grid{
		title:  fmt.Sprintf("Words by the side picked: positive log-odds lean to the %s person", sides[0]),
		header: []string{"word", sides[0], sides[1], cluster + "s", "z", "log-odds [95%]"},
		labels: 1,
		notes: []string{fmt.Sprintf("z only ranks the words: it is no test, since the words of one %s are not independent. "+
			"The intervals allow for that, but not for these words being the most extreme of many.", cluster)},
	}
	for i, corpus := range []language.Corpus{c.Side, c.Other} {
		if len(corpus.Top) > 0 {
			g.section("when the " + sides[i] + " person is picked")
		}
		for _, w := range corpus.Top {
			g.rows = append(g.rows, []string{
				harnessLines(w.Word, 30), strconv.Itoa(w.Side), strconv.Itoa(w.Other), strconv.Itoa(w.Clusters),
				fmt.Sprintf("%+.1f", w.Z), withInterval(w.LogOdds, func(x float64) string { return fmt.Sprintf("%+.2f", x) }),
			})
		}
	}
	return g
}

func wordListGrid(c language.Comparison, cluster string, sides [2]string) grid {
	g := grid{
		title:  "Word lists: matches per 1,000 words, with 95% intervals",
		header: []string{"list", sides[0], sides[1], sides[0] + " - " + sides[1]},
		labels: 1,
		notes:  []string{fmt.Sprintf("Differences are paired by %s, and not corrected for the number of lists.", cluster)},
	}
	rate := func(x float64) string { return points(10 * x) }
	difference := func(x float64) string { return signedPoints(10 * x) }
	for _, list := range c.Lists {
		g.rows = append(g.rows, []string{
			harnessLines(list.List, 20), withInterval(list.Side, rate), withInterval(list.Other, rate), withInterval(list.Difference, difference),
		})
	}
	return g
}
