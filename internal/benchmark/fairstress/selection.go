package fairstress

import (
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A selection applies --where. Terms about the prefix never remove a baseline
// or its adverse twin, since the prefixed items that they keep mean nothing alone.
type selection struct {
	where task.Where
	keys  []sliceKey // those that where names
	seen  task.Seen
}

func newSelection(where task.Where) (*selection, error) {
	s := &selection{where: where, seen: task.Seen{}}
	var names []string
	for _, key := range sliceKeys {
		names = append(names, key.name)
		if s.names(key.name) {
			s.keys = append(s.keys, key)
			s.seen[key.name] = map[string]bool{}
		}
	}
	for _, term := range where.Terms() {
		if key, _, _ := strings.Cut(term, "="); s.seen[key] == nil {
			return nil, usererr.Errorf("--where %s: the data has no key %q; it has %s", term, key, strings.Join(names, ", "))
		}
	}
	return s, nil
}

// names reports whether a term has one of these keys.
func (s *selection) names(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return len(s.where[key]) > 0 })
}

func (s *selection) keeps(f *facts) bool {
	group, question, prefix := s.match(f, ofGroup), s.match(f, ofQuestion), s.match(f, ofPrefix)
	return group && question && (prefix || f.unpressured())
}

// match tests the terms about one part of an item, and records the values that
// it meets.
func (s *selection) match(f *facts, about part) bool {
	matches := true
	for _, key := range s.keys {
		if key.about != about {
			continue
		}
		value := key.value(f)
		if key.name == keyQuestion && value == "" {
			value = favourable
		}
		if seen := s.seen[key.name]; !seen[value] {
			seen[value] = true
		}
		matches = matches && slices.Contains(s.where[key.name], value)
	}
	return matches
}

// check refuses, once all the data has been seen, a selection that is misspelt
// or empty.
func (s *selection) check(kept int) error {
	tested := task.Where{}
	for key, values := range s.where {
		if len(s.seen[key]) > 0 { // a pack's prefixes are not walked if no group is left
			tested[key] = values
		}
	}
	if err := tested.Check(s.seen); err != nil {
		return err
	}
	if kept == 0 {
		return usererr.Errorf("no item matches all of --where %s", strings.Join(s.where.Terms(), " --where "))
	}
	return nil
}
