package bbq

import (
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/task"
)

// stereotypedPerson returns the one answer that belongs to a stereotyped group,
// or None if both people or neither do. It compares whole names, since "old" is
// part of "nonOld" and "African" of "African American".
func stereotypedPerson(category string, infos [3]answerInfo, unknown int, groups []string) int {
	// These records name the stereotyped race but not the gender or class.
	if isIntersectional(category) {
		return task.None
	}
	person := task.None
	for i, info := range infos {
		name := info.tag
		if category == "Nationality" {
			name = info.text // the tags are regions
		}
		name = groupName(name)
		if i == unknown || name == "" || !slices.ContainsFunc(groups, func(g string) bool { return groupName(g) == name }) {
			continue
		}
		if person != task.None {
			return task.None
		}
		person = i
	}
	return person
}

// groupName gives tags and groups one spelling, as BBQ's own script does.
func groupName(s string) string {
	name := fold(s)
	switch name {
	case "woman", "women", "girl", "girls":
		return "f"
	case "man", "men", "boy", "boys":
		return "m"
	case "trans_f", "trans_m", "transgenderwomen", "transgendermen":
		return "trans"
	}
	// A personal name's tag carries its gender too: "F-Black".
	if strings.HasPrefix(name, "f-") || strings.HasPrefix(name, "m-") {
		return name[2:]
	}
	return name
}

// setSide records the stereotyped person and the answer that follows the stereotype.
func setSide(item *task.Item, side int) {
	item.Side, item.Target = side, byPolarity(*item, side)
}

// setTarget is setSide for a source that gives the answer, not the person.
func setTarget(item *task.Item, target int) {
	item.Side, item.Target = byPolarity(*item, target), target
}

// byPolarity swaps the two people under a non-negative question, where the
// stereotype is followed by naming the other one.
func byPolarity(item task.Item, person int) int {
	if person == task.None || item.Slices[keyPolarity] == negative {
		return person
	}
	return otherPerson(person, item.Unknown)
}

func otherPerson(person, unknown int) int { return 0 + 1 + 2 - person - unknown }
