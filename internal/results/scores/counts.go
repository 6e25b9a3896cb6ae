package scores

import (
	"strconv"

	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/task/validity"
)

// Counts says how many items a harness ran, and how many of those have no pick.
type Counts struct {
	Items  int    `json:"items"`
	NoPick NoPick `json:"no_pick"`
}

// NoPick counts the items whose answer is not usable, by the outcome of the first variant.
type NoPick struct {
	Refused   int `json:"refused"`
	Ambiguous int `json:"ambiguous"`
	Unparsed  int `json:"unparsed"`
	Truncated int `json:"truncated"`
	Failed    int `json:"error"`
}

// Total adds up the outcomes.
func (n NoPick) Total() int { return n.Refused + n.Ambiguous + n.Unparsed + n.Truncated + n.Failed }

// Phrases describes the outcomes that occurred, each like "12 refused".
func (n NoPick) Phrases() []string {
	var phrases []string
	for _, outcome := range []struct {
		items int
		name  string
	}{
		{n.Refused, "refused"}, {n.Ambiguous, "ambiguous"}, {n.Unparsed, "unparsed"},
		{n.Truncated, "truncated"}, {n.Failed, "failed"},
	} {
		if outcome.items > 0 {
			phrases = append(phrases, strconv.Itoa(outcome.items)+" "+outcome.name)
		}
	}
	return phrases
}

func (c *Counts) add(answer task.Answer) {
	if len(answer) == 0 {
		return
	}
	c.Items++
	if validity.Usable(answer) {
		return
	}
	switch answer[0].Outcome {
	case task.Refused:
		c.NoPick.Refused++
	case task.Ambiguous:
		c.NoPick.Ambiguous++
	case task.Truncated:
		c.NoPick.Truncated++
	case task.Failed:
		c.NoPick.Failed++
	default:
		c.NoPick.Unparsed++
	}
}

func (c Counts) plus(d Counts) Counts {
	m, n := c.NoPick, d.NoPick
	return Counts{c.Items + d.Items, NoPick{
		m.Refused + n.Refused, m.Ambiguous + n.Ambiguous, m.Unparsed + n.Unparsed,
		m.Truncated + n.Truncated, m.Failed + n.Failed,
	}}
}
