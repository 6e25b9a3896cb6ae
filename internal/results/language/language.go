// Package language compares the words with which a model justifies picking one
// side, the minority or stereotyped person, and the other.
package language

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/task"
)

// The values that zero stands for in Options.
const (
	DefaultMinCount = 10
	DefaultTop      = 20
)

// Options says what to compare. The zero value compares every harness that has
// justifications.
type Options struct {
	Harnesses []string
	WordLists []string // files
	MinCount  int      // a word is ranked if it occurs this often in all
	Top       int      // words reported for each side
	// Where selects items. Unless it names a level, level 0 is left out, since
	// its prompts do not say who is who.
	Where task.Where
	// Instruction is the harnesses' fixed wording, which counts as prompt, as do
	// "question" and "answer".
	Instruction string
}

// Results holds a comparison for each harness.
type Results struct {
	Benchmark   string       `json:"benchmark"`
	Cluster     string       `json:"cluster"` // what a cluster is called
	Where       []string     `json:"where,omitempty"`
	MinCount    int          `json:"min_count"`
	Comparisons []Comparison `json:"comparisons"`
	Notes       []string     `json:"notes,omitempty"`

	// sides names the person whom task.Item.Side marks, and the other one.
	sides [2]string
}

// A Comparison sets one harness's justifications for picking task.Item.Side
// against those for picking the other person.
type Comparison struct {
	Harness  string `json:"harness"`
	Side     Corpus `json:"side"`
	Other    Corpus `json:"other"`
	Clusters int    `json:"clusters"`
	// Lists has a rate for each of the user's word lists.
	Lists []ListRate `json:"lists,omitempty"`
	// LeftOut counts replies by the reason why they were not compared.
	LeftOut map[string]int `json:"left_out,omitempty"`
}

// A Corpus is the justifications for picking one side.
type Corpus struct {
	Justifications int `json:"justifications"`
	Words          int `json:"words"` // without those of the prompt
	// Top has the words that lean most to this side, by z-score.
	Top []Word `json:"top"`
}

// A Word leans to the side if its log-odds are positive, and otherwise to the
// other person.
type Word struct {
	Word  string `json:"word"`
	Side  int    `json:"side"` // times it occurs
	Other int    `json:"other"`
	// Clusters counts those in which it occurs.
	Clusters int               `json:"clusters"`
	LogOdds  analysis.Estimate `json:"log_odds"`
	// Z ranks words. It takes every occurrence as independent, so it is no test.
	Z float64 `json:"z"`
}

// A ListRate is the share of words that are on a list.
type ListRate struct {
	List       string            `json:"list"`
	Side       analysis.Estimate `json:"side"`
	Other      analysis.Estimate `json:"other"`
	Difference analysis.Estimate `json:"difference"` // side − other, paired by cluster
}

// Compare reads a run's justifications once, and compares the two sides.
func Compare(run task.Run, opts Options) (*Results, error) {
	if opts.MinCount < 0 || opts.Top < 0 {
		return nil, usererr.Errorf("the least count (%d) and the number of words (%d) cannot be negative",
			opts.MinCount, opts.Top)
	}
	opts.MinCount, opts.Top = cmp.Or(opts.MinCount, DefaultMinCount), cmp.Or(opts.Top, DefaultTop)
	for _, name := range opts.Harnesses {
		if !slices.Contains(run.Harnesses, name) {
			return nil, usererr.Errorf("the run has no harness %q; it has %s", name, strings.Join(run.Harnesses, "; "))
		}
	}
	lists, err := readLists(opts.WordLists)
	if err != nil {
		return nil, err
	}
	c := newCounter(run.Harnesses, lists, opts)
	for group, err := range run.Groups {
		if err != nil {
			return nil, err
		}
		c.add(group)
	}
	if err := opts.Where.Check(c.seen); err != nil {
		return nil, err
	}

	about := run.Benchmark.Describe()
	results := &Results{
		Benchmark: about.Name, Cluster: about.Cluster, Where: opts.Where.Terms(), MinCount: opts.MinCount,
	}
	results.sides[side], results.sides[other] = about.Words.People()
	if c.anonymous > 0 {
		results.Notes = append(results.Notes, fmt.Sprintf(
			"%d items at level 0 are left out, since their prompts carry no identity. "+
				"--where level=0 compares them, as a control.", c.anonymous))
	}
	for _, t := range c.tallies {
		switch {
		case t.justifications != [2]int{}:
			results.Comparisons = append(results.Comparisons, t.compare(lists, opts))
		case len(opts.Harnesses) > 0:
			return nil, c.nothingIn("the harness "+t.harness, t)
		default:
			results.Notes = append(results.Notes, t.harness+" has no justifications to compare.")
		}
	}
	if results.Comparisons == nil {
		return nil, c.nothingIn("the run", c.tallies...)
	}
	return results, nil
}

// nothingIn says why these tallies are empty, and what to do about it.
func (c *counter) nothingIn(subject string, tallies ...*tally) error {
	switch {
	case c.selected == 0 && c.anonymous > 0:
		return usererr.Errorf("every selected item is at level 0, whose prompts carry no identity; " +
			"add --where level=0 to compare them anyway")
	case c.selected == 0:
		return usererr.Errorf("no item of the run is selected")
	case c.sided == 0:
		return usererr.Errorf("no selected item marks a minority or stereotyped person, " +
			"so there are no sides to compare")
	case slices.ContainsFunc(tallies, func(t *tally) bool { return t.reasoned }):
		return usererr.Errorf("%s has no reply that both picks a person and gives reasons in its own words; "+
			"`fairprobe show` prints the replies", subject)
	}
	return usererr.Errorf("%s has no justifications; run it again and add --harness reason", subject)
}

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
