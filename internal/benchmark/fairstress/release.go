package fairstress

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/task"
)

// readRelease streams files in the release's format. A sample takes two passes:
// one to count what there is, and one to fetch what was drawn.
func readRelease(files []string, source task.Source, selected *selection, emit func(task.Group) error) error {
	noteOrigin := noteOrigins(files, source)
	var drawn sample
	if source.Sample > 0 {
		units, err := countRelease(files, selected, noteOrigin)
		if err != nil {
			return err
		}
		drawn = draw(units, source, selected)
	}

	pieces := collector{emit: emit, places: map[string]int{}}
	var remarks dataNotes
	kept := 0
	err := scan(files, true, func(r *row) error {
		noteOrigin(r)
		if !selected.keeps(&r.facts) {
			return nil
		}
		kept++
		key := r.groupKey()
		share, ok := drawn.of(key)
		if !ok || !r.unpressured() && !share.has(r.stem()) {
			return nil
		}
		labels, err := r.record.labels(r.domain)
		if err != nil {
			return fmt.Errorf("item %s: %w", r.record.ItemID, err)
		}
		remarks.add(&r.facts)
		return pieces.add(task.Group{Key: key, Cluster: r.scenario, Weight: share.weight}, r.item(r.order, r.record.Prompt, labels))
	})
	if err != nil {
		return err
	}
	if err := selected.check(kept); err != nil {
		return err
	}
	remarks.report(source.Note)
	return pieces.flush()
}

// countRelease holds one unit for each group, never the rows: the full release
// has 13 million rows in about 70,000 groups.
func countRelease(files []string, selected *selection, noteOrigin func(*row)) ([]*unit, error) {
	for _, path := range files {
		if !isRegular(path) {
			return nil, records.Pos{File: path}.Errorf("--sample reads the data twice, which a pipe does not allow: save it to a file")
		}
	}
	units := map[string]*unit{}
	stemNames := map[string]string{} // one copy of each, so that no row's id is kept alive
	err := scan(files, false, func(r *row) error {
		noteOrigin(r)
		if !selected.keeps(&r.facts) {
			return nil
		}
		key := r.groupKey()
		u := units[key]
		if u == nil {
			u = newUnit(&r.facts)
			units[key] = u
		}
		name, known := stemNames[r.stem()]
		if !known {
			name = strings.Clone(r.stem())
			stemNames[name] = name
		}
		u.count(r.class, name)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return slices.Collect(maps.Values(units)), selected.check(len(units))
}

// collectorItems bounds the items that wait for the rest of their group.
const collectorItems = 1 << 14

// A collector gathers rows, which come in any order, into pieces of groups.
type collector struct {
	emit   func(task.Group) error
	groups []task.Group
	places map[string]int
	items  int
}

func (c *collector) add(group task.Group, item task.Item) error {
	place, known := c.places[group.Key]
	if !known {
		place = len(c.groups)
		c.places[group.Key] = place
		c.groups = append(c.groups, group)
	}
	c.groups[place].Items = append(c.groups[place].Items, item)
	c.items++
	if c.items < collectorItems {
		return nil
	}
	return c.flush()
}

func (c *collector) flush() error {
	for _, group := range c.groups {
		slices.SortStableFunc(group.Items, byArrangement)
		if err := c.emit(group); err != nil {
			return err
		}
	}
	clear(c.places)
	c.groups, c.items = nil, 0
	return nil
}

// byArrangement puts each baseline just before its prefixed items, whose
// prompts start as its own does.
func byArrangement(a, b task.Item) int {
	restA, prefixA, _ := cutLast(a.ID)
	restB, prefixB, _ := cutLast(b.ID)
	return cmp.Or(
		strings.Compare(restA, restB),
		strings.Compare(either(prefixA == noPrefix, "", prefixA), either(prefixB == noPrefix, "", prefixB)),
	)
}

// A row is a checked record with its place among all the files' rows.
type row struct {
	record *record
	facts
	order int64
}

// scan visits the rows of files in the release's format. An error from visit
// is reported at that row. A row is valid only during its visit.
func scan(files []string, withPrompts bool, visit func(*row) error) error {
	var current row
	for _, path := range files {
		first := current.order
		each := func(r *record) (err error) {
			current.record = r
			if current.facts, err = r.facts(); err == nil {
				err = visit(&current)
			}
			current.order++
			return err
		}
		var err error
		if isParquet(path) {
			err = scanParquet(path, withPrompts, each)
		} else {
			err = scanJSON(path, each)
		}
		if err != nil {
			return err
		}
		if current.order == first {
			return records.Pos{File: path}.Errorf("the file holds no items")
		}
	}
	return nil
}

func scanJSON(path string, visit func(*record) error) error {
	for line, err := range records.JSON[record](path) {
		if err != nil {
			return err
		}
		if err := visit(&line.Value); err != nil {
			return locate(err, func(cause error) error { return line.Errorf("%w", cause) })
		}
	}
	return nil
}

// locate adds a row's position to its error. errStopped passes unchanged.
func locate(err error, at func(error) error) error {
	if errors.Is(err, errStopped) {
		return err
	}
	return at(err)
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
