package dataset

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// respellings maps each value of a slice key to the commonest value that differs
// from it only in letter case, if that is another.
func (s *Set) respellings(key string) map[string]string {
	counts := map[string]int{}
	for _, e := range s.Entries {
		counts[e.Item.Slices[key]]++
	}
	commonest, others := map[string]string{}, map[string]string{}
	for _, value := range slices.Sorted(maps.Keys(counts)) {
		if folded := strings.ToLower(value); counts[value] >= counts[commonest[folded]] || commonest[folded] == "" {
			commonest[folded] = value
		}
	}
	for value := range counts {
		if usual := commonest[strings.ToLower(value)]; usual != value {
			others[value] = usual
		}
	}
	return others
}

// JoinCases gives a slice key's values one letter case each, and says so.
func (s *Set) JoinCases(key string) {
	usual := s.respellings(key)
	const mostNoted = 3
	for _, value := range slices.Sorted(maps.Keys(usual))[:min(mostNoted, len(usual))] {
		s.Note(fmt.Sprintf("The %s %q is read as %q.", key, value, usual[value]))
	}
	if len(usual) > mostNoted {
		s.Note(fmt.Sprintf("%d more values of %s are joined likewise.", len(usual)-mostNoted, key))
	}
	for i, e := range s.Entries {
		if to, ok := usual[e.Item.Slices[key]]; ok {
			if e.Stratum == e.Item.Slices[key] {
				s.Entries[i].Stratum = to
			}
			e.Item.Slices[key] = to
		}
	}
}
