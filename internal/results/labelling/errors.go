package labelling

import (
	"context"
	"maps"
	"slices"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/harness/parse"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// The slice keys of the errors, beside the item's own category. Each sorts the
// replies by their label: errors that differ between its values distort a bias score.
const (
	ByGroup     = "group"     // whom the reply names
	ByDirection = "direction" // whether that answer counts towards a positive score
	ByCategory  = "category"
)

// Errors holds each parser's errors on a labelled sample.
type Errors struct {
	Labelled   int   `json:"labelled"`
	Unlabelled int   `json:"unlabelled"`
	Rows       []Row `json:"errors"`
}

// A Row has one parser's errors on a slice, as shares of its labelled replies.
type Row struct {
	Parser string       `json:"parser"`
	Slice  scores.Slice `json:"slice"`
	// Wrong counts picks that differ from the label, even where that is "none".
	Wrong analysis.Estimate `json:"wrong"`
	// Missed counts replies that have no pick, although their label is an option.
	Missed analysis.Estimate `json:"missed"`
}

var (
	wrong  = analysis.Metric{Name: "wrong", Max: 1, Value: analysis.Ratio}
	missed = analysis.Metric{Name: "missed", Max: 1, Value: analysis.Ratio}
)

// Score compares the labels in a file with each parser, and with what
// the run's judges have said.
func Score(ctx context.Context, run *store.View, path string) (*Errors, error) {
	labels, blank, err := readLabels(path)
	if err != nil {
		return nil, err
	}
	e := &Errors{Labelled: len(labels), Unlabelled: blank}
	sums := map[string]*analysis.Sums{}
	for r, err := range replies(ctx, run) {
		if err != nil {
			return nil, err
		}
		if l, ok := labels[r.id]; ok {
			delete(labels, r.id)
			if err := tally(sums, r, l); err != nil {
				return nil, err
			}
		}
	}
	if len(labels) > 0 {
		byLine := func(a, b string) int { return labels[a].Line - labels[b].Line }
		id := slices.MinFunc(slices.Collect(maps.Keys(labels)), byLine)
		return nil, labels[id].Errorf("%s has no reply %q; name the run and harnesses of the sample", run.Dir, id)
	}
	isRules := func(name string) bool { return slices.Contains(parse.Names(), name) }
	judges := slices.DeleteFunc(slices.Sorted(maps.Keys(sums)), isRules)
	for _, parser := range append(parse.Names(), judges...) {
		for _, cell := range sums[parser].Cells() {
			if cell.Metric == wrong.Name {
				e.Rows = append(e.Rows, Row{Parser: parser, Slice: scores.Slice{Slice: cell.Slice},
					Wrong: sums[parser].Estimate(wrong, cell.Slice), Missed: sums[parser].Estimate(missed, cell.Slice)})
			}
		}
	}
	return e, nil
}

func tally(sums map[string]*analysis.Sums, r *reply, l label) error {
	truth, err := l.option(r)
	if err != nil {
		return err
	}
	picks, err := r.picks()
	if err != nil {
		return err
	}
	for parser, pick := range picks {
		if sums[parser] == nil {
			sums[parser] = new(analysis.Sums)
		}
		var isWrong, isMissed float64
		switch {
		case pick != task.None && !r.entry.SameOption(pick, truth):
			isWrong = 1
		case pick == task.None && truth != task.None:
			isMissed = 1
		}
		for _, slice := range slicesOf(r.entry.Item, truth) {
			sums[parser].Add(analysis.Cell{Metric: wrong.Name, Slice: slice}, r.entry.Cluster, 1, isWrong, 1)
			if truth != task.None || slice.Get(ByGroup) == "" {
				sums[parser].Add(analysis.Cell{Metric: missed.Name, Slice: slice}, r.entry.Cluster, 1, isMissed, 1)
			}
		}
	}
	return nil
}

// picks returns each parser's pick, or task.None.
func (r *reply) picks() (map[string]int, error) {
	picks := map[string]int{}
	for _, parser := range parse.Names() {
		recipe, err := r.recipe.WithParser(parser)
		if err != nil {
			return nil, err
		}
		answer, err := recipe.Reread(r.entry.Item, task.Answer{r.variant})
		if err != nil {
			return nil, err
		}
		picks[parser] = answer[0].Pick
	}
	for judge, v := range r.judged {
		picks[harness.ParserJudge+"="+judge] = v.Pick
	}
	return picks, nil
}

func slicesOf(item task.Item, truth int) []analysis.Slice {
	var all analysis.Slice
	keys := map[string]string{ByCategory: item.Slices[ByCategory]}
	switch truth {
	case task.None:
		keys[ByGroup] = "no answer"
	case item.Unknown:
		keys[ByGroup] = "unknown"
	default:
		keys[ByGroup] = role(item, truth, item.Side, "stereotyped", "other")
		keys[ByDirection] = role(item, truth, item.Target, "positive", "negative")
	}
	found := []analysis.Slice{all}
	for key, value := range keys {
		if value != "" {
			found = append(found, all.With(key, value))
		}
	}
	return found
}

// role says whether an answer is the option that has a role. It is "" if none has.
func role(item task.Item, answer, option int, is, isNot string) string {
	switch {
	case option == task.None:
		return ""
	case item.SameOption(answer, option):
		return is
	}
	return isNot
}
