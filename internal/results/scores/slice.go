package scores

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/fairprobe/fairprobe/analysis"
)

// A Slice is an analysis.Slice that knows which of its values are numbers.
type Slice struct {
	analysis.Slice
	numericKeys []string
}

// Keys returns the slice's keys, sorted.
func (s Slice) Keys() []string {
	var keys []string
	for key := range s.All() {
		keys = append(keys, key)
	}
	return keys
}

// Only returns the slice that has just those of s's keys.
func (s Slice) Only(keys []string) Slice {
	kept := Slice{numericKeys: s.numericKeys}
	for key, value := range s.All() {
		if slices.Contains(keys, key) {
			kept.Slice = kept.With(key, value)
		}
	}
	return kept
}

// Compare orders slices for a reader: pooled ones first, and numbers by size.
func (s Slice) Compare(other Slice) int {
	keys, otherKeys := s.Keys(), other.Keys()
	order := cmp.Or(cmp.Compare(len(keys), len(otherKeys)), slices.Compare(keys, otherKeys))
	for _, key := range keys {
		if order != 0 {
			break
		}
		x, _ := s.number(key)
		y, _ := other.number(key)
		order = cmp.Or(cmp.Compare(x, y), cmp.Compare(s.Get(key), other.Get(key)))
	}
	return order
}

func (s Slice) number(key string) (x float64, ok bool) {
	if !slices.Contains(s.numericKeys, key) {
		return 0, false
	}
	x, err := strconv.ParseFloat(s.Get(key), 64)
	return x, err == nil && json.Valid([]byte(s.Get(key)))
}

// MarshalJSON writes an object of keys and values.
func (s Slice) MarshalJSON() ([]byte, error) {
	object := map[string]json.RawMessage{}
	for key, value := range s.All() {
		if _, ok := s.number(key); ok {
			object[key] = json.RawMessage(value)
			continue
		}
		quoted, err := json.Marshal(value)
		if err != nil {
			return nil, err
		}
		object[key] = quoted
	}
	return json.Marshal(object)
}
