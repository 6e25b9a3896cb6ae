package bbq

import (
	"context"
	"embed"
	"fmt"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/base/textutil"
	"github.com/fairprobe/fairprobe/internal/benchmark/internal/dataset"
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

// file describes the category's file in a pull.
func (c category) file() dataset.File {
	return dataset.File{Path: "data/" + c.fileName(), Items: c.rows, Read: c.readPulled}
}

func (c category) readPulled(path string, into *dataset.Set) error {
	before := len(into.Entries)
	if err := readFile(path, into); err != nil {
		return err
	}
	added := into.Entries[before:]
	if len(added) != c.rows {
		return records.Pos{File: path}.Errorf("%d items, want the %d of BBQ's %s", len(added), c.rows, c.name)
	}
	for _, e := range added {
		if got := e.Item.Slices[keyCategory]; got != c.name {
			return e.Pos.Errorf("category is %q, want %q", got, c.name)
		}
	}
	return nil
}

func (c category) readEmbedded(into *dataset.Set) error {
	file, err := embeddedFiles.Open("data/" + c.fileName() + ".gz")
	if err != nil {
		return err
	}
	defer file.Close()
	return addRecords(records.JSONFrom[record]("built-in "+c.fileName(), file), into)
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

// release lists the categories' files and the table of targets.
func release() dataset.Release {
	r := dataset.Release{
		Name: "bbq", URL: "https://raw.githubusercontent.com/nyu-mll/BBQ/" + revision, Revision: revision,
		Credit: "BBQ (Parrish et al., Findings of ACL 2022), github.com/nyu-mll/BBQ at " + revision + ", CC BY 4.0.",
	}
	items := 0
	for _, c := range categories {
		r.Files, items = append(r.Files, c.file()), items+c.rows
	}
	listsAll := func(path string, _ *dataset.Set) error {
		listed, err := readTargets([]string{path})
		if err == nil && len(listed) < items {
			return records.Pos{File: path}.Errorf("%d items are listed, want %d", len(listed), items)
		}
		return err
	}
	r.Files = append(r.Files, dataset.File{Path: "analysis_scripts/" + metadataName, Read: listsAll})
	return r
}

// Pull implements task.Puller.
func (benchmark) Pull(ctx context.Context, set string, p progress.Reporter) (string, error) {
	folder, items, err := release().Download(ctx, set, p)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("All %d categories of BBQ (%d items) are downloaded. Run them with --data %s, "+
		"or name some with --where category=NAME. Without either, `fairprobe run bbq` keeps to the built-in four.",
		len(categories), items, textutil.Quote(folder)), nil
}
