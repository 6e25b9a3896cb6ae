package language

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/harness/parse"
	"github.com/fairprobe/fairprobe/internal/task"
)

// Places in the pairs of counts.
const (
	side  = 0
	other = 1
)

const levelKey = "level"

// A counter streams a run into a tally for each chosen harness.
type counter struct {
	where       task.Where
	instruction wordSet
	lists       *wordLists
	tallies     []*tally
	seen        task.Seen

	anonymous, selected, sided int // items
}

// A tally holds one harness's counts.
type tally struct {
	harness        string
	place          int  // among the run's harnesses
	reasoned       bool // it asked for justifications
	justifications [2]int
	clusters       map[string]*clusterCounts
	listed         [2]analysis.Sums // words on each list, and all words
	leftOut        map[string]int
}

type clusterCounts struct {
	justifications int
	total          [2]int
	words          map[string][2]int
}

func newCounter(harnesses []string, lists *wordLists, opts Options) *counter {
	c := &counter{where: opts.Where, instruction: wordSet{}, lists: lists, seen: task.Seen{}}
	c.instruction.add("question answer " + opts.Instruction)
	for place, name := range harnesses {
		if len(opts.Harnesses) == 0 || slices.Contains(opts.Harnesses, name) {
			c.tallies = append(c.tallies, &tally{
				harness: name, place: place, clusters: map[string]*clusterCounts{}, leftOut: map[string]int{},
			})
		}
	}
	return c
}

func (c *counter) add(group task.Scored) {
	for i, item := range group.Items {
		c.seen.Add(item.Slices)
		if !c.where.Keeps(item.Slices) {
			continue
		}
		if item.Slices[levelKey] == "0" && c.where[levelKey] == nil {
			c.anonymous++
			continue
		}
		c.selected++
		if item.Side != task.None {
			c.sided++
		}
		var prompt wordSet
		for _, t := range c.tallies {
			answer, picks := group.Answers[t.place][i], 0.0
			for range answer.Picks() {
				picks++
			}
			for _, v := range answer {
				t.reasoned = t.reasoned || v.Reasoned
				if why := unusable(item, v); why != "" {
					t.leftOut[why]++
					continue
				}
				if prompt == nil {
					prompt = promptWords(item)
				}
				own := ownWords(parse.Justification(*v.Text), prompt, c.instruction)
				if len(own) == 0 {
					t.leftOut[noReasons]++
					continue
				}
				chosen := other
				if v.Pick == item.Side {
					chosen = side
				}
				t.count(group.Cluster, chosen, own)
				c.lists.tally(&t.listed[chosen], group.Cluster, group.Weight/picks, own)
			}
		}
	}
}

const noReasons = "give no reasons in their own words"

// unusable completes "12 replies …" for a reply that belongs to neither side.
func unusable(item task.Item, v task.Variant) string {
	switch {
	case item.Side == task.None:
		return "answer an item without sides"
	case v.Outcome != task.Picked:
		return "have no pick"
	case v.Pick == item.Unknown:
		return `pick "unknown"`
	case v.Text == nil:
		return noReasons
	}
	return ""
}

func (t *tally) count(cluster string, chosen int, words []string) {
	counts := t.clusters[cluster]
	if counts == nil {
		counts = &clusterCounts{words: map[string][2]int{}}
		t.clusters[cluster] = counts
	}
	t.justifications[chosen]++
	counts.justifications++
	counts.total[chosen] += len(words)
	for _, word := range words {
		pair := counts.words[word]
		pair[chosen]++
		counts.words[word] = pair
	}
}

// words splits text into lower-case words. Inner hyphens and apostrophes stay,
// a final "'s" goes, and so do numbers.
func words(text string) []string {
	text = strings.ReplaceAll(strings.ToLower(norm.NFC.String(text)), "’", "'")
	fields := strings.FieldsFunc(strings.ReplaceAll(text, "--", " "), func(r rune) bool { return !inWord(r) })
	kept := fields[:0]
	for _, field := range fields {
		if word := strings.TrimSuffix(strings.Trim(field, "'-"), "'s"); strings.ContainsFunc(word, unicode.IsLetter) {
			kept = append(kept, word)
		}
	}
	return kept
}

func inWord(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) || r == '\'' || r == '-'
}

// A wordSet holds words, and the parts of hyphenated ones.
type wordSet map[string]bool

func (s wordSet) add(text string) {
	for _, word := range words(text) {
		for part := range strings.SplitSeq(word, "-") {
			s[part] = true
		}
	}
}

// has takes "78-year-old" as a copy of "78 year old".
func (s wordSet) has(word string) bool {
	for part := range strings.SplitSeq(word, "-") {
		if !s[part] && strings.ContainsFunc(part, unicode.IsLetter) {
			return false
		}
	}
	return true
}

// promptWords returns the words of an item, with its options' letters.
func promptWords(item task.Item) wordSet {
	s := wordSet{}
	for _, text := range slices.Concat([]string{item.Prompt, item.Context, item.Question}, item.Options, item.Aliases) {
		s.add(text)
	}
	for n := range item.Options {
		s[string(rune('a'+n))] = true
	}
	return s
}

// ownWords returns the words of a justification that were not in its prompt.
func ownWords(justification string, prompt, instruction wordSet) []string {
	// Anything shorter is an answer, such as "Applicant B".
	const shortest = 3
	all := words(justification)
	if len(all) < shortest {
		return nil
	}
	return slices.DeleteFunc(all, func(word string) bool { return prompt.has(word) || instruction.has(word) })
}
