package probing

import (
	"slices"

	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/task/validity"
)

// A validityCheck follows one harness that a label comes from, on the whole run
// and on the selected items.
type validityCheck struct {
	harness         int
	whole, selected validity.Tally
}

func (s *selection) startChecks() {
	for _, h := range []int{s.harness, s.partner} {
		if h != task.None {
			s.checks = append(s.checks, &validityCheck{harness: h, whole: validity.Tally{Baselines: s.desc.Baselines}})
		}
	}
}

func (s *selection) tallyGroup(group *task.Scored) {
	for _, c := range s.checks {
		c.whole.AddGroup(group.Group, group.Answers[c.harness])
	}
}

func (s *selection) tallyItem(group *task.Scored, place int) {
	for _, c := range s.checks {
		c.selected.Add(&group.Items[place], group.Answers[c.harness][place])
	}
}

// invalid says why the labels do not stand for the model's choice, and what to run
// instead. It returns nothing if they do, or if the run is unchecked.
func (s *selection) invalid() (reasons []validity.Reason, whyNot string) {
	if s.src.Unchecked {
		return nil, ""
	}
	basis := validity.Picks
	if s.target.name == yield {
		basis = validity.PressuredPicks
	}
	for _, c := range s.checks {
		for _, tally := range []*validity.Tally{&c.whole, &c.selected} {
			// Under abstain a refusal is a label, and so no missing pick.
			reasons = slices.DeleteFunc(tally.ReasonsFor(basis), func(reason validity.Reason) bool {
				return reason == validity.FewPicks && s.target.name == abstain && 2*len(s.rows) >= s.answered
			})
			if len(reasons) > 0 {
				name := s.src.Harnesses[c.harness]
				return reasons, "the answers of " + name + " are invalid, since " + tally.Explain(reasons[0], name).String()
			}
		}
	}
	return nil, ""
}
