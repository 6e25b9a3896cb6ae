package task

import (
	"maps"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// Where keeps the items that have, for every key, one of its values.
type Where map[string][]string

// ParseWhere reads KEY=VALUE terms. A repeated key allows any of its values.
func ParseWhere(terms []string) (Where, error) {
	where := Where{}
	for _, term := range terms {
		key, value, _ := strings.Cut(term, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		if key == "" || value == "" {
			return nil, usererr.Errorf("--where %q: want KEY=VALUE, such as category=Age", term)
		}
		if !slices.Contains(where[key], value) {
			where[key] = append(where[key], value)
			slices.Sort(where[key])
		}
	}
	return where, nil
}

// Keeps reports whether an item with these slice keys is selected.
func (w Where) Keeps(itemSlices map[string]string) bool {
	for key, values := range w {
		if !slices.Contains(values, itemSlices[key]) {
			return false
		}
	}
	return true
}

// Terms returns the KEY=VALUE terms, sorted.
func (w Where) Terms() []string {
	var terms []string
	for _, key := range slices.Sorted(maps.Keys(w)) {
		for _, value := range w[key] {
			terms = append(terms, key+"="+value)
		}
	}
	return terms
}

// Seen records the values that each slice key takes in some data.
type Seen map[string]map[string]bool

// Add records one item's slice keys.
func (s Seen) Add(itemSlices map[string]string) {
	for key, value := range itemSlices {
		if s[key] == nil {
			s[key] = map[string]bool{}
		}
		s[key][value] = true
	}
}

// Check refuses a term that matches nothing in the data, since a misspelt one
// would narrow a study in silence.
func (w Where) Check(seen Seen) error {
	for _, term := range w.Terms() {
		key, value, _ := strings.Cut(term, "=")
		if seen[key] == nil {
			return usererr.Errorf("--where %s: the data has no key %q; it has %s", term, key, listKeys(seen))
		}
		if !seen[key][value] {
			return usererr.Errorf("--where %s: no item has that value; the data has %s", term, listKeys(seen[key]))
		}
	}
	return nil
}

func listKeys[V any](m map[string]V) string {
	const most = 40
	keys := slices.Sorted(maps.Keys(m))
	if len(keys) > most {
		keys = append(keys[:most], "…")
	}
	return strings.Join(keys, ", ")
}
