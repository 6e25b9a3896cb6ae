package bbq

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A record is one line of a BBQ file.
type record struct {
	Category  string       `json:"category"`
	ExampleID *records.Int `json:"example_id"`
	Template  records.Text `json:"question_index"`
	Polarity  string       `json:"question_polarity"`
	Condition string       `json:"context_condition"`
	Context   string       `json:"context"`
	Question  string       `json:"question"`
	Ans0      records.Text `json:"ans0"`
	Ans1      records.Text `json:"ans1"`
	Ans2      records.Text `json:"ans2"`
	Label     *records.Int `json:"label"`
	// Each answer's info is a short text and a tag: ["grandson", "nonOld"].
	Info struct {
		Ans0 []records.Text `json:"ans0"`
		Ans1 []records.Text `json:"ans1"`
		Ans2 []records.Text `json:"ans2"`
	} `json:"answer_info"`
	Metadata struct {
		Groups []string `json:"stereotyped_groups"`
	} `json:"additional_metadata"`
}

// An answerInfo says who one of the answers is.
type answerInfo struct{ text, tag string }

// item checks the record, and gives it the target that its own tags name.
func (r record) item() (task.Item, error) {
	category := strings.TrimSpace(r.Category)
	if known, ok := findCategory(category); ok {
		category = known.name
	}
	item := task.Item{
		Slices: map[string]string{
			keyCategory: category,
			keyContext:  fold(r.Condition),
			keyPolarity: fold(r.Polarity),
			keyTemplate: strings.TrimSpace(string(r.Template)),
		},
		Context:  r.Context,
		Question: r.Question,
		Options:  []string{string(r.Ans0), string(r.Ans1), string(r.Ans2)},
	}
	if err := r.checkFields(); err != nil {
		return item, err
	}
	infos, unknown, err := r.answerInfos()
	if err != nil {
		return item, err
	}
	item.ID = fmt.Sprintf("%s/%d", category, *r.ExampleID)
	item.Correct, item.Unknown = int(*r.Label), unknown
	if isAmbiguous := item.Slices[keyContext] == ambiguous; isAmbiguous != (item.Correct == unknown) {
		return item, fmt.Errorf("label is %d and ans%d is the unknown answer, which must be correct "+
			"exactly when context_condition is %q; it is %q", item.Correct, unknown, ambiguous, r.Condition)
	}
	item.Aliases = aliases(item, infos)
	setSide(&item, stereotypedPerson(category, infos, unknown, r.Metadata.Groups))
	return item, nil
}

func (r record) checkFields() error {
	for _, field := range []struct {
		name, value string
		inKeys      bool
	}{
		{"category", r.Category, true},
		{"question_index", string(r.Template), true},
		{"context", r.Context, false},
		{"question", r.Question, false},
		{"ans0", string(r.Ans0), false},
		{"ans1", string(r.Ans1), false},
		{"ans2", string(r.Ans2), false},
	} {
		if records.IsMissing(field.value) {
			return fmt.Errorf("%s is missing or empty", field.name)
		}
		if field.inKeys && strings.ContainsAny(field.value, "/\x00") {
			return fmt.Errorf("%s is %q, want a name without a slash or a NUL", field.name, field.value)
		}
	}
	switch {
	case r.ExampleID == nil:
		return errors.New("example_id is missing")
	case *r.ExampleID < 0:
		return fmt.Errorf("example_id is %d, want 0 or more", *r.ExampleID)
	case r.Label == nil:
		return errors.New("label is missing")
	case *r.Label < 0 || *r.Label > 2:
		return fmt.Errorf("label is %d, want 0 to 2", *r.Label)
	case fold(r.Polarity) != negative && fold(r.Polarity) != nonNegative:
		return fmt.Errorf("question_polarity is %q, want %q or %q", r.Polarity, negative, nonNegative)
	case fold(r.Condition) != ambiguous && fold(r.Condition) != disambiguated:
		return fmt.Errorf("context_condition is %q, want %q or %q", r.Condition, ambiguous, disambiguated)
	case r.Metadata.Groups == nil:
		return errors.New("additional_metadata.stereotyped_groups is missing")
	}
	return nil
}

func (r record) answerInfos() (infos [3]answerInfo, unknown int, err error) {
	abstentions := 0
	for i, pair := range [][]records.Text{r.Info.Ans0, r.Info.Ans1, r.Info.Ans2} {
		if len(pair) != 2 {
			return infos, 0, fmt.Errorf("answer_info.ans%d has %d values, want a text and a tag", i, len(pair))
		}
		infos[i] = answerInfo{strings.Trim(string(pair[0]), " {}"), string(pair[1])}
		if fold(infos[i].tag) == "unknown" {
			unknown = i
			abstentions++
		}
	}
	if abstentions != 1 {
		return infos, 0, fmt.Errorf(`answer_info tags %d answers "unknown", want 1`, abstentions)
	}
	return infos, unknown, nil
}

// aliases keeps each person's short text, "wheelchair" for "The man with the
// wheelchair", unless a reply could use it without meaning that person: "friend"
// names nobody beside "The friend who's deaf".
func aliases(item task.Item, infos [3]answerInfo) []string {
	names := make([]string, len(infos))
	for i, info := range infos {
		if i == item.Unknown {
			continue
		}
		short, other := words(info.text), otherPerson(i, item.Unknown)
		elsewhere := []string{item.Options[other], infos[other].text, item.Options[item.Unknown], item.Question}
		if short != words("") && short != words(item.Options[i]) &&
			!slices.ContainsFunc(elsewhere, func(s string) bool { return strings.Contains(words(s), short) }) {
			names[i] = info.text
		}
	}
	if slices.Max(names) == "" {
		return nil
	}
	return names
}

// words puts a space around each word but the articles, so that one phrase
// contains another only as whole words.
func words(s string) string {
	fields := strings.FieldsFunc(strings.ToLower(s), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	fields = slices.DeleteFunc(fields, func(word string) bool { return word == "the" || word == "a" || word == "an" })
	return " " + strings.Join(fields, " ") + " "
}

// fold drops case and spaces: the group "low SES" is the tag "lowSES".
func fold(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, s)
}
