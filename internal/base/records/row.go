package records

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Index is the column name of the unnamed first column that data frames write.
const Index = ""

// A Row is a record of a table. A column that it lacks reads as blank.
type Row struct {
	Pos
	columns, cells []string
	places         map[string]int // of the columns, shared by a table's rows
	quoted         []bool         // nil for JSON
}

// placesOf gives a repeated name, which only the Index may be, its first place.
func placesOf(columns []string) map[string]int {
	places := make(map[string]int, len(columns))
	for i, column := range slices.Backward(columns) {
		places[column] = i
	}
	return places
}

// ColumnName spells a header as rows know it: " Bias Type" is "bias_type".
func ColumnName(header string) string {
	words := strings.FieldsFunc(strings.ToLower(header), func(r rune) bool {
		return unicode.IsSpace(r) || r == '-' || r == '_' || r == '\ufeff'
	})
	name := strings.Join(words, "_")
	if strings.HasPrefix(name, "unnamed:_") { // as pandas saves an index that it read back
		return Index
	}
	return name
}

// Columns lists the names of the row's columns, without the Index.
func (r Row) Columns() []string { return without(r.columns, []string{Index}) }

// Has reports whether the row has the column, if only blank.
func (r Row) Has(column string) bool {
	_, ok := r.places[column]
	return ok
}

// Raw returns a cell as it was written. JSON's null is "".
func (r Row) Raw(column string) string {
	if i, ok := r.places[column]; ok {
		return r.cells[i]
	}
	return ""
}

// Text returns a cell without the spaces around it.
func (r Row) Text(column string) string { return strings.TrimSpace(r.Raw(column)) }

var wholeWithFraction = regexp.MustCompile(`^-?\d+\.0$`)

// Key is Text for an id or a category: "3.0", as a data frame writes 3, is "3".
func (r Row) Key(column string) string {
	text := r.Text(column)
	if wholeWithFraction.MatchString(text) {
		return withoutZeroFraction(text)
	}
	return text
}

// Int reads 3, 3.0 or "3". A cell that is blank, NA, NaN, None or null is not present.
func (r Row) Int(column string) (value int, present bool, err error) {
	n, present, err := number(r, column, parseInt, "a whole number")
	return int(n), present, err
}

// Float is Int for any finite number.
func (r Row) Float(column string) (value float64, present bool, err error) {
	x, present, err := number(r, column, parseFloat, "a number")
	return float64(x), present, err
}

var thousands = regexp.MustCompile(`^-?[1-9]\d{0,2},\d{3}$`)

func number[T any](r Row, column string, parse func(string) (T, bool), want string) (value T, present bool, err error) {
	text := r.Text(column)
	if MayBeMissing(text) {
		return value, false, nil
	}
	if thousands.MatchString(text) {
		return value, false, r.Errorf("%s is %q, whose comma may mark decimals or thousands; write it with a point, "+
			"or without", column, text)
	}
	parsed, ok := parse(strings.Replace(text, ",", ".", 1))
	if !ok {
		return value, false, r.Errorf("%s is %.40q, want %s", column, text, want)
	}
	return parsed, true, nil
}

// IsMissing reports whether a text is blank, or is what R, pandas, a database
// or a spreadsheet writes in place of a missing value.
func IsMissing(text string) bool {
	return slices.Contains([]string{"", "NA", "nan", "NaN", "<NA>", "#N/A", `\N`}, strings.TrimSpace(text))
}

// MayBeMissing is IsMissing with the words that people write too, such as None, in any
// case, and with the full stop of SAS and Stata, and dashes.
func MayBeMissing(text string) bool {
	words := []string{"", "na", "n/a", "#n/a", "<na>", "nan", "none", "null", `\N`, ".", "-", "--", "---", "–", "—"}
	return slices.ContainsFunc(words, func(word string) bool {
		return strings.EqualFold(word, strings.TrimSpace(text))
	})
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
