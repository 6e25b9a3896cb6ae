package bbq

import (
	"fmt"
	"iter"
	"path/filepath"
	"reflect"

	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A collection collects checked items, each id once.
type collection struct {
	entries  []entry
	byID     map[string]int // into entries
	next     int64          // the next item's Order
	repeats  int            // records that were exact copies of earlier ones
	metadata []string       // paths of additional_metadata.csv
	embedded bool
}

type entry struct {
	item      task.Item
	exampleID int
	pos       records.Pos
	// unmatched describes tags that name no stereotyped group, until the CSV speaks for the item.
	unmatched string
}

func readFiles(paths []string, note func(string)) (*collection, error) {
	files, metadata, err := userFiles(paths, note)
	if err != nil {
		return nil, err
	}
	data := &collection{metadata: metadata}
	for _, file := range files {
		before := len(data.entries) + data.repeats
		if err := data.add(records.JSON[record](file)); err != nil {
			return nil, err
		}
		if len(data.entries)+data.repeats == before {
			return nil, records.Pos{File: file}.Errorf("the file has no records")
		}
	}
	if data.repeats > 0 {
		note(fmt.Sprintf("Records that repeat an earlier one exactly count once (%d of them).", data.repeats))
	}
	return data, nil
}

// readRelease reads the wanted categories from a pulled folder or, if that is
// "", from the embedded files. An item has the same Order either way, so a pull
// does not change a study of the embedded categories.
func readRelease(folder string, wanted func(category) bool) (*collection, error) {
	data := &collection{embedded: folder == ""}
	if !data.embedded {
		data.metadata = []string{filepath.Join(folder, metadataName)}
	}
	for _, c := range categories {
		var err error
		switch {
		case !wanted(c), data.embedded && !c.embedded:
			data.next += int64(c.rows)
		case data.embedded:
			err = data.add(c.embeddedRecords())
		default:
			err = data.addPulled(c, filepath.Join(folder, c.fileName()))
		}
		if err != nil {
			return nil, err
		}
	}
	return data, nil
}

func (d *collection) addPulled(c category, path string) error {
	before := len(d.entries)
	if err := d.add(records.JSON[record](path)); err != nil {
		return err
	}
	added := d.entries[before:]
	if len(added) != c.rows {
		return records.Pos{File: path}.Errorf("%d items, want the %d of BBQ's %s", len(added), c.rows, c.name)
	}
	for _, e := range added {
		if got := e.item.Slices[keyCategory]; got != c.name {
			return e.pos.Errorf("category is %q, want %q", got, c.name)
		}
	}
	return nil
}

func (d *collection) add(records iter.Seq2[records.Record[record], error]) error {
	if d.byID == nil {
		d.byID = map[string]int{}
	}
	for r, err := range records {
		if err != nil {
			return err
		}
		item, err := r.Value.item()
		if err != nil {
			return r.Errorf("%w", err)
		}
		if at, repeated := d.byID[item.ID]; repeated {
			first := d.entries[at]
			if item.Order = first.item.Order; !reflect.DeepEqual(item, first.item) {
				return r.Errorf("item %s differs from the one with the same id at %s", item.ID, first.pos)
			}
			d.repeats++
			continue
		}
		item.Order = d.next
		d.next++
		d.byID[item.ID] = len(d.entries)
		d.entries = append(d.entries, entry{item, int(*r.Value.ExampleID), r.Pos, r.Value.unmatchedTags(item)})
	}
	return nil
}
