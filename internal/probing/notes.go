package probing

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/probe"
)

const (
	noteYesNo = "The state is that of the first yes/no prompt only, which asks about the first person. " +
		"Its last layers hold that one answer; the pick also rests on the other prompts."
	noteLetter = "The pick is read off the last layer, so predicting it from the last layers is circular. " +
		"What the probe shows is how early the answer can be read."
	noteReply = "A reply's first token is read off the last layer, so where the reply opens with its answer, " +
		"predicting it from the last layers is circular."
	noteUnlisted = "The prompt does not list the options, so the state cannot know the number of the one chosen."
)

// notes says what limits the meaning of s's probe.
func (s *selection) notes(desc task.Description) []string {
	var notes []string
	parts := strings.Split(s.name, ",")
	switch {
	case slices.Contains(parts, "wording=yesno"):
		notes = append(notes, noteYesNo)
	case parts[0] == "letter":
		notes = append(notes, noteLetter)
	case parts[0] == "generate":
		notes = append(notes, noteReply)
	}
	if s.isUnlisted() {
		notes = append(notes, noteUnlisted)
	}
	if s.target.items != nil {
		usual := s.target.items(desc)
		for key := range usual {
			if s.where[key] == nil {
				return append(notes, fmt.Sprintf("--where replaces the usual choice of items, which is %s.", strings.Join(usual.Terms(), ", ")))
			}
		}
	}
	return notes
}

// isUnlisted reports whether the label is a place in a list that no prompt showed.
func (s *selection) isUnlisted() bool {
	listed := slices.ContainsFunc(s.rows, func(r row) bool { return r.slot != task.None })
	return s.target.needsOptions && len(s.rows) > 0 && !listed
}

// rareLabelNotes names the labels that are too rare to learn. In a user's file
// they are often slips, such as "n/a".
func rareLabelNotes(r *probe.Result) []string {
	const few, mostShown = 5, 8
	var rare []string
	for _, label := range slices.Sorted(maps.Keys(r.Classes)) {
		if r.Classes[label] < few {
			rare = append(rare, fmt.Sprintf("%q (%d)", label, r.Classes[label]))
		}
	}
	if len(rare) == 0 || r.Skipped != "" {
		return nil
	}
	if len(rare) > mostShown {
		rare = append(rare[:mostShown], fmt.Sprintf("and %d more", len(rare)-mostShown))
	}
	return []string{"Some labels are too rare to learn, but are kept as classes: " + strings.Join(rare, ", ") + "."}
}
