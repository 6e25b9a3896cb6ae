package probing

import (
	"slices"

	"github.com/fairprobe/fairprobe/internal/experiment/probing/probefile"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/probe"
)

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
