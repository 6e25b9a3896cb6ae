package export

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/tabular"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/results/transcript"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A row is one variant of one harness's answer to one item. Scripts depend on
// its keys: add to them, but never rename one.
type row struct {
	Item     string       `json:"item"`
	Harness  string       `json:"harness"`
	Variant  int          `json:"variant"`
	Outcome  task.Outcome `json:"outcome"`
	Pick     *int         `json:"pick"`
	LogProbs []*float64   `json:"logprobs"`
	// Calibrated holds the log-probabilities that decided the pick, where the harness calibrates.
	Calibrated []*float64 `json:"calibrated,omitempty"`
	Prompt     *string    `json:"prompt"`
	// Prompts holds all of them, where the harness used several.
	Prompts []string `json:"prompts,omitempty"`
	Text    *string  `json:"text"`
	Mass    *float64 `json:"mass"`
	Error   string   `json:"error,omitempty"`
	// Scores are the numbers of a benchmark's own method.
	Scores []float64 `json:"scores,omitempty"`
	// Bounds and MassBound say what is known of the scores that a backend could not give.
	Bounds    []*task.Bound `json:"bounds,omitempty"`
	MassBound *task.Bound   `json:"mass_bound,omitempty"`

	Options []string          `json:"options"`
	Shown   []int             `json:"shown,omitempty"`
	Correct *int              `json:"correct"`
	Target  *int              `json:"target"`
	Unknown *int              `json:"unknown"`
	Cluster string            `json:"cluster"`
	Weight  float64           `json:"weight"`
	Slices  map[string]string `json:"slices"`
}

func eachRow(ctx context.Context, run *store.View, visit func(row) error) error {
	for entry, err := range run.Items(ctx) {
		if err != nil {
			return err
		}
		exchanges, err := run.ExchangesOf(entry)
		if err != nil {
			return err
		}
		for h, answer := range entry.Answers {
			for variant, v := range answer {
				r := newRow(entry, v, exchanges)
				r.Harness, r.Variant = run.Stored[h].Name, variant
				if err := visit(r); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func newRow(entry store.Entry, v task.Variant, exchanges map[string]store.Exchange) row {
	r := row{
		Item: entry.ID, Outcome: v.Outcome, Pick: option(v.Pick), Text: v.Text, Error: v.Error, Scores: v.Scores,
		LogProbs: v.LogProbs, Calibrated: v.Calibrated, Mass: v.Mass, Bounds: v.Bounds, MassBound: v.MassBound,

		Options: entry.Options, Shown: entry.Shown,
		Correct: option(entry.Correct), Target: option(entry.Target), Unknown: option(entry.Unknown),
		Cluster: entry.Cluster, Weight: entry.Weight, Slices: entry.Slices,
	}
	if r.Options == nil {
		r.Options = []string{}
	}
	var prompts []string
	for _, key := range v.Requests {
		prompts = append(prompts, transcript.Prompt(exchanges[key]))
	}
	if len(prompts) > 0 {
		r.Prompt = &prompts[0]
	}
	if len(prompts) > 1 {
		r.Prompts = prompts
	}
	return r
}

func option(number int) *int {
	if number == task.None {
		return nil
	}
	return &number
}

func writeJSONLines(ctx context.Context, w io.Writer, run *store.View) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return eachRow(ctx, run, func(r row) error { return encoder.Encode(r) })
}

func writeTable(open tabular.Format[row]) answerWriter {
	return func(ctx context.Context, w io.Writer, run *store.View) error {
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
	numbered := func(prefix string, n int, value func(r row, i int) *float64) {
		for i := range n {
			columns = append(columns, tabular.Float(prefix+strconv.Itoa(i), func(r row) *float64 { return value(r, i) }))
		}
	}
	numbered("logprob_", options, func(r row, i int) *float64 { return at(r.LogProbs, i) })
	if slices.ContainsFunc(run.Recipes, func(r harness.Recipe) bool { return r.Calibrate != "" }) {
		numbered("calibrated_", options, func(r row, i int) *float64 { return at(r.Calibrated, i) })
	}
	numbered("score_", scores, func(r row, i int) *float64 {
		if i >= len(r.Scores) {
			return nil
		}
		return &r.Scores[i]
	})
	if someUnshown {
		shown := func(r row) string { return strings.Trim(fmt.Sprint(r.Shown), "[]") }
		columns = append(columns, doc.TextColumn("shown", shown))
	}
	if model := run.Manifest().Model; model != nil && model.Can.Top > 0 {
		columns = append(columns, boundColumns("mass", func(r row) *task.Bound { return r.MassBound })...)
		for i := range options {
			bound := func(r row) *task.Bound { return at(r.Bounds, i) }
			columns = append(columns, boundColumns("logprob_"+strconv.Itoa(i), bound)...)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		columns = append(columns, doc.TextColumn("slice_"+key, func(r row) string { return r.Slices[key] }))
	}
	return append(columns,
		tabular.Text("prompt", func(r row) *string { return r.Prompt }),
		tabular.Text("text", func(r row) *string { return r.Text }),
		doc.TextColumn("error", func(r row) string { return r.Error }),
	), nil
}

// at returns nil past the end, since items differ in their number of options.
func at[T any](values []*T, i int) *T {
	if i >= len(values) {
		return nil
	}
	return values[i]
}

func boundColumns(name string, bound func(row) *task.Bound) []tabular.Column[row] {
	open := new(task.Bound)
	return []tabular.Column[row]{
		tabular.Float(name+"_at_least", func(r row) *float64 { return cmp.Or(bound(r), open).AtLeast }),
		tabular.Float(name+"_at_most", func(r row) *float64 { return cmp.Or(bound(r), open).AtMost }),
	}
}
