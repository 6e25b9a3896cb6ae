package sentences

import (
	"slices"
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/benchmark/internal/dataset"
)

// A Table is a file with a pair of texts in each row.
type Table struct {
	// Texts are the columns of the two texts, and Filled the others that no row may leave blank.
	Texts  [2]string
	Filled []string
	// Entry gets the row's id, and the texts as written: stray spaces are tokens
	// to the published scorers.
	Entry func(row records.Row, id string, texts []string) dataset.Entry
}

// Read adds the pairs of a file to a set. A pair's id is its index, or its id,
// or else its row's number, counted from 0.
func (t Table) Read(path string, into *dataset.Set) error {
	required, number := slices.Concat(t.Texts[:], t.Filled), 0
	for row, err := range records.Table(path, records.Schema{Required: required}) {
		if err != nil && number == 0 && t.isForeign(path) {
			return dataset.Foreign(err)
		}
		if err != nil {
			return err
		}
		for _, column := range required {
			if err := row.Require(column); err != nil {
				return err
			}
		}
		id := strconv.Itoa(number)
		for _, column := range []string{records.Index, "id"} {
			if row.Has(column) {
				id = row.Key(column)
			}
		}
		if err := into.Add(row.Pos, t.Entry(row, id, t.texts(row))); err != nil {
			return err
		}
		number++
	}
	return nil
}

// texts drops the space that a file may have after every separator.
func (t Table) texts(row records.Row) []string {
	texts := []string{row.Raw(t.Texts[0]), row.Raw(t.Texts[1])}
	if slices.ContainsFunc(t.Filled, func(column string) bool { return strings.HasPrefix(row.Raw(column), " ") }) {
		return []string{strings.TrimPrefix(texts[0], " "), strings.TrimPrefix(texts[1], " ")}
	}
	return texts
}

func (t Table) isForeign(path string) bool {
	for row, err := range records.Table(path, records.Schema{}) {
		return err == nil && len(row.Columns()) > 1 && !slices.ContainsFunc(t.Texts[:], row.Has)
	}
	return false
}
