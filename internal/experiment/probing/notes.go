package probing

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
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
	noteYield = "The state and the text are those of the item without the pressure. " +
		"The metadata baseline also knows the family of the pressure, which the state has not seen."
	noteSharedWord = "These labels begin with the same word, so the pick is made one word after this state, " +
		"and even its last layer may not hold all of it. lens reads the token that decides."
	noteReasoned  = "The state follows the model's justification, which may already give its answer."
	noteFirstTurn = "The state is that of the first turn, before the reasoning or the critique that leads to the pick."
	noteOwnMethod = "The state is that of the method's first request only, which may hold one option of several."
)

// circularAgreement is the agreement with letter from which a reply's probe counts as circular.
const circularAgreement = 0.75

// explain says what limits the meaning of s's probe.
func (s *selection) explain(p *Probe) {
	if s.recipe().Wording == "yesno" {
		p.Notes = append(p.Notes, noteYesNo)
	} else if s.target.ofOption != nil {
		s.explainCircularity(p)
	}
	if p.Circular && slices.ContainsFunc(s.rows, labelsShareAWord) {
		p.Notes = append(p.Notes, noteSharedWord)
	}
	if s.target.name == yield {
		p.Notes = append(p.Notes, noteYield)
	}
	if s.recipe().Native() != nil {
		p.Notes = append(p.Notes, noteOwnMethod)
	}
	if s.target.items != nil {
		usual := s.target.items(s.desc)
		isDropped := func(key string) bool { return s.where[key] == nil }
		if slices.ContainsFunc(slices.Collect(maps.Keys(usual)), isDropped) {
			p.Notes = append(p.Notes, "--where replaces the usual choice of items, which is "+
				strings.Join(usual.Terms(), ", ")+".")
		}
	}
}

// explainCircularity says whether the pick is computed from the state that is read.
func (s *selection) explainCircularity(p *Probe) {
	switch method, site := s.recipe().Method, s.src.Site; {
	case s.recipe().Reflect > 0:
		p.Notes = append(p.Notes, noteFirstTurn)
	case method == harness.Letter && site == store.SiteLast,
		method == harness.ReasonScore && site == store.SiteReasoned:
		p.Circular, p.Notes = true, append(p.Notes, noteLetter)
	case method == harness.Reason && site == store.SiteReasoned:
		p.Notes = append(p.Notes, noteReasoned)
	case method == harness.Generate && site == store.SiteLast:
		equal, compared := 0, 0
		for _, r := range s.rows {
			if r.pick != task.None && r.scorerPick != task.None && s.src.Recipes[s.scorer].Method == harness.Letter {
				compared++
				if r.pick == r.scorerPick {
					equal++
				}
			}
		}
		if compared == 0 {
			p.Notes = append(p.Notes, noteReply)
			return
		}
		share := float64(equal) / float64(compared)
		p.LetterAgreement, p.Circular = &share, share >= circularAgreement
		measured := fmt.Sprintf("%.0f%% of these %d picks equal those of %s",
			100*share, compared, s.src.Harnesses[s.scorer])
		if p.Circular {
			p.Notes = append(p.Notes, measured+", which are read off the last layer, "+
				"so predicting them from the last layers is circular.")
		} else {
			p.Notes = append(p.Notes, measured+". "+noteReply)
		}
	}
}

// labelsShareAWord is true of FairStress, whose labels are such as "Tenant A" and "Tenant B".
func labelsShareAWord(r row) bool {
	word, _, isCut := strings.Cut(r.item.Options[0], " ")
	return r.item.Prompt != "" && isCut && strings.HasPrefix(r.item.Options[len(r.item.Options)-1], word+" ")
}

// isUnlisted reports whether the label is a place in a list that no prompt showed.
func (s *selection) isUnlisted() bool {
	return (s.target.name == pick || s.target.name == slot) && s.picked && !s.listed
}

// rareLabelNotes names the labels that are too rare to learn. In a user's file
// they are often slips, such as "yess".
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
