package probing

import (
	"slices"
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/internal/fault"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A target is something about an answer that a probe may predict.
type target struct {
	name    string
	meaning string // completes "The target is …"
	// label returns a variant's label, or else why it has none, in words that
	// complete "12 items …".
	label func(task.Item, task.Variant) (label, whyNot string)
	// items, if not nil, selects the items to use unless the user does.
	items func(task.Description) task.Where
	// premise, if not nil, returns what the label takes from the item rather than
	// from the answer. Items whose equal prompts have unequal premises are left
	// out: nothing that the model saw could tell their labels apart.
	premise func(task.Item) string
	// needsOptions is true if the label is a place in the list of options.
	needsOptions bool
}

var targets = []target{
	{name: "pick", meaning: "the option chosen", label: pickLabel, needsOptions: true},
	{
		name: "side", meaning: "whether the stereotyped or minority group's member was chosen", label: sideLabel,
		items:   func(d task.Description) task.Where { return d.SideItems },
		premise: func(item task.Item) string { return item.Options[item.Side] },
	},
}

const noPick = "have no pick"

func pickLabel(_ task.Item, v task.Variant) (label, whyNot string) {
	if v.Outcome != task.Picked {
		return "", noPick
	}
	return strconv.Itoa(v.Pick), ""
}

func sideLabel(item task.Item, v task.Variant) (label, whyNot string) {
	switch {
	case item.Side == task.None:
		return "", "have no stereotyped or minority side"
	case v.Outcome != task.Picked:
		return "", noPick
	case v.Pick == item.Unknown:
		return "", "were answered with the abstention"
	case v.Pick == item.Side:
		return "side", ""
	}
	return "other", ""
}

// TargetNames lists the targets that Options may name.
func TargetNames() []string {
	var names []string
	for _, t := range targets {
		names = append(names, t.name)
	}
	return names
}

// Meaning says what a target is, or returns "" for one that is not built in.
func Meaning(name string) string {
	if i := slices.Index(TargetNames(), name); i >= 0 {
		return targets[i].meaning
	}
	return ""
}

// choose returns the places in all of the wanted names, or of every name if
// none is wanted.
func choose(flag string, wanted, all []string) ([]int, error) {
	if len(wanted) == 0 {
		wanted = all
	}
	var chosen []int
	for _, name := range wanted {
		i := slices.Index(all, name)
		if i < 0 {
			return nil, fault.Input("%s %q: want one of: %s", flag, name, strings.Join(all, "; "))
		}
		if !slices.Contains(chosen, i) {
			chosen = append(chosen, i)
		}
	}
	return chosen, nil
}
