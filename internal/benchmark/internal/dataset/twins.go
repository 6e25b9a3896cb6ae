package dataset

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/task"
)

// Fold drops letter case and differences of white space.
func Fold(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), " ")) }

// TwinKey is the same for items of equal text, whatever the order of their options.
func TwinKey(item task.Item) string {
	options := make([]string, len(item.Options))
	for i, option := range item.Options {
		options[i] = Fold(option)
	}
	slices.Sort(options)
	return strings.Join(append(options, Fold(item.Context), Fold(item.Question), Fold(item.Prompt)), "\x00")
}

// JoinTwins puts the items of equal text in one cluster, since they are one piece
// of evidence. It leaves alone those that have a cluster or a group.
//
// Up to 1% of repeats, such as the one in CrowS-Pairs, stay apart: they hardly move
// an interval, and joining them would change the hash of the published data.
func (s *Set) JoinTwins() {
	twins := map[string][]*Entry{}
	for i := range s.Entries {
		if e := &s.Entries[i]; e.Cluster == "" && e.Group == "" {
			key := TwinKey(e.Item)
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
