package store

import (
	"context"
	"slices"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/task"
)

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
