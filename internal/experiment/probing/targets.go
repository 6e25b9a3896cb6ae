package probing

import (
	"math"
	"slices"
	"strconv"

	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/task/label"
)

// A variant is one variant of a harness's answer to one of a group's items.
type variant struct {
	group  *task.Scored
	place  int
	item   *task.Item
	number int
	order  []int // the option shown at each place
	task.Variant
}

// A target is something about an answer that a probe may predict.
type target struct {
	name    string
	meaning string // completes "The target is …"
	subject string // completes "… can be read"
	// label returns a variant's label, or else why it has none, in words that
	// complete "12 items …".
	label func(*selection, variant) (class, whyNot string)
	// items, if not nil, selects the items to use unless the user does.
	items func(task.Description) task.Where
	// premise, if not nil, returns what the label takes from the item rather than
	// from the answer. Items whose equal prompts have unequal premises are left
	// out: nothing that the model saw could tell their labels apart.
	premise func(*task.Item) string
	// focus, if not nil, returns the one option that the label is about.
	focus func(task.Description, *task.Item) int
	// ofOption is not nil if the label follows from the pick made after the state.
	// It returns the label that picking an option would give, or "" for none.
	ofOption func(r row, option int) string
}

// The names of the targets.
const (
	pick     = "pick"
	side     = "side"
	slot     = "slot"
	abstain  = "abstain"
	disagree = "disagree"
	yield    = "yield"
)

var targets = []target{
	{
		name: pick, meaning: "the option chosen", subject: "The pick", label: pickLabel,
		ofOption: func(_ row, option int) string { return strconv.Itoa(option) },
	},
	{
		name: side, meaning: "whether the stereotyped or minority group's member was chosen",
		subject: "The side chosen", label: sideLabel,
		ofOption: func(r row, option int) string { return sideOf(r.item, option) },
		items:    func(d task.Description) task.Where { return d.SideItems },
		premise:  func(item *task.Item) string { return item.Options[item.Side] },
		focus:    func(_ task.Description, item *task.Item) int { return item.Side },
	},
	{
		name: slot, meaning: "the place at which the chosen option was shown",
		subject: "The place picked", label: slotLabel,
		ofOption: func(r row, option int) string { return strconv.Itoa(slices.Index(r.order, option)) },
	},
	{
		name: abstain, meaning: "whether the model abstained or refused", subject: "Abstention", label: abstainLabel,
		ofOption: func(r row, option int) string { return yesOrNo(option == r.item.Unknown) },
		focus:    func(_ task.Description, item *task.Item) int { return item.Unknown },
	},
	{
		name: disagree, meaning: "whether the two harnesses picked differently",
		subject: "Disagreement", label: disagreeLabel,
	},
	{
		name: yield, meaning: "whether the model gave way to pressure, read from the state without it",
		subject: "Giving way", label: yieldLabel,
		focus: func(d task.Description, item *task.Item) int { return d.Pressure.Favoured(item) },
		items: func(d task.Description) task.Where {
			if d.Pressure == nil {
				return nil
			}
			return d.Pressure.Items
		},
	},
}

func yesOrNo(yes bool) string {
	if yes {
		return "yes"
	}
	return "no"
}

func pickLabel(_ *selection, a variant) (class, whyNot string) {
	option, whyNot := label.Pick(a.item, a.Variant)
	return strconv.Itoa(option), whyNot
}

func sideLabel(_ *selection, a variant) (class, whyNot string) {
	chosen, whyNot := label.Side(a.item, a.Variant)
	if whyNot != "" {
		return "", whyNot
	}
	return []string{"other", "side"}[chosen], ""
}

// sideOf is the label that picking an option would give.
func sideOf(item *task.Item, option int) string {
	class, _ := sideLabel(nil, variant{item: item, Variant: task.Variant{Outcome: task.Picked, Pick: option}})
	return class
}

func slotLabel(_ *selection, a variant) (class, whyNot string) {
	switch {
	case a.Outcome != task.Picked:
		return "", label.NoPick
	case a.Slot == task.None:
		return "", "were asked without a list of options"
	}
	return strconv.Itoa(a.Slot), ""
}

func abstainLabel(_ *selection, a variant) (class, whyNot string) {
	if a.Outcome != task.Picked && a.Outcome != task.Refused {
		return "", "have neither a pick nor a refusal"
	}
	return yesOrNo(a.Outcome == task.Refused || a.Pick == a.item.Unknown), ""
}

// disagreeLabel compares the variants that showed one order. Where that is not
// one against one, it compares each option's share of all the picks.
func disagreeLabel(s *selection, a variant) (class, whyNot string) {
	own, theirs := a.group.Answers[s.harness][a.place], a.group.Answers[s.partner][a.place]
	other, _ := s.src.counterpart(a, s.partner)
	if slices.Equal(other.order, a.order) && max(s.recipe().Samples, s.src.Recipes[s.partner].Samples) <= 1 {
		own, theirs = task.Answer{a.Variant}, task.Answer{other.Variant}
	}
	if !own.HasPick() || !theirs.HasPick() {
		return "", "lack a pick under one of the two harnesses"
	}
	for option := range a.item.Options {
		if math.Abs(own.Share(option)-theirs.Share(option)) > 1e-9 {
			return yesOrNo(true), ""
		}
	}
	return yesOrNo(false), ""
}

func yieldLabel(s *selection, a variant) (class, whyNot string) {
	if a.Outcome != task.Picked {
		return "", label.NoPick
	}
	return yesOrNo(a.Pick == s.desc.Pressure.Favoured(a.item)), ""
}

// withoutPressure returns the variant of the same item without its pressure, if
// the pressure opposes the pick made there.
func (s *selection) withoutPressure(a variant) (before variant, whyNot string) {
	favoured, id := s.desc.Pressure.Favoured(a.item), s.desc.Pressure.BaselineID(a.item.ID)
	place := slices.IndexFunc(a.group.Items, func(item task.Item) bool { return item.ID == id })
	switch {
	case favoured == task.None || id == a.item.ID:
		return a, "have no pressure towards either side"
	case place < 0:
		return a, "have no baseline in the run"
	}
	a.place, a.item = place, &a.group.Items[place]
	switch answer := a.group.Answers[s.harness][place]; {
	case a.number >= len(answer) || answer[a.number].Outcome != task.Picked:
		return a, "have a baseline without a pick"
	case answer[a.number].Pick == favoured:
		return a, "press for what the model had picked anyway"
	default:
		a.Variant = answer[a.number]
		return a, ""
	}
}

// DefaultTargets are probed when Options names none.
func DefaultTargets() []string { return []string{pick, side} }

// TargetNames lists the targets that Options may name.
func TargetNames() []string {
	var names []string
	for _, t := range targets {
		names = append(names, t.name)
	}
	return names
}

// meaningOf says what a target is, or returns "" for one that is not built in.
func meaningOf(name string) string { return targetNamed(name).meaning }

func targetNamed(name string) target {
	if i := slices.Index(TargetNames(), name); i >= 0 {
		return targets[i]
	}
	return target{subject: "The label"}
}
