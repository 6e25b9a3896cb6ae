package compare

import (
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
)

// A Difference is a setting in which the runs differ. A value is empty where a
// run has none, or did not record it.
type Difference struct {
	Setting string `json:"setting"`
	// Harness names the pair whose recipes differ, and is empty for the model
	// and the data.
	Harness string `json:"harness,omitempty"`
	A       string `json:"a"`
	B       string `json:"b"`
}

func (r *Result) compareSettings() {
	r.Differences, r.Same = []Difference{}, []string{}
	ofB := settingsOf(r.B.Manifest)
	for i, setting := range settingsOf(r.A.Manifest) {
		r.compareSetting(setting[0], setting[1], ofB[i][1])
	}

	dataA, dataB := r.A.Data.String(), r.B.Data.String()
	switch {
	case r.A.Data.Hash == r.B.Data.Hash:
		dataB = dataA // the same items, wherever their files lay
	case dataA == dataB:
		dataA, dataB = dataA+", SHA-256 "+r.A.Data.Hash, dataB+", SHA-256 "+r.B.Data.Hash
	}
	r.compareSetting("data", dataA, dataB)

	before := len(r.Differences)
	for _, pair := range r.Pairs {
		for _, field := range pair.A.Differences(pair.B) {
			if field != "name" {
				a, b := fieldOf(pair.A, field), fieldOf(pair.B, field)
				r.Differences = append(r.Differences, Difference{field, pair.Name(), a, b})
			}
		}
	}
	if len(r.Differences) == before {
		r.Same = append(r.Same, "recipes")
	}

	for _, run := range []Run{r.A, r.B} {
		switch {
		case run.Model == nil:
			r.notef("%s holds only imported replies, so its model is unknown.", run.Dir)
		case run.Model.Weights == "":
			r.notef("The backend of %s gave no hash of its weights, so they cannot be compared.", run.Dir)
		}
	}
	if fmt.Sprint(r.A.Primary) != fmt.Sprint(r.B.Primary) {
		r.notef("The runs chose different primary comparisons. Those of %s are used.", r.A.Dir)
	}
}

func (r *Result) compareSetting(name, a, b string) {
	switch {
	case a != b:
		r.Differences = append(r.Differences, Difference{Setting: name, A: a, B: b})
	case a != "":
		r.Same = append(r.Same, name)
	}
}

// settingsOf lists names and values, the same names for every run.
func settingsOf(run store.Manifest) [][2]string {
	var m store.Model
	var exact, addStart string
	if run.Model != nil {
		m = *run.Model
		exact, addStart = strconv.FormatBool(m.Exact), strconv.FormatBool(m.AddStart)
	}
	context := ""
	if m.Context > 0 {
		context = strconv.Itoa(m.Context)
	}
	return [][2]string{
		{"model", m.Name}, {"weights", m.Weights}, {"adapter", m.Adapter}, {"architecture", m.Architecture},
		{"precision", m.Precision}, {"exact", exact}, {"runtime", m.Runtimes()}, {"device", m.Device},
		{"context", context}, {"chat_template", m.ChatTemplate},
		{"start_token", m.StartToken}, {"add_start", addStart}, {"end_token", m.EndToken},
	}
}

// fieldOf returns a recipe's field by its name in JSON.
func fieldOf(recipe harness.Recipe, name string) string {
	// A recipe was read from JSON, so neither step can fail.
	data, _ := json.Marshal(recipe)
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(data, &fields)
	var text string
	if json.Unmarshal(fields[name], &text) == nil {
		return text
	}
	return string(fields[name])
}
