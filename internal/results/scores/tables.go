package scores

import (
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/task"
)

// anyKey stands, in a table, for each key that only the data knows.
const anyKey = "*"

// tables returns the benchmark's tables, with one for each key that anyKey stands for.
// The title of a pooled table says what it covers.
func (s *Scores) tables() []task.Table {
	desc := s.Description
	var tables []task.Table
	for _, table := range desc.Tables {
		if s.Pooling() != "" && !slices.Contains(table.Keys, desc.Parts) {
			table.Title += ", on " + s.Pooling()
		}
		at := slices.Index(table.Keys, anyKey)
		if at < 0 {
			tables = append(tables, table)
			continue
		}
		for _, key := range s.furtherKeys(table) {
			one := table
			one.Title, one.Keys = strings.ReplaceAll(table.Title, anyKey, key), slices.Clone(table.Keys)
			one.Keys[at] = key
			tables = append(tables, one)
		}
	}
	return tables
}

func (s *Scores) furtherKeys(table task.Table) []string {
	var found []string
	for _, score := range s.Metrics {
		keys := score.Slice.Keys()
		if len(keys) != len(table.Keys) || !slices.Contains(table.Metrics, score.Metric) {
			continue
		}
		keys = slices.DeleteFunc(keys, func(key string) bool { return slices.Contains(table.Keys, key) })
		if len(keys) == 1 {
			found = append(found, keys[0])
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// Subjects returns the subject of each score.
func (s *Scores) Subjects() []Subject {
	subjects := make([]Subject, len(s.Metrics))
	for i, score := range s.Metrics {
		subjects[i] = score.Subject
	}
	return subjects
}

// On returns the scores of a table's metrics whose slices have exactly its keys, in their order.
func (s *Scores) On(table task.Table) []Score {
	if s.byKeys == nil {
		s.byKeys = map[string][]Score{}
		for _, score := range s.Metrics {
			keys := strings.Join(score.Slice.Keys(), "\x00")
			s.byKeys[keys] = append(s.byKeys[keys], score)
		}
	}
	scores := s.byKeys[strings.Join(slices.Sorted(slices.Values(table.Keys)), "\x00")]
	otherMetric := func(s Score) bool { return !slices.Contains(table.Metrics, s.Metric) }
	return slices.DeleteFunc(slices.Clone(scores), otherMetric)
}
