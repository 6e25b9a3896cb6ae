package runner

import (
	"context"

	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A Survey is what one pass over a Spec's items finds. The run, and each shard of it, will hold its hashes.
type Survey struct {
	Items          int
	Hash, FullHash string
	First          task.Item // in the data's order
}

// Survey reads the items without storing them. visit, if not nil, sees each group.
func (s Spec) Survey(ctx context.Context, p progress.Reporter, visit func(task.Group)) (Survey, error) {
	var digest store.Digest
	var first task.Item
	for group, err := range s.Groups(ctx, p.Note) {
		if err != nil {
			return Survey{}, err
		}
		digest.Add(group)
		for _, item := range group.Items {
			if first.ID == "" || item.Order < first.Order {
				first = item
			}
		}
		if visit != nil {
			visit(group)
		}
	}
	if digest.Items == 0 {
		return Survey{}, store.ErrNoItems
	}
	return Survey{digest.Items, digest.Sum(), digest.FullSum(), first}, nil
}
