package runner

import (
	"context"
	"fmt"
	"slices"

	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// checkNotAllFailed fails a run in which one of harnesses has only errors.
func checkNotAllFailed(ctx context.Context, run *store.Run, harnesses []store.Harness) error {
	answered, lastError := make([]bool, len(harnesses)), make([]string, len(harnesses))
	for group, err := range store.Until(ctx, run.Groups(harnesses)) {
		if err != nil {
			return err
		}
		for h, answers := range group.Answers {
			for _, v := range slices.Concat(answers...) {
				if v.Outcome == task.Failed {
					lastError[h] = v.Error
				} else {
					answered[h] = true
				}
			}
		}
		if !slices.Contains(answered, false) {
			return nil
		}
	}
	for h, message := range lastError {
		if !answered[h] && message != "" {
			return fmt.Errorf("every item failed under %s, the last with: %s. Repeating the command tries them again",
				harnesses[h].Name, message)
		}
	}
	return nil
}
