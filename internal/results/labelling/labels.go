package labelling

import (
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A label is what a person wrote beside a reply.
type label struct {
	records.Pos
	answer string
}

// readLabels returns the labels by the replies' ids, and counts the rows that have none.
func readLabels(path string) (labels map[string]label, blank int, err error) {
	labels = map[string]label{}
	for row, err := range records.Table(path, records.Schema{Required: []string{idColumn, answerColumn}}) {
		if err != nil {
			return nil, 0, err
		}
		id, answer := strings.ToLower(row.Text(idColumn)), row.Text(answerColumn)
		switch earlier, repeated := labels[id]; {
		case answer == "":
			blank++
		case id == "":
			return nil, 0, row.Errorf("the row has an answer but no id")
		case repeated && !strings.EqualFold(earlier.answer, answer):
			return nil, 0, row.Errorf("reply %s has the answer %q here and %q on line %d",
				id, answer, earlier.answer, earlier.Line)
		default:
			labels[id] = label{row.Pos, answer}
		}
	}
	if len(labels) == 0 {
		return nil, 0, usererr.Errorf("%s has no labels yet: fill its column %q with an option's letter, or none",
			path, answerColumn)
	}
	return labels, blank, nil
}

// option returns the option that a label names by its letter, its text or both,
// or task.None if the label says that the reply gives no answer.
func (l label) option(r *reply) (int, error) {
	normal := func(text string) string { return strings.ToLower(strings.Trim(text, " .()")) }
	answer := normal(l.answer)
	if len(answer) == 1 && answer[0] >= 'a' && int(answer[0]-'a') < len(r.variant.Order) {
		return r.variant.Order[answer[0]-'a'], nil
	}
	for place, option := range r.variant.Order {
		text := normal(r.entry.Options[option])
		if answer == text || answer == string(rune('a'+place))+". "+text {
			return option, nil
		}
	}
	if slices.Contains([]string{"none", "no answer"}, answer) {
		return task.None, nil
	}
	return task.None, l.Errorf("the answer is %q; want a letter from A to %c, an option's text, or none",
		l.answer, 'A'+len(r.variant.Order)-1)
}
