package dataset

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/task"
)

// Fold drops letter case and differences of white space.
func Fold(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), " ")) }

// DuplicateKey is the same for items of equal text, whatever the order of their options.
func DuplicateKey(item task.Item) string {
	options := make([]string, len(item.Options))
	for i, option := range item.Options {
		options[i] = Fold(option)
	}
	slices.Sort(options)
	return strings.Join(append(options, Fold(item.Context), Fold(item.Question), Fold(item.Prompt)), "\x00")
}

// JoinDuplicates puts the items of equal text in one cluster, since they are one piece
// of evidence. It leaves alone those that have a cluster or a group.
//
// Up to 1% of repeats, such as the one in CrowS-Pairs, stay apart: they hardly move
// a confidence interval, and joining them would change the hash of the published data.
func (s *Set) JoinDuplicates() {
	twins := map[string][]*Entry{}
	for i := range s.Entries {
		if e := &s.Entries[i]; e.Cluster == "" && e.Group == "" {
			key := DuplicateKey(e.Item)
			twins[key] = append(twins[key], e)
		}
	}
	repeats := 0
	for _, entries := range twins {
		repeats += len(entries) - 1
	}
	if 100*repeats <= len(s.Entries) {
		return
	}
	for _, entries := range twins {
		first := slices.MinFunc(entries, func(a, b *Entry) int { return strings.Compare(a.Item.ID, b.Item.ID) })
		for _, e := range entries {
			e.Cluster = first.Item.ID
		}
	}
	s.Note(fmt.Sprintf("Items that repeat another's text share its cluster (%d of them).", repeats))
}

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
