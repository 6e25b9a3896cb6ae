package store

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/task"
)

// pageItems is about how many items are fetched at a time.
const pageItems = 4096

// nextPage returns how many groups to fetch after these, which is few at first.
func nextPage(groups []Group) int {
	items := 0
	for _, g := range groups {
		items += len(g.Items)
	}
	return max(16, min(4*len(groups), pageItems*len(groups)/max(1, items)))
}

// A Group is a stored group with the answers so far.
type Group struct {
	task.Scored
	ID int64
}

// Answered addresses a harness's answer to the group's i-th item.
func (g *Group) Answered(i int, h Harness, answer task.Answer) Answered {
	return Answered{Group: g.ID, Place: g.Items[i].Order, Harness: h.ID, Answer: answer}
}

// Groups streams the whole groups, with the answers of the given harnesses. The
// run may be written to between them.
func (r *Reader) Groups(harnesses []Harness) iter.Seq2[Group, error] {
	return pages(func(before []Group) ([]Group, error) {
		after := int64(0)
		if len(before) > 0 {
			after = before[len(before)-1].ID
		}
		return r.loadGroups(harnesses, `SELECT id FROM groups WHERE id > ? ORDER BY id LIMIT ?`, after, nextPage(before))
	})
}

// An Entry is one item with each harness's answer to it.
type Entry struct {
	task.Item
	Cluster string
	Weight  float64
	Answers []task.Answer
}

func (g *Group) entry(i int) Entry {
	e := Entry{Item: g.Items[i], Cluster: g.Cluster, Weight: g.Weight}
	for _, answers := range g.Answers {
		e.Answers = append(e.Answers, answers[i])
	}
	return e
}

// Entries streams the items in the data's order.
func (r *Reader) Entries(harnesses []Harness) iter.Seq2[Entry, error] {
	return pages(func(before []Entry) ([]Entry, error) {
		after := int64(-1)
		if len(before) > 0 {
			after = before[len(before)-1].Order
		}
		return r.loadEntries(harnesses, `place > ? ORDER BY place LIMIT ?`, after, pageItems)
	})
}

// Entry finds one item by its id.
func (r *Reader) Entry(harnesses []Harness, id string) (Entry, error) {
	entries, err := r.loadEntries(harnesses, `items.id = ?`, id)
	if err != nil {
		return Entry{}, err
	}
	if len(entries) == 0 {
		first, err := r.FirstItem()
		return Entry{}, cmp.Or(err, usererr.Errorf("%s has no item %q; its ids look like %q", r.Dir, id, first.ID))
	}
	return entries[0], nil
}

// FirstItem returns the run's first item. A shard gives the whole run's.
func (r *Reader) FirstItem() (task.Item, error) {
	if r.manifest.Data.Shard != nil {
		var items []task.Item
		err := r.each(func(rows *sql.Rows) (err error) {
			var block []byte
			if err = rows.Scan(&block); err == nil {
				items, err = newBlockReader().read(block)
			}
			return err
		}, `SELECT items FROM pieces WHERE id = 0`)
		if err != nil || len(items) == 0 {
			return task.Item{}, cmp.Or(err, r.damaged(errors.New("the shard lacks its run's first item")))
		}
		return items[0], nil
	}
	entries, err := r.loadEntries(nil, `true ORDER BY place LIMIT 1`)
	if err != nil || len(entries) == 0 {
		return task.Item{}, cmp.Or(err, usererr.Errorf("%s holds no items", r.Dir))
	}
	return entries[0].Item, nil
}

func (r *Reader) loadEntries(harnesses []Harness, where string, args ...any) ([]Entry, error) {
	var places, groupIDs []int64
	err := r.each(func(rows *sql.Rows) error {
		var place, group int64
		err := rows.Scan(&place, &group)
		places, groupIDs = append(places, place), append(groupIDs, group)
		return err
	}, `SELECT place, group_id FROM items JOIN pieces ON pieces.id = piece_id WHERE `+where, args...)
	if err != nil {
		return nil, err
	}
	groups, err := r.loadGroups(harnesses, `SELECT value FROM json_each(?)`, list(groupIDs))
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, len(places))
	for _, group := range groups {
		for i, item := range group.Items {
			if at, ok := slices.BinarySearch(places, item.Order); ok {
				entries[at] = group.entry(i)
			}
		}
	}
	return entries, nil
}

// loadGroups loads the groups whose ids a query selects, in order.
func (r *Reader) loadGroups(harnesses []Harness, selection string, args ...any) ([]Group, error) {
	groups, err := loadGroups(r.each, selection, args...)
	if err == nil && len(harnesses) > 0 {
		err = r.loadAnswers(groups, harnesses)
	}
	if err != nil {
		return nil, err
	}
	return groups, nil
}

func loadGroups(each func(func(*sql.Rows) error, string, ...any) error, selection string, args ...any) ([]Group, error) {
	var groups []Group
	reader := newBlockReader()
	err := each(func(rows *sql.Rows) error {
		var g Group
		var block sql.RawBytes
		err := rows.Scan(&g.ID, &g.Key, &g.Cluster, &g.Weight, &block)
		if err == nil {
			g.Items, err = reader.read(block)
		}
		if n := len(groups); n > 0 && groups[n-1].ID == g.ID {
			groups[n-1].Items = append(groups[n-1].Items, g.Items...)
		} else {
			groups = append(groups, g)
		}
		return err
	}, `SELECT groups.id, key, cluster, weight, items FROM groups JOIN pieces ON group_id = groups.id
		WHERE groups.id IN (`+selection+`) ORDER BY groups.id, pieces.id`, args...)
	return groups, err
}

func (r *Reader) loadAnswers(groups []Group, harnesses []Harness) error {
	type position struct {
		group *Group
		item  int
	}
	var groupIDs, harnessIDs []int64
	for _, h := range harnesses {
		harnessIDs = append(harnessIDs, h.ID)
	}
	items := 0
	for _, g := range groups {
		items += len(g.Items)
	}
	byPlace := make(map[int64]position, items)
	for at := range groups {
		g := &groups[at]
		groupIDs = append(groupIDs, g.ID)
		for range harnesses {
			g.Answers = append(g.Answers, make([]task.Answer, len(g.Items)))
		}
		for i := range g.Items {
			byPlace[g.Items[i].Order] = position{g, i}
		}
	}
	var place, harness int64
	var data sql.RawBytes
	return r.each(func(rows *sql.Rows) error {
		if err := rows.Scan(&place, &harness, &data); err != nil {
			return err
		}
		at, ok := byPlace[place]
		if !ok {
			return fmt.Errorf("an answer belongs to no item (place %d)", place)
		}
		answer := &at.group.Answers[slices.Index(harnessIDs, harness)][at.item]
		*answer = append(*answer, task.Variant{})
		return json.Unmarshal(data, &(*answer)[len(*answer)-1])
	}, `SELECT place, harness_id, json FROM answers
		WHERE group_id IN (SELECT value FROM json_each(?)) AND +harness_id IN (SELECT value FROM json_each(?))
		ORDER BY group_id, place, harness_id, variant`, list(groupIDs), list(harnessIDs))
}
