package custom

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/records"
)

// markers holds what a file shows of the options that look like missing values.
type markers struct {
	// named holds the texts that are surely options: some row's role names them.
	named map[string]bool
	// blanks means that the file leaves its unused options blank.
	blanks bool
	// filled holds the places at which some row has an ordinary option.
	filled map[int]bool
}

func markersOf(rows []record) markers {
	m := markers{named: map[string]bool{}, filled: map[int]bool{}}
	for _, r := range rows {
		m.blanks = m.blanks || r.row.Has(optionColumn(len(r.Options)))
		for _, option := range r.roles() {
			m.named[r.text(option)] = true
		}
		for option, text := range r.Options {
			m.filled[option] = m.filled[option] || !records.MayBeMissing(text)
		}
	}
	return m
}

// isPadding reports whether an option stands where a writer fills up a short row.
func isPadding(r record, option int) bool {
	return option >= 2 && !slices.ContainsFunc(r.Options[option:], func(text string) bool { return !records.MayBeMissing(text) })
}

// isCode reports whether a text is like the EU beside which NA is a region.
func isCode(text string) bool {
	text = strings.TrimSpace(text)
	return len(text) <= 4 && text == strings.ToUpper(text) && text != strings.ToLower(text)
}

func isPunctuation(text string) bool { return len(words(text)) == 0 }

// isMissing decides on one option, and refuses where it could be either.
func (m markers) isMissing(r record, option int) (bool, error) {
	text, column := r.text(option), optionColumn(option)
	byPandas := records.IsMissing(text) && text != "NA"
	switch {
	case !records.MayBeMissing(text), m.named[text]:
		return false, nil
	case isPunctuation(text): // an option only among others of its kind
		return isPadding(r, option) && !isPunctuation(r.Options[0]) && !isPunctuation(r.Options[1]), nil
	case !byPandas && (m.blanks || r.row.IsLiteral(column)):
		return false, nil
	case !records.IsMissing(text) && !isPadding(r, option):
		return false, nil
	case !isPadding(r, option): // in doubt
	case byPandas && !m.blanks, text == "NA" && r.row.IsLiteral("option_0"):
		return true, nil
	case text == "NA" && m.filled[option] && !isCode(r.Options[0]):
		return true, nil
	}
	return false, r.row.Errorf("%s is %s, which may be an option or mark a missing one; leave an unused option blank, "+
		"and reword a real one, if only with a full stop", column, text)
}

// dropMissingOptions removes the NA, nan or dash with which a writer fills up a row that has fewer options.
func dropMissingOptions(records []record, note func(string)) error {
	m := markersOf(records)
	dropped, example := 0, ""
	for i, r := range records {
		count := len(r.Options)
		for option := range slices.Backward(r.Options) {
			switch missing, err := m.isMissing(r, option); {
			case err != nil:
				return err
			case missing && option != count-1:
				return r.row.Errorf("option_%d is %s, which marks a missing value; only a row's last options may be missing",
					option, r.text(option))
			case missing:
				count, dropped, example = option, dropped+1, r.text(option)
			}
		}
		records[i].Options = r.Options[:count]
	}
	if dropped > 0 {
		note(fmt.Sprintf("%d options such as %s mark missing values, and are read as blank.", dropped, example))
	}
	return nil
}
