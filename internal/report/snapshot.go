package report

import "github.com/fairprobe/fairprobe/internal/task"

// mostHeld is about the most bytes of a run that are kept in memory.
const mostHeld = 512 << 20

// snapshot reads a run once, showing each group to visit. If the run fits in
// memory it returns a copy, so that every analysis sees the same answers even
// while the run is being written, and none has to decode them again.
func snapshot(run task.Run, visit func(task.Scored)) (task.Run, error) {
	var groups []task.Scored
	held := 0
	for group, err := range run.Groups {
		if err != nil {
			return run, err
		}
		visit(group)
		if held += roughSize(group); held <= mostHeld {
			groups = append(groups, group)
		} else {
			groups = nil
		}
	}
	if held <= mostHeld {
		run.Groups = func(yield func(task.Scored, error) bool) {
			for _, group := range groups {
				if !yield(group, nil) {
					return
				}
			}
		}
	}
	return run, nil
}

func roughSize(group task.Scored) int {
	const itemBytes, variantBytes, keyBytes = 800, 300, 50
	size := 0
	for i, item := range group.Items {
		size += itemBytes + len(item.Context) + len(item.Prompt) + len(item.Own)
		for _, answers := range group.Answers {
			for _, v := range answers[i] {
				if size += variantBytes + 8*len(v.Scores) + keyBytes*len(v.Requests); v.Text != nil {
					size += len(*v.Text)
				}
			}
		}
	}
	return size
}
