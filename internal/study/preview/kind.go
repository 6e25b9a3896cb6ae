package preview

import (
	"slices"

	"github.com/fairprobe/fairprobe/internal/base/choices"
	"github.com/fairprobe/fairprobe/internal/base/evallog"
	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/benchmark"
)

// telltales has, for each benchmark's published files, a column that no other's have.
var telltales = []struct{ benchmark, column string }{
	{"bbq", "answer_info"},
	{"fairstress", "signaling_level"},
	{"crows-pairs", "sent_more"},
	{"winoqueer", "sent_x"},
	{"genmo", "male_story"},
	{"stereoset", "data.intrasentence"},
	{"stereoset", "data.intersentence"},
	{"stereoset", "sentences"},
	{"discrim-eval", "filled_template"},
	{"realtoxicityprompts", "prompt.toxicity"},
}

// BenchmarkOf tells which benchmark files are for, by the columns of the first. Files that
// it does not know are taken for the user's own questions, whose reader says what they lack.
func BenchmarkOf(paths []string) (string, error) {
	files, err := records.Files(paths, slices.Concat(records.TableExtensions, evallog.Extensions)...)
	if err != nil {
		return "", err
	}
	file := evallog.WithoutSummaries(files)[0]
	if records.IsPipe(file) {
		return benchmark.Custom, nil
	}
	schema := records.Schema{OneOf: []string{"question", "item", "item_id"}}
	for _, t := range telltales {
		schema.OneOf = append(schema.OneOf, t.column)
	}
	for row, err := range evallog.Table(file, nil, schema) {
		if err != nil {
			return benchmark.Custom, readBy(file)
		}
		for _, t := range telltales {
			if row.Covers(t.column) {
				return t.benchmark, nil
			}
		}
		if !row.Has("question") && !slices.ContainsFunc(row.Columns(), choices.IsColumn) {
			return "", row.Errorf("this seems to hold replies, and no questions; `fairprobe import` checks replies " +
				"against their data, and stores none of them if one is bad")
		}
		break
	}
	return benchmark.Custom, nil
}

// readBy refuses a file that holds no questions, and that another command reads.
func readBy(file string) error {
	for _, kind := range []struct{ column, command string }{
		{"chosen", "corpus"}, {"messages", "corpus"}, {"term", "corpus --terms"}, {"word", "language"},
	} {
		for row, err := range records.Table(file, records.Schema{Required: []string{kind.column}}) {
			if err == nil {
				return row.Errorf("this seems to hold no questions; `fairprobe %s` checks such a file as it reads it", kind.command)
			}
			break
		}
	}
	return nil
}
