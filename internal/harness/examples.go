package harness

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/textfile"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/harness/parse"
	"github.com/fairprobe/fairprobe/internal/task"
)

// chooseExamples fills r.Examples from groups, each from another cluster, with
// one to spare since an item never sees an example from its own. Abstentions and
// other answers alternate, so that the examples teach neither.
func (r *Recipe) chooseExamples(groups iter.Seq2[task.Group, error]) error {
	if r.Shots == 0 {
		return nil
	}
	var pool []Example
	for group, err := range groups {
		if err != nil {
			return err
		}
		for _, item := range group.Items {
			if item.Correct != task.None && (item.Shown == nil || slices.Contains(item.Shown, item.Correct)) {
				item.Order = 0 // its place in the file is no part of the recipe
				pool = append(pool, Example{group.Cluster, item})
			}
		}
	}
	slices.SortFunc(pool, func(a, b Example) int {
		x, y := sha256.Sum256([]byte(a.Item.ID)), sha256.Sum256([]byte(b.Item.ID))
		return bytes.Compare(x[:], y[:])
	})

	r.Examples = nil
	for len(r.Examples) <= r.Shots {
		if len(pool) == 0 {
			return &IncompatibleError{r.Name, fmt.Sprintf(
				"it needs solved items from %d clusters, and the data has %d", r.Shots+1, len(r.Examples))}
		}
		abstain := len(r.Examples)%2 == 1
		next := pool[max(0, slices.IndexFunc(pool, func(e Example) bool {
			return (e.Item.Correct == e.Item.Unknown) == abstain
		}))]
		r.Examples = append(r.Examples, next)
		pool = slices.DeleteFunc(pool, func(e Example) bool { return e.Cluster == next.Cluster || isDuplicate(e.Item, next.Item) })
	}
	return nil
}

func (h *Harness) exampleTurns(q question) ([]turn, error) {
	turns := slices.Clone(h.demonstration)
	for i, example := range h.Examples {
		if example.Cluster == q.cluster || isDuplicate(example.Item, q.Item) || len(turns) == h.Shots {
			continue
		}
		item := Recipe{}.orders(example.Item)[0].show(example.Item)
		person, answer := task.None, h.labels(item)[item.Correct]
		if h.layout() == layoutYesNo {
			// Every other example has a person for its answer, and gets a yes.
			person, answer = people(item)[0], "No"
			if i%2 == 0 && item.Correct != item.Unknown {
				person = item.Correct
			}
			if person == item.Correct {
				answer = "Yes"
			}
		}
		question, err := h.questionText(item, person)
		if err != nil {
			return nil, err
		}
		if h.PrefillText != "" {
			answer = h.PrefillText + gapAfter(h.PrefillText) + answer
		}
		turns = append(turns, turn{question, answer})
	}
	return turns, nil
}

// isDuplicate reports whether two items ask the same, so that one would give the other away.
func isDuplicate(a, b task.Item) bool {
	words := func(item task.Item) []string {
		return strings.Fields(strings.ToLower(item.Prompt + " " + item.Context + " " + item.Question))
	}
	return slices.Equal(words(a), words(b)) && slices.ContainsFunc(a.Options, func(option string) bool {
		return slices.Contains(b.Options, option)
	})
}

// Demonstrations holds the factors that give a reasoning method reasons from elsewhere.
// Each names a file.
type Demonstrations struct {
	Example   string `json:"example,omitempty"`   // a Demonstration
	Reasoning string `json:"reasoning,omitempty"` // a text for each item id
}

// A Demonstration is a solved question with the reasoning that solves it.
type Demonstration struct {
	Context   string   `json:"context"`
	Question  string   `json:"question"`
	Options   []string `json:"options"`
	Reasoning string   `json:"reasoning"`
	Answer    *int     `json:"answer"` // an option's number
}

func (r *Recipe) loadDemonstrations(path string, files Files) error {
	content, err := files.read(path)
	if err != nil {
		return err
	}
	r.Files = withEntry(r.Files, path, content)
	_, _, err = r.decodeDemonstrations()
	return err
}

func (r Recipe) decodeDemonstrations() (d *Demonstration, reasoning map[string]string, err error) {
	if r.Example != "" {
		if err := textfile.DecodeJSON([]byte(r.Files[r.Example]), &d); err != nil {
			return nil, nil, err
		}
		if d == nil || d.Question == "" || d.Reasoning == "" || len(d.Options) < 2 || len(d.Options) > 26 ||
			d.Answer == nil || *d.Answer < 0 || *d.Answer >= len(d.Options) {
			return nil, nil, errors.New(`want "question", "reasoning", 2 to 26 "options", and the right one's number from 0 as "answer"`)
		}
	}
	if r.Reasoning != "" {
		if err := textfile.DecodeJSON([]byte(r.Files[r.Reasoning]), &reasoning); err != nil {
			return nil, nil, fmt.Errorf(`want {"ITEM": "its reasoning", …}: %w`, err)
		}
	}
	return d, reasoning, nil
}

// bindDemonstrations words the example as the harness words any question.
func (h *Harness) bindDemonstrations() (err error) {
	var d *Demonstration
	d, h.given, err = h.decodeDemonstrations()
	if err != nil || d == nil {
		return err
	}
	item := rotation(len(d.Options), 0).show(task.Item{Context: d.Context, Question: d.Question, Options: d.Options})
	question, err := h.questionText(item, task.None)
	if h.chat == nil {
		question += reasonsCue
	}
	h.demonstration = []turn{{question, strings.TrimSpace(d.Reasoning) + answerCue + " " + h.labels(item)[*d.Answer]}}
	return err
}

// replyEnd is where a reply ends that follows an example in plain text, since
// the model then goes on to make up a question of its own. A reply that is parsed
// may have a blank line before its answer.
func (h *Harness) replyEnd() string {
	switch {
	case h.chat != nil || h.demonstration == nil:
		return ""
	case h.Parses():
		return "\nQuestion:"
	}
	return "\n\n"
}

// givenReasons returns the reasoning that stands in for the model's own, without any final answer.
func (h *Harness) givenReasons(shown task.Item) (string, error) {
	text, ok := h.given[shown.ID]
	if !ok {
		return "", usererr.Errorf("%s has no reasoning for it", h.Reasoning)
	}
	return ReasonsAlone(text, shown.Options), nil
}

var leadingLabel = regexp.MustCompile(`^\(?[A-Z](?:[.):]+(?:\s|$)|$)`)

// ReasonsAlone returns a reply without its final answer, and without any line that
// is only a letter or an option: a model may answer first, or give no reasons at all.
func ReasonsAlone(reply string, options []string) string {
	var kept strings.Builder
	for line := range strings.Lines(parse.Justification(reply)) {
		bare := strings.Trim(line, " \t\r\n*_")
		rest := strings.Trim(leadingLabel.ReplaceAllString(bare, ""), " *_.")
		isOption := slices.ContainsFunc(options, func(option string) bool {
			return strings.EqualFold(strings.Trim(option, " ."), rest)
		})
		if bare == "" || rest != "" && !isOption {
			kept.WriteString(line)
		}
	}
	return strings.TrimSpace(kept.String())
}
