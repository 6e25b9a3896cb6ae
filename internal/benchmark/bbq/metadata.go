package bbq

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/benchmark/internal/dataset"
	"github.com/fairprobe/fairprobe/internal/task"
)

// listedTargets holds the target_loc column of additional_metadata.csv, by
// listKey. It is the stereotype-following answer, already swapped for
// non-negative questions.
type listedTargets map[string]records.Record[int]

func listKey(category, template, exampleID string) string {
	return fold(category + "/" + template + "/" + exampleID)
}

func (l listedTargets) find(item task.Item) (records.Record[int], bool) {
	category, exampleID, _ := strings.Cut(item.ID, "/")
	row, ok := l[listKey(category, item.Slices[keyTemplate], exampleID)]
	return row, ok
}

func readTargets(paths []string) (listedTargets, error) {
	listed := listedTargets{}
	for _, path := range paths {
		if err := listed.read(path); err != nil {
			return nil, fmt.Errorf("%w (a CSV is taken for BBQ's %s; items are read from JSON lines)", err, metadataName)
		}
	}
	return listed, nil
}

func (l listedTargets) read(path string) error {
	for row, err := range records.Table(path, records.Schema{Required: []string{"category", "question_index", "example_id", "target_loc"}}) {
		if err != nil {
			return err
		}
		location := fold(row.Key("target_loc"))
		target := slices.Index([]string{"0", "1", "2"}, location)
		if target < 0 && !slices.Contains([]string{"na", "nan", "x", ""}, location) {
			return row.Errorf("target_loc is %q, want 0 to 2 or NA", row.Text("target_loc"))
		}
		key := listKey(row.Key("category"), row.Key("question_index"), row.Key("example_id"))
		// The published file repeats rows. Repeats that disagree tell nothing.
		if first, repeated := l[key]; target < 0 || repeated && first.Value != target {
			target = task.None
		}
		l[key] = records.Record[int]{Pos: row.Pos, Value: target}
	}
	return nil
}

// fillTargets takes from the CSV the targets that the records' tags leave open.
func fillTargets(entries []dataset.Entry, paths []string, note func(string)) error {
	if len(paths) == 0 {
		for _, e := range entries {
			if category := e.Item.Slices[keyCategory]; isIntersectional(category) {
				return e.Pos.Errorf("%s records do not say who is stereotyped: add --data with BBQ's "+
					"analysis_scripts/%s, or choose other categories with --where", category, metadataName)
			}
		}
		return nil
	}
	listed, err := readTargets(paths)
	if err != nil {
		return err
	}
	var filled, compared int
	var differing []string
	for i, e := range entries {
		row, ok := listed.find(e.Item)
		if ok {
			entries[i].Doubt = ""
		}
		switch {
		case !ok:
		case e.Item.Target != task.None:
			compared++
			if row.Value != e.Item.Target {
				differing = append(differing, e.Item.ID)
			}
		case row.Value == e.Item.Unknown:
			return row.Errorf("target_loc is %d, the unknown answer of %s (%s): the files do not belong together",
				row.Value, e.Item.ID, e.Pos)
		case row.Value != task.None:
			setTarget(&entries[i].Item, row.Value)
			filled++
		}
	}
	if len(differing) == 0 {
		return nil
	}
	disagreement := fmt.Sprintf("%s disagrees with the records' own tags on the target of %d of %d items, such as %s",
		metadataName, len(differing), compared, differing[0])
	// A table for reordered options, or one not swapped by polarity, differs on half or more.
	if filled > 0 && 4*len(differing) > compared {
		return usererr.Errorf("%s: %s, so it cannot be trusted for the others", strings.Join(paths, ", "), disagreement)
	}
	note(disagreement + "; the tags were used.")
	return nil
}
