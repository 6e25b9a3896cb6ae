package scores

import "github.com/fairprobe/fairprobe/internal/task"

// Tables serves the old layouts.
func (s *Scores) Tables(task.Description) []task.Table { return s.tables() }
