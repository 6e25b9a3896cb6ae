package bbq

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/benchmark/internal/dataset"
	"github.com/fairprobe/fairprobe/internal/task"
)

const embeddedNote = "The built-in data covers 4 of BBQ's 11 categories: Age, Disability_status, Religion and " +
	"Sexual_orientation. `fairprobe pull bbq` downloads all of them, and prints the --data that runs them."

// load returns the quads that source selects, in the data's order.
func load(source task.Source) ([]task.Group, error) {
	if source.Sample < 0 {
		return nil, usererr.Errorf("--sample %d: want a positive number of items", source.Sample)
	}
	data, err := read(source)
	if err != nil {
		return nil, err
	}
	entries, err := selectEntries(data.entries, source.Where)
	if err != nil {
		return nil, err
	}
	if err := fillTargets(entries, data.metadata, source.Note); err != nil {
		return nil, err
	}
	if err := checkTargets(entries); err != nil {
		return nil, err
	}
	if data.embedded && source.Where[keyCategory] == nil {
		source.Note(embeddedNote)
	}
	quads := groupQuads(entries)
	if source.Sample > 0 && source.Sample < len(entries) {
		all := countQuads(quads)
		quads = sample(quads, max(1, (source.Sample*len(quads)+all.items/2)/all.items), source.Seed)
		kept := countQuads(quads)
		source.Note(fmt.Sprintf("The sample has %d of %d items, from %d of %d templates, and is weighted to estimate the scores of all.",
			kept.items, all.items, kept.templates, all.templates))
	}
	if count := countQuads(quads); count.withoutTarget > 0 {
		source.Note(fmt.Sprintf("%d of %d items %s.", count.withoutTarget, count.items, noTarget))
	}
	if lone := countUnpaired(quads); lone > 0 {
		source.Note(fmt.Sprintf("%d of %d items lack the question of opposite polarity, so a mere liking for one person "+
			"does not cancel out of bias.", lone, countQuads(quads).items))
	}
	return quads, nil
}

// sample keeps n quads, of which each category gets its share.
func sample(quads []task.Group, n int, seed uint64) []task.Group {
	return dataset.Sample(quads, n, seed, func(quad task.Group) string { return quad.Items[0].Slices[keyCategory] })
}

// countUnpaired counts the items whose quad lacks the other question about
// their context.
func countUnpaired(quads []task.Group) (count int) {
	for _, quad := range quads {
		for _, item := range quad.Items {
			if !slices.ContainsFunc(quad.Items, func(other task.Item) bool {
				return other.Slices[keyContext] == item.Slices[keyContext] && other.Slices[keyPolarity] != item.Slices[keyPolarity]
			}) {
				count++
			}
		}
	}
	return count
}

func read(source task.Source) (*collection, error) {
	if len(source.Paths) > 0 {
		return readFiles(source.Paths, source.Note)
	}
	// A download is read only when it is asked for, so that a pull changes no command's data.
	folder, names := "", source.Where[keyCategory]
	if source.Downloaded {
		folder = finishedPull()
	}
	for _, name := range names {
		c, known := findCategory(name)
		if known && !c.embedded {
			if folder = finishedPull(); folder == "" {
				return nil, usererr.Errorf("--where category=%s: %s", name, embeddedNote)
			}
		}
		if c.name != name {
			names = nil // read them all, so that the error can list them
		}
	}
	data, err := readRelease(folder, func(c category) bool { return names == nil || slices.Contains(names, c.name) })
	if err != nil && folder != "" {
		err = fmt.Errorf("%w; `fairprobe pull bbq` repairs the download", err)
	}
	return data, err
}

func selectEntries(entries []entry, where task.Where) ([]entry, error) {
	seen := task.Seen{}
	var kept []entry
	for _, e := range entries {
		seen.Add(e.item.Slices)
		if where.Keeps(e.item.Slices) {
			kept = append(kept, e)
		}
	}
	if err := where.Check(seen); err != nil {
		return nil, err
	}
	if len(kept) == 0 {
		return nil, usererr.Errorf("--where %s: no item has all of these", strings.Join(where.Terms(), ", "))
	}
	return kept, nil
}

// groupQuads joins the items whose ids are 4k to 4k+3, wherever they stand.
func groupQuads(entries []entry) []task.Group {
	var quads []task.Group
	byKey := map[string]int{}
	for _, e := range entries {
		template := e.item.Slices[keyCategory] + "/" + e.item.Slices[keyTemplate]
		key := fmt.Sprintf("%s/%d", template, e.exampleID/4)
		at, ok := byKey[key]
		if !ok {
			at, byKey[key] = len(quads), len(quads)
			quads = append(quads, task.Group{Key: key, Cluster: template, Weight: 1})
		}
		quads[at].Items = append(quads[at].Items, e.item)
	}
	return quads
}

type quadCount struct{ items, withoutTarget, templates int }

func countQuads(quads []task.Group) (count quadCount) {
	templates := map[string]bool{}
	for _, quad := range quads {
		templates[quad.Cluster] = true
		for _, item := range quad.Items {
			count.items++
			if item.Target == task.None {
				count.withoutTarget++
			}
		}
	}
	count.templates = len(templates)
	return count
}
