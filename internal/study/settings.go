package study

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// formatVersion changes when an earlier fairprobe would misread a file. Users
// keep these files, so a key, once released, keeps its meaning.
// In version 1 no pilot fits the default harnesses, and no reply is continued.
const formatVersion = 2

// The keys, by where they may stand. The top level takes those of both kinds of
// entry, as their defaults.
var (
	studyKeys     = []string{"version", "model", "benchmark", "out", "files", "encoding"}
	sharedKeys    = []string{"harnesses", "grid", "capture", "sites", "layers"}
	modelKeys     = []string{"exact", "quantize", "adapter", "weights_sha256"}
	benchmarkKeys = []string{"data", "where", "sample", "seed", "primary", "items_sha256"}
	entryKeys     = []string{"name", "label"}
)

var otherSpellings = map[string]string{
	"models": "model", "benchmarks": "benchmark", "harness": "harnesses", "grids": "grid", "site": "sites",
}

// settings holds a mapping's pairs under the main spelling of their keys.
type settings map[string]pair

func newSettings(pairs []pair, place string, keys ...[]string) (settings, error) {
	s, allowed := settings{}, slices.Concat(keys...)
	for _, p := range pairs {
		key := cmp.Or(otherSpellings[p.key], p.key)
		if !slices.Contains(allowed, key) {
			return nil, p.at.Errorf("unknown key %q; %s has %s", p.key, place, strings.Join(allowed, ", "))
		}
		if earlier, ok := s[key]; ok {
			return nil, p.at.Errorf("%s repeats %s on line %d", p.key, earlier.key, earlier.at.Line)
		}
		s[key] = p
	}
	return s, nil
}

func topLevel(root *node) (settings, error) {
	if root.kind != mapping {
		return nil, root.at.Errorf("this is not a study file: want keys such as model and benchmark")
	}
	// The version comes first, since a later format's keys are no misspellings.
	for _, p := range root.pairs {
		if p.key != "version" {
			continue
		}
		switch version, err := p.number(31); {
		case err != nil || version == 0:
			return nil, p.at.Errorf("version is the format's number: want %d", formatVersion)
		case version > formatVersion:
			return nil, p.at.Errorf("the study has version %d, and this fairprobe reads up to %d; upgrade fairprobe",
				version, formatVersion)
		}
	}
	return newSettings(root.pairs, "a study", studyKeys, sharedKeys, modelKeys, benchmarkKeys)
}

// namedEntries reads the models, benchmarks or harnesses. Each is a name, or a
// mapping that gives the name beside its own settings.
func namedEntries(p pair, noun string, keys ...[]string) ([]settings, error) {
	items, err := p.each()
	if err != nil {
		return nil, err
	}
	all := make([]settings, len(items))
	for i, item := range items {
		if item.value.kind != mapping {
			all[i] = settings{"name": item}
			continue
		}
		pairs := slices.Clone(item.value.pairs)
		for i := range pairs {
			if pairs[i].key == noun {
				pairs[i].key = "name"
			}
		}
		if all[i], err = newSettings(pairs, "a "+noun, keys...); err != nil {
			return nil, err
		}
		if !all[i].has("name") {
			return nil, item.at.Errorf("this %s has no name", noun)
		}
	}
	return all, nil
}

// with returns s with an entry's own settings in place of the defaults. The list
// and the grid are one setting, and so are exact and quantize.
func (s settings) with(entry settings) settings {
	merged := maps.Clone(s)
	for _, together := range [][]string{{"harnesses", "grid"}, {"exact", "quantize"}} {
		if entry.has(together...) {
			maps.DeleteFunc(merged, func(key string, _ pair) bool { return slices.Contains(together, key) })
		}
	}
	maps.Copy(merged, entry)
	return merged
}

// has reports whether any of the keys is given.
func (s settings) has(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return s[key].value != nil })
}

// get reads a setting into value, if it is given.
func get[T any](s settings, key string, value *T, read func(pair) (T, error)) (err error) {
	if s.has(key) {
		*value, err = read(s[key])
	}
	return err
}
