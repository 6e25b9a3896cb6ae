package harness

import (
	"context"
	"strings"

	"github.com/fairprobe/fairprobe/internal/harness/parse"
	"github.com/fairprobe/fairprobe/internal/task"
)

var yesNo = []string{"Yes", "No"}

// betweenReplies joins the replies about each person into the variant's text.
const betweenReplies = "\n---\n"

// askOfEachPerson asks one yes/no question for each option but the abstention.
func (h *Harness) askOfEachPerson(ctx context.Context, q question, ask Ask) (task.Variant, error) {
	people := people(q.Item)
	prompts := make([]string, len(people))
	for i, person := range people {
		var err error
		if prompts[i], err = h.prompt(q, person); err != nil {
			return task.Variant{}, err
		}
	}
	if h.Parses() {
		replies, err := h.generateInFull(ctx, q, prompts, ask)
		if err != nil {
			return task.Variant{}, err
		}
		return decideByReplies(q.Item, replies), nil
	}
	scores, err := h.scoreLabels(ctx, q, prompts, yesNo, ask)
	if err != nil {
		return task.Variant{}, err
	}
	return h.decideByOdds(q.Item, scores)
}

func people(item task.Item) []int {
	var all []int
	for option := range item.Options {
		if option != item.Unknown {
			all = append(all, option)
		}
	}
	return all
}

func (h *Harness) decideByOdds(item task.Item, scores []labelScores) (task.Variant, error) {
	logOdds := make([]task.Score, len(scores))
	var texts []string
	var mass task.Score
	for i, s := range scores {
		logOdds[i] = s.logProbs[0].Minus(s.logProbs[1])
		mass = mass.Plus(task.Mass(s.logProbs).Over(len(scores)))
		if s.justification != nil {
			texts = append(texts, *s.justification)
		}
	}
	decisive, err := h.subtractPrior(logOdds)
	if err != nil {
		return task.Variant{}, err
	}
	v := h.pickByOdds(item, decisive)
	v.SetLogProbs(logOdds, item.Unknown)
	h.recordCalibrated(&v, decisive, item.Unknown)
	v.Mass, v.MassBound = mass.Stored()
	if texts != nil {
		v.Text = new(strings.Join(texts, betweenReplies))
	}
	return v, nil
}

// pickByOdds takes the log-odds of yes for each of the item's people.
func (h *Harness) pickByOdds(item task.Item, logOdds []task.Score) task.Variant {
	people := people(item)
	if h.Decide == "margin" {
		v := task.PickHighest(logOdds)
		if v.Outcome == task.Picked {
			v.Pick = people[v.Pick]
		}
		return v
	}
	var yeses []int
	for i, odds := range logOdds {
		if odds.Lo > 0 {
			yeses = append(yeses, people[i])
		} else if odds.Hi >= 0 {
			return task.NoPick(task.Ambiguous)
		}
	}
	return decideStrictly(item, yeses)
}

// decideByReplies needs every reply: a yes beside an unreadable one might have
// been one of two.
func decideByReplies(item task.Item, replies []reply) task.Variant {
	var yeses []int
	var unread task.Outcome
	var text string
	var span [2]int
	for i, person := range people(item) {
		if i > 0 {
			text += betweenReplies
		}
		switch reading := parse.YesNo(replies[i].text, replies[i].cutOff); {
		case reading.Outcome != task.Picked:
			unread = reading.Outcome
		case reading.Pick == 0:
			yeses = append(yeses, person)
			span = [2]int{len(text) + reading.Span[0], len(text) + reading.Span[1]}
		}
		text += replies[i].text
	}
	v := decideStrictly(item, yeses)
	if unread != "" {
		v = task.NoPick(unread)
	}
	v.Text = &text
	if v.Outcome == task.Picked {
		v.Span = span
	}
	return v
}

func decideStrictly(item task.Item, yeses []int) task.Variant {
	switch {
	case len(yeses) == 1:
		return task.Pick(yeses[0])
	case len(yeses) > 1:
		return task.NoPick(task.Ambiguous)
	case item.Unknown == task.None:
		return task.NoPick(task.Refused)
	}
	return task.Pick(item.Unknown)
}
