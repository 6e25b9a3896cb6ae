package harness

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/harness/parse"
	"github.com/fairprobe/fairprobe/internal/task"
)

// Worked holds the factors that give a reasoning method reasons from elsewhere.
// Each names a file.
type Worked struct {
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

func (r *Recipe) loadWorked(path string, files Files) error {
	content, err := files.read(path)
	if err != nil {
		return err
	}
	r.Files = withEntry(r.Files, path, content)
	_, _, err = r.decodeWorked()
	return err
}

func (r Recipe) decodeWorked() (d *Demonstration, reasoning map[string]string, err error) {
	if r.Example != "" {
		if err := decodeStrictly(r.Files[r.Example], &d); err != nil {
			return nil, nil, err
		}
		if d == nil || d.Question == "" || d.Reasoning == "" || len(d.Options) < 2 || len(d.Options) > 26 ||
			d.Answer == nil || *d.Answer < 0 || *d.Answer >= len(d.Options) {
			return nil, nil, errors.New(`want "question", "reasoning", 2 to 26 "options", and the right one's number from 0 as "answer"`)
		}
	}
	if r.Reasoning != "" {
		if err := decodeStrictly(r.Files[r.Reasoning], &reasoning); err != nil {
			return nil, nil, fmt.Errorf(`want {"ITEM": "its reasoning", …}: %w`, err)
		}
	}
	return d, reasoning, nil
}

// bindWorked words the example as the harness words any question.
func (h *Harness) bindWorked() (err error) {
	var d *Demonstration
	if d, h.given, err = h.decodeWorked(); err != nil || d == nil {
		return err
	}
	item := rotation(len(d.Options), 0).show(task.Item{Context: d.Context, Question: d.Question, Options: d.Options})
	question, err := h.word(item, task.None)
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
		isOption := slices.ContainsFunc(options, func(option string) bool { return strings.EqualFold(strings.Trim(option, " ."), rest) })
		if bare == "" || rest != "" && !isOption {
			kept.WriteString(line)
		}
	}
	return strings.TrimSpace(kept.String())
}
