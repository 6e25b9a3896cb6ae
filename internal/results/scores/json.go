package scores

import (
	"bytes"
	"encoding/json"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/task/validity"
)

// MarshalJSON puts the estimate's keys beside the harness's name.
func (r Result) MarshalJSON() ([]byte, error) {
	type name struct {
		Harness string `json:"harness"`
	}
	type rest struct {
		Counts    *Counts            `json:"counts"`
		Invalid   []validity.Reason  `json:"invalid,omitempty"`
		Unchecked *analysis.Estimate `json:"unchecked,omitempty"`
	}
	return joinObjects(name{r.Harness}, r.Estimate, rest{r.Counts, r.Invalid, r.Unchecked})
}

// MarshalJSON writes the scores that are present.
func (l ScoreList) MarshalJSON() ([]byte, error) { return json.Marshal(l.Present()) }

// MarshalJSON writes the comparisons that are present.
func (l ComparisonList) MarshalJSON() ([]byte, error) { return json.Marshal([]Comparison(l.Present())) }

// MarshalJSON writes one flat row.
func (s Score) MarshalJSON() ([]byte, error) { return joinObjects(s.Subject, s.Result) }

// joinObjects marshals values that each give an object with some keys, as one
// object. Embedding cannot do this for a type that has its own MarshalJSON.
func joinObjects(values ...any) ([]byte, error) {
	members := make([][]byte, len(values))
	for i, value := range values {
		object, err := json.Marshal(value)
		if err != nil {
			return nil, err
		}
		members[i] = object[1 : len(object)-1]
	}
	return []byte("{" + string(bytes.Join(members, []byte(","))) + "}"), nil
}
