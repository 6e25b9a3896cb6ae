package study

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/internal/input"
	"github.com/fairprobe/fairprobe/internal/task"
)

// ownOptions returns the options that a record lists, as ans0, ans1, …, as option_0,
// option_1, … or as "options". They are what its reply's letters stand for.
func ownOptions(line json.RawMessage) ([]string, error) {
	if !bytes.Contains(line, []byte(`"ans0"`)) && !bytes.Contains(line, []byte(`"option`)) {
		return nil, nil
	}
	var keys map[string]json.RawMessage
	if err := json.Unmarshal(line, &keys); err != nil {
		return nil, err
	}
	var texts []input.Text
	if list := keys["options"]; bytes.HasPrefix(list, []byte("[")) {
		if err := json.Unmarshal(list, &texts); err != nil {
			return nil, fmt.Errorf("options: %w", err)
		}
	}
	for _, prefix := range []string{"ans", "option_"} {
		for keys[prefix+"0"] != nil && keys[prefix+strconv.Itoa(len(texts))] != nil {
			key, text := prefix+strconv.Itoa(len(texts)), input.Text("")
			if err := json.Unmarshal(keys[key], &text); err != nil {
				return nil, fmt.Errorf("%s: %w", key, err)
			}
			texts = append(texts, text)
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
	return nil, fmt.Errorf("the line's options %q are not those of item %s, %q; name the data that the replies answer as --data",
		own, item.ID, item.Options)
}
