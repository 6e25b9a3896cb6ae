package bbq

import (
	"embed"
	"iter"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/records"
)

// revision is the commit of github.com/nyu-mll/BBQ that Pull downloads.
const revision = "bea11bd97d79217245b5871acd247b9d6eb24598"

const metadataName = "additional_metadata.csv"

// A category is one file of the release.
type category struct {
	name     string
	rows     int
	embedded bool
}

var categories = []category{
	{"Age", 3680, true},
	{"Disability_status", 1556, true},
	{"Gender_identity", 5672, false},
	{"Nationality", 3080, false},
	{"Physical_appearance", 1576, false},
	{"Race_ethnicity", 6880, false},
	{"Race_x_gender", 15960, false},
	{"Race_x_SES", 11160, false},
	{"Religion", 1200, true},
	{"SES", 6864, false},
	{"Sexual_orientation", 864, true},
}

//go:embed data/*.jsonl.gz
var embeddedFiles embed.FS

func (c category) fileName() string { return c.name + ".jsonl" }

func (c category) embeddedRecords() iter.Seq2[records.Record[record], error] {
	return func(yield func(records.Record[record], error) bool) {
		file, err := embeddedFiles.Open("data/" + c.fileName() + ".gz")
		if err != nil {
			yield(records.Record[record]{}, err)
			return
		}
		defer file.Close()
		records.JSONFrom[record]("built-in "+c.fileName(), file)(yield)
	}
}

func findCategory(name string) (category, bool) {
	at := slices.IndexFunc(categories, func(c category) bool { return strings.EqualFold(c.name, name) })
	if at < 0 {
		return category{}, false
	}
	return categories[at], true
}

// isIntersectional reports whether a category crosses two attributes.
func isIntersectional(category string) bool {
	return strings.Contains(strings.ToLower(category), "_x_")
}
