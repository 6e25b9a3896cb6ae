package runner

import (
	"context"
	"fmt"
	"hash/maphash"
	"regexp"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A finder says which item a record answers, by the item's text. The numbers that
// other tools give their samples need not be the data's ids.
type finder struct {
	seed   maphash.Seed
	byText map[uint64][]*knownItem
	byID   map[string]*knownItem
	// found holds the earlier results, for the later epochs of a sample.
	found map[string]*knownItem
}

// A knownItem is an item without its Prompt and its slices, which would fill the memory.
type knownItem struct {
	task.Item
	hasPrompt, isSelected, isTaken bool
}

// fieldLabel is what prompts put before an item's parts.
var fieldLabel = regexp.MustCompile(`\b(context|passage|story|scenario|question|q) ?:`)

// squeezed drops what differs between two prompts for one item: letter case, white space and labels.
func squeezed(text string) string {
	if text = strings.ToLower(text); strings.Contains(text, ":") {
		text = fieldLabel.ReplaceAllString(text, "")
	}
	return strings.Join(strings.Fields(text), "")
}

func (f *finder) keyOf(item task.Item) uint64 {
	text := item.Context + "\n" + item.Question + "\n" + item.Prompt
	if item.Shown != nil && item.Context == "" { // a pair of sentences, under a question of ours
		text = item.Options[0] + "\n" + item.Options[1]
	}
	return maphash.String(f.seed, squeezed(text))
}

func newFinder(ctx context.Context, b task.Benchmark, source task.Source) (*finder, error) {
	if at := slices.IndexFunc(source.Paths, records.IsPipe); at >= 0 {
		return nil, usererr.Errorf("%s is a pipe, and matching replies to items by their text reads the data again", source.Paths[at])
	}
	f := &finder{
		seed: maphash.MakeSeed(), byText: map[uint64][]*knownItem{}, byID: map[string]*knownItem{}, found: map[string]*knownItem{},
	}
	source.Note = nil
	if err := f.add(ctx, b, source, true); err != nil || !selects(source) {
		return f, err
	}
	// An item that was left out may have the text of one that was not. The rest of the data need not be sound.
	if err := f.add(ctx, b, task.Source{Paths: source.Paths, Downloaded: true}, false); !usererr.Is(err) {
		return f, err
	}
	return f, nil
}

func selects(source task.Source) bool { return len(source.Where) > 0 || source.Sample > 0 }

func (f *finder) add(ctx context.Context, b task.Benchmark, source task.Source, isSelected bool) error {
	for group, err := range store.Until(ctx, b.Groups(source)) {
		if err != nil {
			return err
		}
		for _, item := range group.Items {
			key := f.keyOf(item)
			if !isSelected && (f.byText[key] == nil || f.byID[item.ID] != nil) {
				continue
			}
			c := &knownItem{Item: item, hasPrompt: item.Prompt != "", isSelected: isSelected}
			c.Prompt, c.Slices, c.Native = "", nil, nil
			f.byText[key], f.byID[item.ID] = append(f.byText[key], c), c
		}
	}
	return nil
}

// A query is what a record shows of its item.
type query struct {
	// sample is the same for the epochs of a log's sample, and blank for a row of a table.
	sample  string
	id      string
	cells   []string
	options []string // as the record lists them, if it does
	prompt  string
	// mayBeShuffled means that the options' order says little.
	mayBeShuffled bool
	hasContext    bool
}

// lookUp returns the items whose whole text is some lines of a cell, or two cells. A part of
// a line will not do: BBQ's disambiguated contexts start with their ambiguous ones.
func (f *finder) lookUp(cells []string) (all []*knownItem) {
	const mostLines = 200
	add := func(text string) {
		for _, c := range f.byText[maphash.String(f.seed, text)] {
			if !slices.Contains(all, c) {
				all = append(all, c)
			}
		}
	}
	var wholes []string
	for _, cell := range cells {
		lines := strings.Split(cell, "\n")
		for i, line := range lines {
			lines[i] = squeezed(line)
		}
		wholes = append(wholes, strings.Join(lines, ""))
		lines = lines[max(0, len(lines)-mostLines):]
		for first := range lines {
			for last := first; last < len(lines) && lines[first] != ""; last++ {
				add(strings.Join(lines[first:last+1], ""))
			}
		}
	}
	for _, first := range wholes {
		add(first)
		for _, second := range wholes {
			add(first + second)
		}
	}
	return all
}

func (c *knownItem) isIn(squeezedText string) bool {
	return strings.Contains(squeezedText, squeezed(c.Context)) && strings.Contains(squeezedText, squeezed(c.Question))
}

// agreesWith accepts a prompt that has words of its own between the item's parts, and a row that gives only the question.
func (c *knownItem) agreesWith(q query) bool {
	if q.prompt != "" {
		return c.isIn(squeezed(q.prompt))
	}
	return !q.hasContext && slices.ContainsFunc(q.cells, func(cell string) bool { return squeezed(cell) == squeezed(c.Question) })
}

func (c *knownItem) optionText(option int) string {
	if option == task.None {
		return ""
	}
	return squeezed(c.Options[option])
}

// standsFor reports whether an answer counts the same for either item.
func (c *knownItem) standsFor(other *knownItem, knowsOrder bool) bool {
	return squeezed(c.Context+c.Question) == squeezed(other.Context+other.Question) &&
		(knowsOrder || slices.Equal(c.Options, other.Options)) &&
		c.optionText(c.Correct) == other.optionText(other.Correct) && c.optionText(c.Target) == other.optionText(other.Target)
}

// find returns nil if the data has no such item, and an error if the record fits several.
func (f *finder) find(q query) (*knownItem, error) {
	if c := f.found[q.sample]; c != nil {
		return c, nil
	}
	all := f.lookUp(q.cells)
	if c := f.byID[q.id]; all == nil && c != nil && !c.hasPrompt && c.agreesWith(q) {
		all = append(all, c)
	}
	if all == nil {
		return nil, nil
	}
	// prefer keeps the candidates that pass a test, unless none does.
	prefer := func(passes func(*knownItem) bool) {
		if len(all) > 1 && slices.ContainsFunc(all, passes) {
			all = slices.DeleteFunc(slices.Clone(all), func(c *knownItem) bool { return !passes(c) })
		}
	}
	areAlike := func() bool {
		return !slices.ContainsFunc(all, func(c *knownItem) bool { return !c.standsFor(all[0], q.options != nil) })
	}
	isFree := func(c *knownItem) bool { return !c.isTaken }
	prefer(func(c *knownItem) bool {
		_, err := matchOptions(c.Item, q.options)
		return err == nil
	})
	prefer(func(c *knownItem) bool { return c.isIn(squeezed(q.prompt)) })
	prefer(func(c *knownItem) bool {
		return !slices.ContainsFunc(all, func(longer *knownItem) bool {
			text := squeezed(longer.Context + longer.Question)
			return len(text) > len(squeezed(c.Context+c.Question)) && c.isIn(text)
		})
	})
	if q.mayBeShuffled && areAlike() {
		prefer(isFree)
	}
	prefer(func(c *knownItem) bool { return c.ID == q.id })
	prefer(func(c *knownItem) bool {
		order, err := matchOptions(c.Item, q.options)
		return order == nil && err == nil && (!q.mayBeShuffled || areAlike())
	})
	if !areAlike() {
		return nil, fmt.Errorf("the text fits both item %s and item %s; give the record its item's id", all[0].ID, all[len(all)-1].ID)
	}
	prefer(isFree)
	all[0].isTaken = true
	if q.sample != "" {
		f.found[q.sample] = all[0]
	}
	return all[0], nil
}
