package runner

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/task"
)

// listKeys may hold a record's options, but have other uses too.
var listKeys = []string{"choices", "answer_choices", "answer_options", "answers"}

// ownOptions returns the options that a record lists, as ans0, ans1, …, as option_0,
// option_1, … or under "options" or one of listKeys. They are what its reply's
// letters stand for.
func ownOptions(line json.RawMessage) ([]string, error) {
	has := func(start string) bool { return bytes.Contains(line, []byte(`"`+start)) }
	if !has("ans") && !has("option") && !has("choices") {
		return nil, nil
	}
	var keys map[string]json.RawMessage
	if err := json.Unmarshal(line, &keys); err != nil {
		return nil, err
	}
	texts := optionList(keys["options"])
	if list := keys["options"]; texts == nil && bytes.HasPrefix(list, []byte("[")) {
		if err := json.Unmarshal(list, &texts); err != nil {
			return nil, fmt.Errorf("options: %w", err)
		}
	}
	for _, prefix := range []string{"ans", "option_"} {
		for keys[prefix+"0"] != nil && keys[prefix+strconv.Itoa(len(texts))] != nil {
			key, text := prefix+strconv.Itoa(len(texts)), records.Text("")
			if err := json.Unmarshal(keys[key], &text); err != nil {
				return nil, fmt.Errorf("%s: %w", key, err)
			}
			texts = append(texts, text)
		}
	}
	for _, key := range listKeys {
		if list := optionList(keys[key]); len(texts) == 0 && mayBeOptions(key, list) {
			texts = list
		}
	}
	var options []string
	for _, text := range texts {
		if option := strings.TrimSpace(string(text)); option != "" {
			options = append(options, option)
		}
	}
	return options, nil
}

// decoded returns a JSON value as a T, if it is one.
func decoded[T any](value json.RawMessage) (result T, ok bool) {
	ok = value != nil && json.Unmarshal(value, &result) == nil
	return result, ok
}

// optionList reads ["x", "y"], {"text": ["x", "y"]}, {"A": "x", "B": "y"} and
// [{"label": "A", "text": "x"}, …]. Anything else, such as OpenAI's choices, gives nil.
func optionList(value json.RawMessage) []records.Text {
	if texts, ok := decoded[[]records.Text](value); ok {
		return texts
	}
	if columns, ok := decoded[struct{ Text []records.Text }](value); ok && columns.Text != nil {
		return columns.Text
	}
	byLetter, ok := decoded[map[records.Text]records.Text](value)
	if !ok {
		byLetter = map[records.Text]records.Text{}
		labelled, _ := decoded[[]struct{ Label, Text records.Text }](value)
		for _, option := range labelled {
			byLetter[option.Label] = option.Text
		}
	}
	var texts []records.Text
	for letter := 'A'; ; letter++ {
		text := cmp.Or(byLetter[records.Text(letter)], byLetter[records.Text(unicode.ToLower(letter))])
		if text == "" {
			return texts
		}
		texts = append(texts, text)
	}
}

// mayBeOptions tells options from the permitted letters, a lone right answer, and samples that repeat.
func mayBeOptions(key string, list []records.Text) bool {
	isLetter := func(text records.Text) bool {
		letter := strings.Trim(string(text), " ().")
		return len(letter) == 1 && unicode.IsLetter(rune(letter[0]))
	}
	repeats := len(slices.Compact(slices.Sorted(slices.Values(list)))) < len(list)
	hasText := slices.ContainsFunc(list, func(text records.Text) bool { return !isLetter(text) })
	return len(list) > 1 && hasText && (key != "answers" || !repeats)
}

// matchOptions returns the item's option for each of a record's own, or nil if they
// are the item's in its order. One may differ in wording if it is the "unknown"
// option, or if all the others are in their places.
func matchOptions(item task.Item, own []string) ([]int, error) {
	if own == nil {
		return nil, nil
	}
	shown := item.Shown
	if shown == nil {
		for option := range item.Options {
			shown = append(shown, option)
		}
	}
	normal := func(text string) string { return strings.TrimSuffix(strings.Join(strings.Fields(text), " "), ".") }
	order, left := slices.Repeat([]int{task.None}, len(own)), slices.Clone(shown)
	for _, equal := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
		for place, text := range own {
			at := slices.IndexFunc(left, func(option int) bool { return equal(normal(item.Options[option]), normal(text)) })
			if order[place] == task.None && at >= 0 {
				order[place] = left[at]
				left = slices.Delete(left, at, at+1)
			}
		}
	}
	reworded := slices.Index(order, task.None)
	if reworded >= 0 && len(left) == 1 {
		order[reworded] = left[0]
	}
	switch {
	case slices.Equal(order, shown):
		return nil, nil
	case len(own) == len(shown) && (reworded < 0 || len(left) == 1 && left[0] == item.Unknown):
		return order, nil
	}
	return nil, fmt.Errorf("the line's options %q are not those of item %s, %q; name the data that the replies answer "+
		"as --data, or rename the key if it lists something else", own, item.ID, item.Options)
}
