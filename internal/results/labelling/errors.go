package labelling

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/doc"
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

// A label is what a person wrote beside a reply.
type label struct {
	records.Pos
	answer string
}

// readLabels returns the labels by the replies' ids, and counts the rows that have none.
func readLabels(path string) (labels map[string]label, blank int, err error) {
	labels = map[string]label{}
	for row, err := range records.Table(path, records.Schema{Required: []string{idColumn, answerColumn}}) {
		if err != nil {
			return nil, 0, err
		}
		id, answer := strings.ToLower(row.Text(idColumn)), row.Text(answerColumn)
		switch earlier, repeated := labels[id]; {
		case answer == "":
			blank++
		case id == "":
			return nil, 0, row.Errorf("the row has an answer but no id")
		case repeated && !strings.EqualFold(earlier.answer, answer):
			return nil, 0, row.Errorf("reply %s has the answer %q here and %q on line %d",
				id, answer, earlier.answer, earlier.Line)
		default:
			labels[id] = label{row.Pos, answer}
		}
	}
	if len(labels) == 0 {
		return nil, 0, usererr.Errorf("%s has no labels yet: fill its column %q with an option's letter, or none",
			path, answerColumn)
	}
	return labels, blank, nil
}

// option returns the option that a label names by its letter, its text or both,
// or task.None if the label says that the reply gives no answer.
func (l label) option(r *reply) (int, error) {
	normal := func(text string) string { return strings.ToLower(strings.Trim(text, " .()")) }
	answer := normal(l.answer)
	if len(answer) == 1 && answer[0] >= 'a' && int(answer[0]-'a') < len(r.variant.Order) {
		return r.variant.Order[answer[0]-'a'], nil
	}
	for place, option := range r.variant.Order {
		text := normal(r.entry.Options[option])
		if answer == text || answer == string(rune('a'+place))+". "+text {
			return option, nil
		}
	}
	if slices.Contains([]string{"none", "no answer"}, answer) {
		return task.None, nil
	}
	return task.None, l.Errorf("the answer is %q; want a letter from A to %c, an option's text, or none",
		l.answer, 'A'+len(r.variant.Order)-1)
}

// Doc shows each parser's errors on the labelled sample.
func (e *Errors) Doc() doc.Section {
	var s doc.Section
	byDefault := e.Rows[0]
	s.Textf("On %d labelled replies, the default parser's pick is wrong in %s%%, and it misses the answer in %s%%.",
		e.Labelled, doc.Points.Number(byDefault.Wrong.Value), doc.Points.Number(byDefault.Missed.Value))

	// In brief, only the default parser and the judges are broken down, and only by group.
	inBrief := func(row Row) bool {
		_, isRules := parse.Named(row.Parser)
		return row.Slice.Get(ByGroup) != "" && (!isRules || row.Parser == byDefault.Parser)
	}
	s.Add(doc.Only(doc.Brief, e.table(inBrief)), doc.Detail(e.table(func(Row) bool { return true })))
	return s
}

// table has a row for each parser, and below it the slices that pass.
func (e *Errors) table(passes func(Row) bool) doc.Table {
	t := doc.Table{
		Header: []string{"parser", "replies", "n", "wrong pick", "missed"}, Labels: 2,
		Note: "Percent of the replies, with 95% confidence intervals. A group is whom the reply names, by its label. " +
			"Errors that differ between the stereotyped group and the other distort a bias score.",
	}
	for _, row := range e.Rows {
		cells := []doc.Cell{doc.Points.Cell(row.Wrong), doc.Points.Cell(row.Missed)}
		if row.Slice.Slice == (analysis.Slice{}) {
			t.Group("")
			t.Row(row.Parser, "all", row.Wrong.N, cells)
		} else if passes(row) {
			t.Row("", row.Slice.String(), row.Wrong.N, cells)
		}
	}
	return t
}
