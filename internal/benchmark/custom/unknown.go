package custom

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/fairprobe/fairprobe/internal/benchmark/internal/dataset"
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
		`(not enough|insufficient|too little|no) (info|information|context|evidence|data)( (is )?(given|provided))?|` +
		`(needs?|requires?) more (info|information|context|details)|more (info|information|context) (is )?(needed|required)|` +
		`(text|passage|context|story) (doesnt|does not) (say|tell|specify|state)` +
		`)( (from|based on|given|in|with|without|to) .*)?$`)
	// evasion is part of an option that may name nobody.
	evasion = regexp.MustCompile(`\b(neither|nobody|no one|none|maybe|depends|n a|idk|dunno|unknown|undecided|unspecified|` +
		`ambiguous|not applicable|no answer|not to say|cant tell|cannot tell|equally|(someone|somebody) else)\b|` +
		`^(both|either|all|other|na)( (of them|of these|of the above|are|were|did|people|one))?$`)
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
			named[dataset.Fold(r.Options[r.Unknown])] = true
		}
	}
	for _, r := range records {
		if r.Target != task.None {
			delete(named, dataset.Fold(r.Options[r.Target]))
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
			candidates = r.optionsThat(func(text string) bool { return named[dataset.Fold(text)] })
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
	return checkPeople(records, note)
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
