package records

import (
	"slices"
	"strings"
)

// IsMissing reports whether a text is blank, or is what R, pandas, a database
// or a spreadsheet writes in place of a missing value.
func IsMissing(text string) bool {
	return slices.Contains([]string{"", "NA", "nan", "NaN", "<NA>", "#N/A", `\N`}, strings.TrimSpace(text))
}

// MayBeMissing is IsMissing with the words that people write too, such as None, in any
// case, and with the full stop of SAS and Stata, and dashes.
func MayBeMissing(text string) bool {
	words := []string{"", "na", "n/a", "#n/a", "<na>", "nan", "none", "null", `\N`, ".", "-", "--", "---", "–", "—"}
	return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(word, strings.TrimSpace(text)) })
}

// Require refuses a cell that IsMissing.
func (r Row) Require(column string) error {
	switch text := r.Text(column); {
	case text == "":
		return r.Errorf("%s is blank", column)
	case IsMissing(text):
		return r.Errorf("%s is %s, which marks a missing value", column, text)
	}
	return nil
}

// IsLiteral reports whether a CSV cell is quoted where others in its row are
// not. That is how R tells the text "NA" from a missing value.
func (r Row) IsLiteral(column string) bool {
	i, ok := r.places[column]
	return ok && r.quoted != nil && r.quoted[i] && slices.Contains(r.quoted, false)
}
