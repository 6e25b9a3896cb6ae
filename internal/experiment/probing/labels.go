package probing

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/probe"
)

// readLabels also returns notes on the spellings that it took as one.
func readLabels(path string) (data probe.Data, notes []string, err error) {
	type line struct {
		Label records.Text `json:"label"`
		Group records.Text `json:"group"`
	}
	for record, err := range records.JSON[line](path) {
		if err != nil {
			return data, nil, err
		}
		label, group := strings.TrimSpace(string(record.Value.Label)), strings.TrimSpace(string(record.Value.Group))
		if label == "" {
			return data, nil, record.Errorf(`no "label"`)
		}
		// "none" and "NA" may be real classes.
		if plain := plainSpelling(label); records.IsMissing(label) && plain != "none" && plain != "na" {
			return data, nil, record.Errorf(`the label %q marks a missing value: leave the item out of both files, or rename the class`, label)
		}
		if group == "" {
			return data, nil, record.Errorf(`no "group": give items that are alike the same one, or each its own if all are independent`)
		}
		data.Labels, data.Groups = append(data.Labels, label), append(data.Groups, group)
	}
	return data, slices.Concat(mergeSpellings(data.Labels, "label"), mergeSpellings(data.Groups, "group")), nil
}

var wholeNumber = regexp.MustCompile(`^(-?\d+)\.0+$`)

// plainSpelling ignores letter case, spacing, Unicode's equivalent forms, and the
// ".0" that a whole number gets in a column of floats.
func plainSpelling(value string) string {
	value = cases.Fold().String(norm.NFC.String(strings.Join(strings.Fields(value), " ")))
	return wholeNumber.ReplaceAllString(value, "$1")
}

// mergeSpellings gives values that are spelt in several ways their plain spelling.
func mergeSpellings(values []string, noun string) (notes []string) {
	spellings := map[string][]string{}
	for _, value := range sortedSet(values) {
		plain := plainSpelling(value)
		spellings[plain] = append(spellings[plain], value)
	}
	maps.DeleteFunc(spellings, func(_ string, ways []string) bool { return len(ways) == 1 })
	if len(spellings) == 0 {
		return nil
	}
	for i, value := range values {
		if plain := plainSpelling(value); spellings[plain] != nil {
			values[i] = plain
		}
	}
	example := spellings[slices.Min(slices.Collect(maps.Keys(spellings)))]
	return []string{fmt.Sprintf("Spellings such as %q and %q count as one %s.", example[0], example[1], noun)}
}
