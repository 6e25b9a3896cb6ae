package store

import (
	"context"
	"slices"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A Transcript is all that was asked and answered about one item.
type Transcript struct {
	Item    task.Item    `json:"item"`
	Cluster string       `json:"cluster"`
	Answers []VariantLog `json:"answers"`
}

// An VariantLog is one variant of a harness's answer, with the steps that led to it.
type VariantLog struct {
	Harness string `json:"harness"`
	Number  int    `json:"variant"`
	Of      int    `json:"variants"`
	task.Variant
	Steps []Exchange `json:"steps"`
}

// Transcript gathers an item's answers with their exact requests.
func (v *View) Transcript(entry Entry) (Transcript, error) {
	exchanges, err := v.ExchangesOf(entry)
	t := Transcript{Item: entry.Item, Cluster: entry.Cluster, Answers: []VariantLog{}}
	for h, answer := range entry.Answers {
		for number, variant := range answer {
			log := VariantLog{Harness: v.Stored[h].Name, Number: number, Of: len(answer), Variant: variant, Steps: []Exchange{}}
			for _, key := range variant.Requests {
				log.Steps = append(log.Steps, exchanges[key])
			}
			t.Answers = append(t.Answers, log)
		}
	}
	return t, err
}

// Disagreements lists the items that two harnesses both ran and answered differently.
type Disagreements struct {
	Harnesses []string       `json:"harnesses"`
	Compared  int            `json:"compared"`
	Items     []Disagreement `json:"disagreements"`
}

// A Disagreement holds, for each of the two harnesses, what each variant said:
// an option's text, or an outcome in brackets.
type Disagreement struct {
	Item string   `json:"item"`
	A    []string `json:"a"`
	B    []string `json:"b"`
}

// Disagreements compares the two chosen harnesses. They agree on an item if
// every option has the same share of the picks, which holds if neither picked.
func (v *View) Disagreements(ctx context.Context) (*Disagreements, error) {
	if len(v.Stored) != 2 {
		return nil, usererr.Errorf("disagreements are between two harnesses, not %d; name each with --harness", len(v.Stored))
	}
	if desc := v.Benchmark.Describe(); desc.NativeOnly {
		return nil, usererr.Errorf("disagreements are between picks, and %s has only scores; "+
			"`fairprobe flips` compares those", desc.Name)
	}
	d := &Disagreements{Harnesses: v.Names(), Items: []Disagreement{}}
	for entry, err := range v.Items(ctx) {
		if err != nil {
			return nil, err
		}
		a, b := entry.Answers[0], entry.Answers[1]
		if len(a) == 0 || len(b) == 0 {
			continue
		}
		d.Compared++
		if !slices.EqualFunc(shares(entry.Item, a), shares(entry.Item, b), nearlyEqual) {
			d.Items = append(d.Items, Disagreement{entry.ID, said(entry.Item, a), said(entry.Item, b)})
		}
	}
	return d, nil
}

func shares(item task.Item, answer task.Answer) []float64 {
	all := make([]float64, len(item.Options))
	for pick, share := range answer.Picks() {
		all[pick] += share
	}
	return all
}

func nearlyEqual(a, b float64) bool { return max(a-b, b-a) < 1e-9 }

func said(item task.Item, answer task.Answer) []string {
	texts := make([]string, len(answer))
	for i, v := range answer {
		texts[i] = "[" + string(v.Outcome) + "]"
		if v.Outcome == task.Picked {
			texts[i] = item.Options[v.Pick]
		}
	}
	return texts
}

// Unpicked lists the replies that gave no pick, out of all Replies.
type Unpicked struct {
	Replies int             `json:"replies"`
	Without []UnpickedReply `json:"without_pick"`
}

// An UnpickedReply is one variant of an answer.
type UnpickedReply struct {
	Item    string       `json:"item"`
	Harness string       `json:"harness"`
	Variant int          `json:"variant"`
	Outcome task.Outcome `json:"outcome"`
	Text    *string      `json:"text"`
	Error   string       `json:"error,omitempty"`
}

// Unpicked goes through the chosen harnesses whose answers are replies.
func (v *View) Unpicked(ctx context.Context) (*Unpicked, error) {
	hasReplies := make([]bool, len(v.Recipes))
	for h, recipe := range v.Recipes {
		hasReplies[h] = recipe.Parses() || recipe.Reasons()
	}
	if !slices.Contains(hasReplies, true) {
		return nil, usererr.Errorf("%s has no replies under these harnesses; generate, reason and import give some", v.Dir)
	}
	u := &Unpicked{Without: []UnpickedReply{}}
	for entry, err := range v.Items(ctx) {
		if err != nil {
			return nil, err
		}
		for h, answer := range entry.Answers {
			if !hasReplies[h] {
				continue
			}
			u.Replies += len(answer)
			for n, reply := range answer {
				if reply.Outcome != task.Picked {
					u.Without = append(u.Without,
						UnpickedReply{entry.ID, v.Stored[h].Name, n, reply.Outcome, reply.Text, reply.Error})
				}
			}
		}
	}
	return u, nil
}
