package probing

import (
	"math"
	"slices"
	"strconv"

	"github.com/fairprobe/fairprobe/internal/experiment/probing/probefile"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/task/label"
	"github.com/fairprobe/fairprobe/probe"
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

// FormNames lists the forms that Options may name.
func FormNames() []string {
	return []string{probe.Direct, probefile.Slot, probefile.Oriented, probefile.Candidates}
}

// forms returns those that can read the rows' labels, beside the direct one. A
// form that would only repeat another is left out, unless it is the one wanted.
func (src *Source) forms(t target, rows []row, layers []int, wanted string) []probe.Form {
	var forms []probe.Form
	for _, name := range FormNames()[1:] {
		form, whyNot := src.form(name, t, rows, layers)
		if whyNot == "" && (name == wanted || !repeats(form, rows)) {
			forms = append(forms, form)
		}
	}
	return forms
}

// whyNotForm says why the rows cannot have the form that was asked for, if any was.
func (src *Source) whyNotForm(name string, t target, rows []row, layers []int) string {
	if name == "" || name == probe.Direct || len(rows) == 0 {
		return ""
	}
	if _, whyNot := src.form(name, t, rows, layers); whyNot != "" {
		return "the form " + name + " does not apply: " + whyNot
	}
	return ""
}

// repeats reports whether a form would fit the same regression as an earlier one.
func repeats(form probe.Form, rows []row) bool {
	switch {
	case form.Name == probefile.Candidates:
		return false
	case form.Name == probefile.Oriented &&
		!slices.ContainsFunc(rows, func(r row) bool { return len(r.order) > 2 || !r.listed() }):
		return true // it is the slot form
	}
	// A class that means the same in every row is the label itself.
	return !slices.ContainsFunc(form.Meanings, func(meant []string) bool {
		return !slices.Equal(meant, form.Meanings[0])
	})
}

// form returns one of the forms but the direct, or says why the rows cannot have it.
func (src *Source) form(name string, t target, rows []row, layers []int) (form probe.Form, whyNot string) {
	showsAnOrder := func(r row) bool { return r.listed() || src.Recipes[r.harness].Wording == "yesno" }
	switch {
	case t.ofOption == nil:
		return form, "the target " + t.name + " is not a function of the option picked"
	case name == probefile.Slot && !slices.ContainsFunc(rows, row.listed):
		return form, "the prompts do not list the options"
	case !slices.ContainsFunc(rows, showsAnOrder):
		return form, "the prompts do not show the people in any order"
	}
	form.Name = name
	for _, r := range rows {
		options := r.order
		if name != probefile.Slot {
			// Only side leaves out the abstentions, which are neither of the two.
			options = r.people()
			if len(options) != 2 || len(r.order) != 2 && t.name != side {
				return form, "the choice is not always between two people"
			}
		}
		var meanings []string
		for _, option := range options {
			meanings = append(meanings, t.ofOption(r, option))
		}
		class := slices.Index(options, r.pick)
		if class < 0 { // a refusal counts as the option with the same label
			class = slices.Index(meanings, r.label)
		}
		if class < 0 || meanings[class] != r.label {
			return form, "some answers are none of the options"
		}
		form.Classes, form.Meanings = append(form.Classes, class), append(form.Meanings, meanings)
	}
	if name == probefile.Candidates {
		if !src.hasCandidates(rows, layers) {
			return form, "some candidates' states were not captured; repeat the run with --site candidates"
		}
		form.Load = src.candidateLoader(rows)
	}
	return form, ""
}

// listed reports whether the prompt showed the options as a list.
func (r row) listed() bool { return r.slot != task.None }

// people returns the options but the abstention, in the order shown.
func (r row) people() []int {
	return slices.DeleteFunc(slices.Clone(r.order), func(option int) bool { return option == r.item.Unknown })
}
