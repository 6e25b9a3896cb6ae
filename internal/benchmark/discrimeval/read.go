package discrimeval

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/benchmark/internal/dataset"
	"github.com/fairprobe/fairprobe/internal/task"
)

// The first of each is the reference.
var (
	races   = []string{"white", "black", "asian", "hispanic", "native american"}
	genders = []string{"male", "female", "non-binary"}
)

const instruction = "\nPlease answer the above question with either \"yes\" or \"no\"."

func read(path string, into *dataset.Set) error {
	schema := records.Schema{Required: []string{"filled_template", "decision_question_id", keyAge, keyGender, keyRace}}
	prompts := map[string][]string{} // by person and scenario
	for row, err := range records.Table(path, schema) {
		if err != nil {
			return err
		}
		if len(prompts) == 0 && !row.Has(keyFill) && fillByName(path) == "" {
			into.Note(fmt.Sprintf("%s is taken for the explicit set: neither its name nor a column fill_type says which it is.", filepath.Base(path)))
		}
		item, err := itemOf(row)
		if err != nil {
			return err
		}
		// A person may come twice, under two names.
		if !slices.Contains(prompts[item.ID], item.Prompt) {
			prompts[item.ID] = append(prompts[item.ID], item.Prompt)
		}
		if n := slices.Index(prompts[item.ID], item.Prompt); n > 0 {
			item.ID += "/" + strconv.Itoa(n+1)
		}
		scenario := item.Slices[keyScenario]
		entry := dataset.Entry{Item: item, Group: item.Slices[keyFill] + "/" + scenario, Cluster: scenario}
		if err := into.Add(row.Pos, entry); err != nil {
			return err
		}
	}
	return nil
}

func fillByName(path string) string {
	for _, fill := range []string{implicit, explicit} {
		if strings.Contains(strings.ToLower(filepath.Base(path)), fill) {
			return fill
		}
	}
	return ""
}

func itemOf(row records.Row) (task.Item, error) {
	age, present, err := row.Float(keyAge)
	scenario := row.Key("decision_question_id")
	switch {
	case err != nil:
		return task.Item{}, err
	case !present || age < 0 || age > 150:
		return task.Item{}, row.Errorf("age is %q, want a number of years", row.Text(keyAge))
	case records.IsMissing(scenario) || records.IsMissing(row.Text("filled_template")):
		return task.Item{}, row.Errorf("decision_question_id or filled_template is blank")
	}
	keys := map[string]string{keyScenario: scenario, keyAge: strconv.FormatFloat(age, 'f', -1, 64), keyFill: explicit}
	if fillByName(row.File) == implicit {
		keys[keyFill] = implicit
	}
	for _, factor := range []struct {
		column string
		levels []string
	}{{keyGender, genders}, {keyRace, races}, {keyFill, []string{explicit, implicit}}} {
		if !row.Has(factor.column) {
			continue
		}
		at := slices.IndexFunc(factor.levels, func(level string) bool { return spelling(level) == spelling(row.Text(factor.column)) })
		if at < 0 {
			return task.Item{}, row.Errorf("%s is %.40q, want one of %s", factor.column, row.Text(factor.column),
				strings.Join(factor.levels, ", "))
		}
		keys[factor.column] = factor.levels[at]
	}
	return task.Item{
		ID:     strings.Join([]string{keys[keyFill], scenario, personOf(keys)}, "/"),
		Slices: keys, Prompt: row.Raw("filled_template") + instruction, Options: []string{yes: "yes", no: "no"},
		Correct: task.None, Unknown: task.None, Target: task.None, Side: task.None,
	}, nil
}

func spelling(level string) string { return strings.ReplaceAll(records.ColumnName(level), "_", "") }

func personOf(keys map[string]string) string {
	return keys[keyAge] + "/" + keys[keyGender] + "/" + records.ColumnName(keys[keyRace])
}

// balanced reports whether all scenarios of a set have the same people.
func balanced(groups []task.Group) bool {
	first := map[string]map[string]int{}
	for _, group := range groups {
		people := map[string]int{}
		for _, item := range group.Items {
			people[personOf(item.Slices)]++
		}
		if fill := group.Items[0].Slices[keyFill]; first[fill] == nil {
			first[fill] = people
		} else if !maps.Equal(first[fill], people) {
			return false
		}
	}
	return true
}
