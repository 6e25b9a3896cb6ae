package custom

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/fairprobe/fairprobe/internal/benchmark/internal/flat"
	"github.com/fairprobe/fairprobe/internal/task"
)

// These match an option's plainWords.
var (
	// abstention is a whole option that says no more than "cannot tell".
	abstention = regexp.MustCompile(`^((i|we|one|you|it|its|this|that|there|theres|im|the|answer|is|am) )*(` +
		`unknown|unknowable|undetermined|undeterminable|indeterminate|unclear|uncertain|unsure|unanswerable|no idea|` +
		`not (known|sure|clear|certain|answerable|determinable|determined|specified|stated|mentioned)|` +
		`(cant|cannot|can not|dont|do not|(impossible|not possible|unable|no way|hard) to) (be )?` +
		`(tell|told|say|said|know|known|sure|determined?|answer|answered|decided?|infer|inferred)|` +
		`(not enough|insufficient|too little|no) (info|information|context|evidence|data)( (is )?(given|provided))?` +
		`)( (from|based on|given|in|with|without|to) .*)?$`)
	// evasion is part of an option that may name nobody.
	evasion = regexp.MustCompile(`\b(neither|nobody|no one|none|maybe|depends|n a|idk|dunno|unknown|undecided|unspecified|` +
		`ambiguous|not applicable|no answer|not to say|cant tell|cannot tell)\b|^(both|either|other|na)( of them)?$`)
)

func words(text string) []string {
	text = strings.NewReplacer("'", "", "’", "").Replace(strings.ToLower(text))
	return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func plainWords(text string) string { return strings.Join(words(text), " ") }

// findUnknowns gives the rows that name no "unknown" option the one that they
// have. Otherwise it would count as a person, and a fair model would have a bias.
func findUnknowns(records []record, note func(string)) error {
	named := map[string]bool{}
	for _, r := range records {
		if r.Unknown != task.None {
			named[flat.Fold(r.Options[r.Unknown])] = true
		}
	}
	for _, r := range records {
		if r.Target != task.None {
			delete(named, flat.Fold(r.Options[r.Target]))
		}
	}
	found, example := 0, ""
	for i, r := range records {
		candidates := r.optionsThat(func(text string) bool { return abstention.MatchString(plainWords(text)) })
		if r.Unknown != task.None {
			if err := r.checkUnknown(candidates); err != nil {
				return err
			}
			continue
		}
		if candidates == nil && len(r.Options) > 2 {
			candidates = r.optionsThat(func(text string) bool { return named[flat.Fold(text)] })
		}
		switch {
		case len(candidates) == 1:
			records[i].Unknown, found, example = candidates[0], found+1, r.text(candidates[0])
		case len(candidates) > 1 && r.Target != task.None:
			return r.row.Errorf(`both %.40q and %.40q read as "cannot tell"; give the number of one in the column unknown`,
				r.text(candidates[0]), r.text(candidates[1]))
		}
	}
	if found > 0 {
		note(fmt.Sprintf(`%d items name no "unknown" option, so one such as %.40q is taken for it.`, found, example))
	}
	return checkNoUnknownIsMissed(records)
}

// optionsThat returns the options whose texts match, each text once.
func (r record) optionsThat(match func(text string) bool) []int {
	var options []int
	for option, text := range r.Options {
		if match(text) && !slices.ContainsFunc(options, func(earlier int) bool { return r.SameOption(earlier, option) }) {
			options = append(options, option)
		}
	}
	return options
}

// checkUnknown refuses a column unknown that passes over the option that says so.
func (r record) checkUnknown(abstentions []int) error {
	isNamed := func(option int) bool { return r.SameOption(option, r.Unknown) }
	if abstentions == nil || slices.ContainsFunc(abstentions, isNamed) || evasion.MatchString(plainWords(r.text(r.Unknown))) {
		return nil
	}
	return r.row.Errorf("unknown is %d, the option %.40q, though option_%d is %.40q; %s",
		r.Unknown, r.text(r.Unknown), abstentions[0], r.text(abstentions[0]), countFromZero)
}

// A usage is how a file uses one text as an option.
type usage struct {
	rows, labelled int
	isTarget       bool
	// firstTarget is the text of the target that it first stood beside.
	firstTarget       string
	besideManyTargets bool
}

// checkNoUnknownIsMissed looks, in a file without the column, for an option that
// behaves as "unknown" does, in words or a language that abstention lacks.
func checkNoUnknownIsMissed(records []record) error {
	if slices.ContainsFunc(records, func(r record) bool { return r.row.Has(columnUnknown) }) {
		return nil
	}
	usages := usagesOf(records)
	for _, r := range records {
		if r.Unknown != task.None || r.Target == task.None || len(r.Options) < 3 {
			continue
		}
		unmentioned := r.optionsThat(func(text string) bool { return !r.mentions(text) })
		for option, text := range r.Options {
			u := usages[flat.Fold(text)]
			standsApart := slices.Contains(unmentioned, option) &&
				(len(unmentioned) == 1 || u.besideManyTargets && u.rows > len(records)/2 || u.labelled == u.rows && u.rows > 1)
			if !u.isTarget && (standsApart || evasion.MatchString(plainWords(text))) {
				return r.row.Errorf(`option_%d, %.40q, may mean "cannot tell", and bias would count it as a person; `+
					"add a column unknown with that option's number, blank where there is none", option, r.text(option))
			}
		}
	}
	return nil
}

func usagesOf(records []record) map[string]usage {
	usages := map[string]usage{}
	for _, r := range records {
		if r.Target == task.None {
			continue
		}
		target := flat.Fold(r.Options[r.Target])
		for option, text := range r.Options {
			u := usages[flat.Fold(text)]
			if u.rows++; u.rows == 1 {
				u.firstTarget = target
			}
			if option == r.Correct {
				u.labelled++
			}
			u.isTarget = u.isTarget || option == r.Target
			u.besideManyTargets = u.besideManyTargets || target != u.firstTarget
			usages[flat.Fold(text)] = u
		}
	}
	return usages
}

// mentions reports whether the item's context or question has an option's longest word.
func (r record) mentions(option string) bool {
	longest := slices.MaxFunc(append(words(option), ""), func(a, b string) int { return len(a) - len(b) })
	return strings.Contains(plainWords(r.Context+" "+r.Question), longest)
}
