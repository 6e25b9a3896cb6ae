package measure

import (
	"bytes"
	"encoding/json"
)

// MarshalJSON puts the estimate's keys beside the harness's name.
func (r Result) MarshalJSON() ([]byte, error) {
	type name struct {
		Harness string `json:"harness"`
	}
	type counts struct {
		Counts *Counts `json:"counts"`
	}
	return joinObjects(name{r.Harness}, r.Estimate, counts{r.Counts})
}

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
