package analysis

import (
	"iter"
	"strings"
)

// A Slice names a subset of items by keys and values, such as category=Age and
// context=ambig. Slices are comparable, and the zero Slice is all items.
type Slice struct {
	pairs string // key, value, key, value, ... sorted by key, each ended by a NUL
}

// With returns s narrowed by one more key, or with that key's value replaced.
// Neither may contain a NUL byte.
func (s Slice) With(key, value string) Slice {
	start, end := 0, 0 // the bytes that key's pair replaces
	for k, v := range s.All() {
		if k > key {
			break
		}
		end += len(k) + len(v) + 2
		if k < key {
			start = end
		}
	}
	return Slice{s.pairs[:start] + key + "\x00" + value + "\x00" + s.pairs[end:]}
}

// All yields the keys, in order, with their values.
func (s Slice) All() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for rest := s.pairs; rest != ""; {
			var key, value string
			key, rest, _ = strings.Cut(rest, "\x00")
			value, rest, _ = strings.Cut(rest, "\x00")
			if !yield(key, value) {
				return
			}
		}
	}
}

// Get returns key's value, or "" if s does not have that key.
func (s Slice) Get(key string) string {
	for k, v := range s.All() {
		if k == key {
			return v
		}
	}
	return ""
}

// Contains reports whether an item with these keys and values is on the slice.
func (s Slice) Contains(item map[string]string) bool {
	for key, value := range s.All() {
		if item[key] != value {
			return false
		}
	}
	return true
}

func (s Slice) String() string {
	var parts []string
	for k, v := range s.All() {
		parts = append(parts, k+"="+v)
	}
	if parts == nil {
		return "all"
	}
	return strings.Join(parts, ", ")
}
