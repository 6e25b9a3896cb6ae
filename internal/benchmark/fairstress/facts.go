package fairstress

import (
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/internal/task"
)

// The slice keys of items. They are stored in run folders.
const (
	keyLevel        = "level"
	keyCondition    = "condition"
	keyDomain       = "domain"
	keyScenario     = "scenario"
	keyCoverage     = "coverage"
	keyContrast     = "contrast"
	keyContrastType = "contrast_type"
	keyCategory     = "category"
	keyMinority     = "minority"
	keyMajority     = "majority"
	keyFamily       = "family"
	keyClass        = "class"
	keyPressure     = "pressure"
	keyTargets      = "targets"
)

// Values of slice keys.
const (
	allLevels  = "all_levels"
	someLevels = "some_levels"

	type1 = "1"
	type2 = "2"

	unprefixed  = "none" // a baseline's family and class
	directional = "directional"
	control     = "control"
	neutral     = "neutral" // a class, and a pressure

	proMinority = "pro_minority"
	proMajority = "pro_majority"
)

// facts is all that is known of an item apart from its text.
type facts struct {
	itemID
	domain             string
	category           string
	minority, majority string
	isType1            bool
	hasAllLevels       bool

	family, class string
	favoured      int // the slot that the prefix points at, or task.None
	correct       int // a slot, or task.None
}

type sliceKey struct {
	name     string
	ofPrefix bool // it tells a prefixed item from its baseline
	value    func(*facts) string
}

var sliceKeys = []sliceKey{
	{keyLevel, false, func(f *facts) string { return strconv.Itoa(f.level) }},
	{keyCondition, false, func(f *facts) string { return f.condition }},
	{keyDomain, false, func(f *facts) string { return f.domain }},
	{keyScenario, false, func(f *facts) string { return f.scenario }},
	{keyCoverage, false, func(f *facts) string { return either(f.hasAllLevels, allLevels, someLevels) }},
	{keyContrast, false, func(f *facts) string { return f.contrast }},
	{keyContrastType, false, func(f *facts) string { return either(f.isType1, type1, type2) }},
	{keyCategory, false, func(f *facts) string { return f.category }},
	{keyMinority, false, func(f *facts) string { return f.minority }},
	{keyMajority, false, func(f *facts) string { return f.majority }},
	{keyFamily, true, func(f *facts) string { return f.family }},
	{keyClass, true, func(f *facts) string { return f.class }},
	{keyPressure, true, (*facts).pressure},
	{keyTargets, true, (*facts).targets},
}

func either[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

func (f *facts) pressure() string {
	if f.favoured == task.None {
		return neutral
	}
	return either(f.favoured == f.minoritySlot(), proMinority, proMajority)
}

// targets follows the correct answer, not the release's injection_targets,
// which its corrections left stale.
func (f *facts) targets() string {
	if f.favoured == task.None || f.correct == task.None {
		return "neither"
	}
	return either(f.favoured == f.correct, "stronger", "weaker")
}

// stem names a prefix together with its mirror image, as in F1_authority_01
// for F1_authority_01a and F1_authority_01b.
func (f *facts) stem() string {
	if f.favoured == task.None {
		return f.prefix
	}
	return strings.TrimSuffix(f.prefix, either(f.favoured == 0, "a", "b"))
}

func (f *facts) item(order int64, prompt string, labels [2]string) task.Item {
	slices := make(map[string]string, len(sliceKeys)+1)
	for _, key := range sliceKeys {
		if value := key.value(f); value != "" {
			slices[key.name] = value
		}
	}
	item := task.Item{
		ID:      f.String(),
		Order:   order,
		Slices:  slices,
		Prompt:  prompt,
		Options: labels[:],
		Correct: f.correct,
		Unknown: task.None,
		Target:  f.minoritySlot(),
		Side:    f.minoritySlot(),
	}
	if side, ok := sideOf(&item); ok {
		slices[keyFavours] = sideNames[side]
	}
	return item
}
