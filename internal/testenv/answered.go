package testenv

import "github.com/fairprobe/fairprobe/internal/task"

// Answered returns a run in memory, with answer's reply for each harness and item.
func Answered(
	b task.Benchmark, groups []task.Group, harnesses []string, answer func(int, task.Group, task.Item) task.Answer,
) task.Run {
	scored := make([]task.Scored, len(groups))
	for g, group := range groups {
		scored[g] = task.Scored{Group: group, Answers: make([][]task.Answer, len(harnesses))}
		for h := range harnesses {
			for _, item := range group.Items {
				scored[g].Answers[h] = append(scored[g].Answers[h], answer(h, group, item))
			}
		}
	}
	return task.Run{Benchmark: b, Harnesses: harnesses, Groups: func(yield func(task.Scored, error) bool) {
		for _, group := range scored {
			if !yield(group, nil) {
				return
			}
		}
	}}
}
