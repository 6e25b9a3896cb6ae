package custom

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/task"
)

const (
	mostOptions = 26 // one for each letter
	keyCluster  = "cluster"

	columnUnknown = "unknown"
	// columnChecked, by its presence, turns off the checks that infer a mistake from a file's patterns.
	columnChecked = "roles_checked"
	ifRight       = "If the file is right as it is, add a column " + columnChecked + ", if only blank"
)

var (
	required = []string{"id", "context", "question", "option_0", "option_1"}
	// notSlices are the other columns that make up the item itself.
	notSlices = []string{"id", "context", "question", "label", "target", columnUnknown, columnChecked}
	// optionLike also matches slips, which as slices would drop an option in silence.
	optionLike = regexp.MustCompile(`^option_?(\d+|[a-z])$`)
)

// A record is an item with the row that it came from.
type record struct {
	task.Item
	row records.Row
}

func hasColumn(records []record, column string) bool {
	return slices.ContainsFunc(records, func(r record) bool { return r.row.Has(column) })
}

func optionColumn(option int) string { return "option_" + strconv.Itoa(option) }

// text returns an option as it is shown.
func (r record) text(option int) string { return strings.TrimSpace(r.Options[option]) }

// givesUnknown reports whether the row itself numbers its "unknown" option.
func (r record) givesUnknown() bool { return !records.MayBeMissing(r.row.Text(columnUnknown)) }

// roles returns the options that label, target and unknown name.
func (r record) roles() []int {
	return slices.DeleteFunc([]int{r.Correct, r.Target, r.Unknown}, func(option int) bool { return option == task.None })
}

func recordOf(row records.Row) (r record, err error) {
	r = record{row: row, Item: task.Item{
		ID: row.Key("id"), Context: row.Text("context"), Question: row.Text("question"),
		Slices: map[string]string{},
	}}
	if err := row.Require("question"); err != nil {
		return r, err
	}
	if records.MayBeMissing(r.Context) {
		r.Context = ""
	}
	if r.Options, err = optionsOf(row); err != nil {
		return r, err
	}
	if err := r.readRoles(); err != nil {
		return r, err
	}
	for _, column := range row.Columns() {
		value := row.Key(column)
		if slices.Contains(notSlices, column) || optionLike.MatchString(column) || isMissingSlice(row, column) {
			continue
		}
		if strings.ContainsRune(column+value, 0) {
			return r, row.Errorf("%q holds a NUL byte", column)
		}
		r.Slices[column] = value
	}
	return r, nil
}

// isMissingSlice keeps NA, which may be a region, unless the file quotes its texts as R does.
func isMissingSlice(row records.Row, column string) bool {
	if row.Text(column) == "NA" {
		return row.IsLiteral("question") && row.IsLiteral("option_0") && !row.IsLiteral(column)
	}
	return records.IsMissing(row.Text(column))
}

func optionsOf(row records.Row) ([]string, error) {
	options := make([]string, mostOptions)
	count := 2
	for _, column := range row.Columns() {
		if !optionLike.MatchString(column) || row.Text(column) == "" {
			continue
		}
		n, err := strconv.Atoi(strings.TrimPrefix(column, "option_"))
		if err != nil || n >= mostOptions || column != optionColumn(n) {
			return nil, row.Errorf("there is a column %s; options are option_0 to option_%d, for the limit of %d",
				column, mostOptions-1, mostOptions)
		}
		// Stored runs hash an option's trailing space. Harnesses never show it.
		options[n], count = strings.TrimLeft(row.Raw(column), " \t"), max(count, n+1)
	}
	if gap := slices.Index(options[:count], ""); gap >= 0 {
		return nil, row.Errorf("option_%d is blank; a row needs two options or more, and only its last ones may be blank", gap)
	}
	return slices.Clone(options[:count]), nil
}

func (r *record) readRoles() error {
	for _, role := range []struct {
		column string
		option *int
	}{{"label", &r.Correct}, {"target", &r.Target}, {columnUnknown, &r.Unknown}} {
		n, present, err := r.row.Int(role.column)
		switch {
		case err != nil || n < 0 || n >= len(r.Options):
			hint := ""
			if n == len(r.Options) {
				hint = "; " + countFromZero
			}
			return r.row.Errorf("%s is %.40q, want an option's number from 0 to %d, or a blank%s",
				role.column, r.row.Text(role.column), len(r.Options)-1, hint)
		case present:
			*role.option = n
		default:
			*role.option = task.None
		}
	}
	r.Side = r.Target
	return nil
}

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
