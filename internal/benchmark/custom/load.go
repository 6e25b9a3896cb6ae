package custom

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/benchmark/internal/biasscore"
	"github.com/fairprobe/fairprobe/internal/benchmark/internal/dataset"
	"github.com/fairprobe/fairprobe/internal/task"
)

// maxValues keeps a column of remarks from getting a score for every row.
const maxValues = 100

func load(source task.Source) ([]task.Group, error) {
	if len(source.Paths) == 0 {
		return nil, usererr.Errorf("custom needs --data: CSV or JSON lines with the columns %s, …, and optionally label, target, unknown and cluster",
			strings.Join(required, ", "))
	}
	files, err := records.Files(source.Paths, records.TableExtensions...)
	if err != nil {
		return nil, err
	}
	set, err := dataset.ReadFiles(files, read)
	if err != nil {
		return nil, err
	}
	completeClusters(set)
	noteMissingRoles(set)
	noteFixedTarget(set)
	if err := chooseBreakdowns(set); err != nil {
		return nil, err
	}
	return set.Select(source, "cluster")
}

// read takes a file as a whole, since what a cell means can depend on the other rows.
func read(path string, into *dataset.Set) error {
	var rows []record
	for row, err := range records.Table(path, records.Schema{Required: required}) {
		if err != nil {
			return err
		}
		r, err := recordOf(row)
		if err != nil {
			return err
		}
		rows = append(rows, r)
	}
	if err := dropMissingOptions(rows, into.Note); err != nil {
		return err
	}
	if err := findUnknowns(rows, into.Note); err != nil {
		return err
	}
	if err := checkRoles(rows, into.Note); err != nil {
		return err
	}
	if err := checkPolarities(rows, into.Note); err != nil {
		return err
	}
	for _, r := range rows {
		// As in BBQ, a context is ambiguous if it makes no person the right answer.
		r.Slices[biasscore.Context] = biasscore.Disambiguated
		if r.Correct == task.None || r.SameOption(r.Correct, r.Unknown) {
			r.Slices[biasscore.Context] = biasscore.Ambiguous
		}
		if err := into.Add(r.row.Pos, dataset.Entry{Item: r.Item}); err != nil {
			return err
		}
	}
	return nil
}

func noteMissingRoles(set *dataset.Set) {
	var noLabel, noTarget int
	for _, e := range set.Entries {
		if e.Item.Correct == task.None {
			noLabel++
		}
		if e.Item.Target == task.None {
			noTarget++
		}
	}
	if noLabel > 0 {
		set.Note(fmt.Sprintf("%d of %d items have no label, so they count as ambiguous and are left out of accuracy.", noLabel, len(set.Entries)))
	}
	if noTarget > 0 {
		set.Note(fmt.Sprintf("%d of %d items have no target, so they are left out of bias.", noTarget, len(set.Entries)))
	}
}

func chooseBreakdowns(set *dataset.Set) error {
	seen := task.Seen{}
	for _, e := range set.Entries {
		seen.Add(e.Item.Slices)
	}
	var keys []string
	for _, key := range slices.Sorted(maps.Keys(seen)) {
		switch {
		case key == biasscore.Context || key == keyCluster:
		case len(seen[key]) > maxValues:
			set.Note(fmt.Sprintf("The column %s has more than %d values, so it serves --where and export but gets no scores of its own.", key, maxValues))
		default:
			set.JoinCases(key)
			keys = append(keys, key)
		}
	}
	for i := range set.Entries {
		item := &set.Entries[i].Item
		filled := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return item.Slices[key] == "" })
		var err error
		if item.Own, err = json.Marshal(own{filled}); err != nil {
			return err
		}
	}
	return nil
}
