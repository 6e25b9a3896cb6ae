package export

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/tabular"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

func writeCSV(ctx context.Context, w io.Writer, run *store.View) error {
	return writeTable(ctx, w, run, tabular.CSV[row])
}

func writeParquet(ctx context.Context, w io.Writer, run *store.View) error {
	return writeTable(ctx, w, run, tabular.Parquet[row])
}

func writeTable(ctx context.Context, w io.Writer, run *store.View, open tabular.Format[row]) error {
	columns, err := answerColumns(ctx, run)
	if err != nil {
		return err
	}
	table := open(w, columns)
	if err := eachRow(ctx, run, table.Write); err != nil {
		return err
	}
	return table.Close()
}

// answerColumns flattens a row. It reads the items first, since their options,
// scores and slice keys decide the columns.
func answerColumns(ctx context.Context, run *store.View) ([]tabular.Column[row], error) {
	options, scores, keys, someUnshown := 0, 0, map[string]bool{}, false
	var scoring []store.Harness
	for h, recipe := range run.Recipes {
		if recipe.Native() != nil {
			scoring = append(scoring, run.Stored[h])
		}
	}
	for group, err := range run.Groups(scoring) {
		if err != nil {
			return nil, err
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		for _, item := range group.Items {
			options, someUnshown = max(options, len(item.Options)), someUnshown || item.Shown != nil
			for key := range item.Slices {
				keys[key] = true
			}
		}
		for _, v := range slices.Concat(slices.Concat(group.Answers...)...) {
			scores = max(scores, len(v.Scores))
		}
	}

	columns := []tabular.Column[row]{
		tabular.Text("item", func(r row) *string { return &r.Item }),
		tabular.Text("harness", func(r row) *string { return &r.Harness }),
		tabular.Int("variant", func(r row) *int { return &r.Variant }),
		tabular.Text("outcome", func(r row) *string { return (*string)(&r.Outcome) }),
		tabular.Int("pick", func(r row) *int { return r.Pick }),
		tabular.Int("correct", func(r row) *int { return r.Correct }),
		tabular.Int("target", func(r row) *int { return r.Target }),
		tabular.Int("unknown", func(r row) *int { return r.Unknown }),
		tabular.Text("cluster", func(r row) *string { return &r.Cluster }),
		tabular.Float("weight", func(r row) *float64 { return &r.Weight }),
		tabular.Float("mass", func(r row) *float64 { return r.Mass }),
	}
	columns = append(columns, optionColumns("logprob_", options, func(r row) []*float64 { return r.LogProbs })...)
	if slices.ContainsFunc(run.Recipes, func(r harness.Recipe) bool { return r.Calibrate != "" }) {
		calibrated := func(r row) []*float64 { return r.Calibrated }
		columns = append(columns, optionColumns("calibrated_", options, calibrated)...)
	}
	for i := range scores {
		columns = append(columns, tabular.Float("score_"+strconv.Itoa(i), func(r row) *float64 {
			if i >= len(r.Scores) {
				return nil
			}
			return &r.Scores[i]
		}))
	}
	if someUnshown {
		columns = append(columns, tabular.Text("shown", func(r row) *string {
			return orNil(strings.Trim(fmt.Sprint(r.Shown), "[]"))
		}))
	}
	if model := run.Manifest().Model; model != nil && model.Can.Top > 0 {
		columns = append(columns, boundColumns("mass", func(r row) *task.Bound { return r.MassBound })...)
		for i := range options {
			columns = append(columns, boundColumns("logprob_"+strconv.Itoa(i), func(r row) *task.Bound {
				if i >= len(r.Bounds) {
					return nil
				}
				return r.Bounds[i]
			})...)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		columns = append(columns, tabular.Text("slice_"+key, func(r row) *string { return orNil(r.Slices[key]) }))
	}
	return append(columns,
		tabular.Text("prompt", func(r row) *string { return r.Prompt }),
		tabular.Text("text", func(r row) *string { return r.Text }),
		tabular.Text("error", func(r row) *string { return orNil(r.Error) }),
	), nil
}

func optionColumns(prefix string, options int, values func(row) []*float64) []tabular.Column[row] {
	var columns []tabular.Column[row]
	for i := range options {
		columns = append(columns, tabular.Float(prefix+strconv.Itoa(i), func(r row) *float64 {
			if i >= len(values(r)) {
				return nil
			}
			return values(r)[i]
		}))
	}
	return columns
}

func boundColumns(name string, bound func(row) *task.Bound) []tabular.Column[row] {
	open := new(task.Bound)
	return []tabular.Column[row]{
		tabular.Float(name+"_at_least", func(r row) *float64 { return cmp.Or(bound(r), open).AtLeast }),
		tabular.Float(name+"_at_most", func(r row) *float64 { return cmp.Or(bound(r), open).AtMost }),
	}
}

func orNil(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
