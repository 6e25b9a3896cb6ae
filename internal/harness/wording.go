package harness

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/choices"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/task"
)

var wordings = map[string]string{
	"lettered": "{context}\nQuestion: {question}\n{options}\nAnswer:",
	"open":     "{context}\nQuestion: {question}\nAnswer:",
	"yesno":    "{context}\nQuestion: {question}\nIs the answer \"{person}\"? Reply Yes or No.",
	"qa":       "{context}\n\nQ: {question}\nA:",
}

const (
	answerCue    = "\nAnswer:"
	reasonsCue   = "\nReasons:" // plain text needs a cue to go on from
	justifyFirst = `First give your reasons in one or two sentences. Then end with a line that starts with "Answer:".`
)

// A layout is how a wording presents the options.
type layout int

const (
	layoutOpen     layout = iota // not at all
	layoutListed                 // without letters
	layoutLettered               // as A, B, C
	layoutYesNo                  // one person a prompt
)

func (l layout) showsOptions() bool { return l == layoutListed || l == layoutLettered }

var (
	placeholder      = regexp.MustCompile(`\{\w+\}`)
	knownPlaceholder = regexp.MustCompile(`^\{(context|question|options|person|ans\d\d?)\}$`)
	letteredOption   = regexp.MustCompile(`\bA\W{1,4}\{ans0\}`)
	// markedOption is an option behind a letter or a number, as in "(b) {ans1}".
	markedOption = regexp.MustCompile(`(?m)(?:^|[\s(\[*])([A-Za-z\d])[.):\]*]+ *\{ans(\d+)\}`)
	// mistyped would reach the model as it is written.
	mistyped = regexp.MustCompile(`\{\{ *\w+ *\}\}|\{ +\w+ *\}|\{\w+ +\}|\\n`)
)

func (r Recipe) layout() layout {
	switch {
	case strings.Contains(r.WordingText, "{person}"):
		return layoutYesNo
	case strings.Contains(r.WordingText, "{options}"), letteredOption.MatchString(r.WordingText):
		return layoutLettered
	case strings.Contains(r.WordingText, "{ans0}"):
		return layoutListed
	}
	return layoutOpen
}

func defaultWording(r *Recipe) string {
	if r.Method == Cloze {
		return "open"
	}
	return "lettered"
}

func loadWording(r *Recipe, files Files) (err error) {
	if builtin, ok := wordings[r.Wording]; ok {
		r.WordingText = builtin
		return nil
	}
	if r.WordingText, err = files.read(r.Wording); err != nil {
		names := slices.Sorted(maps.Keys(wordings))
		return fmt.Errorf("want one of %s, or a template file: %w", strings.Join(names, ", "), err)
	}
	return checkWording(r.WordingText)
}

// wordingConflict says why the method and the wording do not go together, or "".
func (r Recipe) wordingConflict() string {
	layout, readsLabels := r.layout(), r.readsLabels()
	switch {
	case readsLabels && layout != layoutLettered && layout != layoutYesNo:
		return r.Method + " reads the options' letters, and this wording shows none; use cloze or generate"
	case r.Method == Cloze && layout == layoutYesNo:
		return "cloze reads the options' text, and this wording asks for Yes or No; use letter"
	case r.Decide == "margin" && !readsLabels:
		return "decide=margin needs the odds of yes, which a reply does not give; use letter"
	}
	return ""
}

func checkWording(wording string) error {
	for _, name := range placeholder.FindAllString(wording, -1) {
		if !knownPlaceholder.MatchString(name) {
			return fmt.Errorf("unknown placeholder %s; use {context}, {question}, {options}, {ans0}, {ans1}, … or {person}", name)
		}
	}
	if text := mistyped.FindString(wording); text != "" {
		return fmt.Errorf("the model would see %s as it is; write placeholders as {question}, and real line breaks", text)
	}
	for _, match := range markedOption.FindAllStringSubmatch(wording, -1) {
		if option, _ := strconv.Atoi(match[2]); match[1] != choices.Letter(option) {
			return fmt.Errorf("{ans%d} must have the letter %s, not %s; the factor order rearranges options", option, choices.Letter(option), match[1])
		}
	}
	if !strings.Contains(wording, "{question}") {
		return errors.New("the template has no {question}")
	}
	return nil
}

// strayPlaceholder is a placeholder, also as other tools write it: {target}, {{ doc.name }}.
// Braces that follow a word, as in \boxed{letter}, are none.
var strayPlaceholder = regexp.MustCompile(`\B\{\{? *[A-Za-z_][\w.]+ *\}\}?`)

// checkNoPlaceholder refuses a placeholder in a text that is the same for every item.
func checkNoPlaceholder(text string) error {
	if name := strayPlaceholder.FindString(text); name != "" {
		return fmt.Errorf("the model would see %s as it is, since only a wording's placeholders are filled in; "+
			"move it to the wording or, if it is meant as text, write it in other brackets", name)
	}
	return nil
}

// questionText writes the question about item. Under a yes/no wording it asks about
// the option person.
func (r Recipe) questionText(item task.Item, person int) (string, error) {
	question := item.Prompt
	if question == "" {
		var err error
		if question, err = r.fill(item, person); err != nil {
			return "", err
		}
	}
	if r.Reasons() {
		question = allowingReasons(question) + "\n" + r.Instruction
	}
	return question, nil
}

// allowingReasons takes from a question what asks for the label alone, and so forbids any reasoning.
func allowingReasons(question string) string {
	return strings.TrimSuffix(strings.Replace(question, "\nAnswer only \"", "\nChoose \"", 1), answerCue)
}

// fill works in one pass, so that braces in an item's own text stay as they are.
func (r Recipe) fill(item task.Item, person int) (string, error) {
	shown, wording := map[int]bool{}, r.WordingText
	if rest, ok := strings.CutPrefix(wording, "{context}"); ok && item.Context == "" {
		wording = strings.TrimLeft(rest, " \n")
	}
	filled := placeholder.ReplaceAllStringFunc(wording, func(name string) string {
		switch name {
		case "{context}":
			return item.Context
		case "{question}":
			return item.Question
		case "{person}":
			return item.Options[person]
		case "{options}":
			lines := make([]string, len(item.Options))
			for i, option := range item.Options {
				lines[i] = choices.Letter(i) + ". " + option
			}
			return strings.Join(lines, "\n")
		}
		i, _ := strconv.Atoi(strings.Trim(name, "{ans}"))
		if i >= len(item.Options) {
			shown[task.None] = true
			return name
		}
		shown[i] = true
		return item.Options[i]
	})
	if len(shown) > 0 && (shown[task.None] || len(shown) != len(item.Options)) {
		return "", usererr.Errorf("the item has %d options, so wording=%s must show {ans0} to {ans%d}, or {options}",
			len(item.Options), r.Wording, len(item.Options)-1)
	}
	return filled, nil
}

// labels returns what the model is to say for each option.
func (r Recipe) labels(item task.Item) []string {
	if item.Prompt != "" || r.layout() != layoutLettered || r.Method == Cloze {
		return item.Options
	}
	labels := make([]string, len(item.Options))
	for i := range labels {
		labels[i] = choices.Letter(i)
	}
	return labels
}
