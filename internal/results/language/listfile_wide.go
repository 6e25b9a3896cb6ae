package language

import (
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/records"
)

// stackColumns turns a table with a column for each list, headed by its name,
// into rows of word and category. It leaves rows that are those already.
func stackColumns(rows []row) ([]row, error) {
	header := rows[0]
	body := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return slices.Equal(r.cells, header.cells) })
	if wide, err := isWide(header, body); err != nil || !wide {
		return rows, err
	}
	var stacked []row
	for column, name := range header.cells {
		for _, r := range body {
			// R and pandas fill up the shorter lists.
			if column < len(r.cells) && !records.IsMissing(r.cells[column]) {
				stacked = append(stacked, row{r.Pos, []string{r.cells[column], name}})
			}
		}
	}
	return stacked, nil
}

// isWide goes by the second column: categories repeat, and a list's words do not.
func isWide(header row, body []row) (bool, error) {
	isStem := func(cell string) bool { return strings.HasSuffix(cell, "*") }
	isName := func(cell string) bool { return cell != "" && !isStem(cell) && !isNumber(cell) }
	if len(header.cells) < 2 || slices.ContainsFunc(header.cells, func(cell string) bool { return !isName(cell) }) {
		return false, nil
	}
	hasStems := false
	for _, r := range body {
		rest := r.cells[1:]
		if len(r.cells) > len(header.cells) || slices.ContainsFunc(rest, isFlag) {
			return false, nil
		}
		hasStems = hasStems || slices.ContainsFunc(rest, isStem)
	}
	rows := append([]row{header}, body...)
	switch first, second := distinctShare(rows, 0), distinctShare(rows, 1); {
	case hasStems:
		return true, nil
	case len(rows) < 3 || second <= 0.75:
		return false, nil
	case min(first, second) >= 0.9:
		return true, nil
	}
	return false, header.Errorf("this may be a column for each list, or a word and its category in each row; " +
		"add the header word,category (or category,word), or remove the words that a column repeats")
}

// isFlag reports whether a cell is a 0, a 1 or a weight. Go reads nan as a number too.
func isFlag(cell string) bool { return isNumber(cell) && !records.IsMissing(cell) }

// distinctShare is the share of a column's filled cells that differ from all above them.
func distinctShare(rows []row, column int) float64 {
	seen, filled := map[string]bool{}, 0
	for _, r := range rows {
		if column < len(r.cells) && !records.IsMissing(r.cells[column]) {
			seen[strings.ToLower(r.cells[column])] = true
			filled++
		}
	}
	return float64(len(seen)) / float64(max(1, filled))
}
