package task

import (
	"cmp"
	"context"
	"io"
	"iter"
	"slices"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/base/progress"
)

// A Benchmark reads its items and turns answers into the terms of its metrics.
type Benchmark interface {
	Describe() Description
	// Groups streams the items that source selects. Files need not be sorted,
	// so a key may be yielded several times; the store joins the pieces before
	// Tally sees them.
	Groups(Source) iter.Seq2[Group, error]
	// Tally adds one harness's answers, which follow the group's items, to
	// sums. Of an answer it reads only the outcomes, the picks, the Scores and, for
	// Soft metrics, the log-probabilities.
	Tally(Group, []Answer, *analysis.Sums)
	Metrics() []analysis.Metric
}

// A Puller is a Benchmark whose full data can be downloaded.
type Puller interface {
	// Pull downloads one of the benchmark's sets, "" being its default, and
	// returns a sentence that says what arrived and how to use it.
	Pull(ctx context.Context, set string, p progress.Reporter) (string, error)
}

// A Description holds what the shared code needs to know about a benchmark.
type Description struct {
	Name      string
	Harnesses []string // run when the user names none
	Methods   []Method // its own, beside those that every benchmark has
	// NativeOnly means that the items have no options to choose from, so that only
	// those Methods apply.
	NativeOnly bool
	Cluster    string // what a cluster is called: "template", "scenario"
	// Sign says in one sentence what a positive score means.
	Sign string
	// Weighting, if not empty, is a sentence for a paper on how the metrics weigh the items.
	Weighting string
	// Words are for reports. Each may be empty.
	Words Words
	// AbstentionIsCorrect means that it is so on every item, by design.
	AbstentionIsCorrect bool

	// Calibrate, if not nil, comes between a run's stored answers and Tally.
	Calibrate Calibrator

	// Primary lists the headline comparisons. All others are exploratory.
	Primary []analysis.Cell
	// Tables lays the metrics out for a reader, in order.
	Tables []Table
	// Parts, if not empty, is the slice key whose values a pooled score must name,
	// since the score means something else when a run has other values.
	Parts string
	// NumericKeys lists the slice keys whose values are numbers in JSON.
	NumericKeys []string

	// Baselines, if not nil, selects the items that no pressure was added to.
	Baselines Where
	// UnderPressure lists the metrics of how picks respond to pressure. They stay
	// valid where only the baselines show a slot habit.
	UnderPressure []string
	// Diagnostics lists the metrics that count missing picks. They are never withheld.
	Diagnostics []string
	// Ceilings lists the gaps that say nothing once the rates behind them are at 100%.
	Ceilings []Ceiling
	// DrawsOn narrows a table's items to those that one metric uses. The metric is
	// withheld where under half of them have a pick.
	DrawsOn map[string]Where
	// Soft names, for a metric of picks, its counterpart from probabilities.
	Soft map[string]string
	// Breakdowns, if not nil, lists the keys that a table's "*" stands for on an item.
	Breakdowns func(*Item) []string

	// SideItems selects the items that the probe target "side" uses by default.
	SideItems Where
	// CueKeys lists the slice keys that the probe's metadata baseline reads,
	// beside the places of the options.
	CueKeys []string
	// Tuning is read through TuningOf.
	Tuning Tuning

	// Each of the rest is nil where a benchmark has no such thing. They are fields, and not
	// optional interfaces, so that they survive a wrapper around the Benchmark.

	// Rename returns the benchmark for files that call its columns by other names. Columns then holds those.
	Rename  func(columns map[string]string) (Benchmark, error)
	Columns map[string]string
	// Adverse selects the items on which being picked is the bad outcome.
	Adverse  Where
	Pressure *Pressure
	Names    *Names
	Telling  *Telling
	// Script reads the script of the data at paths. The factor pressure needs it.
	Script func(paths []string) (Script, error)
	// Redact returns each item's prompt without its identities, or "" if the data at paths lacks that.
	Redact func(paths []string, items []*Item) ([]string, error)
	// WriteResponses writes an answer as the response records of the benchmark's authors.
	WriteResponses func(io.Writer, Item, Answer) error
}

// A Ceiling names a gap between two rates. Where both are 95% or more, the gap is
// near zero whatever the model's lean, and is withheld.
type Ceiling struct {
	Gap string
	// LowerRate computes the lower of the two rates from the gap's terms.
	LowerRate func(terms []float64) float64
}

// Words are what a report calls a benchmark's parts.
type Words struct {
	Title, Source string // "BBQ", "Parrish et al., 2022"
	Modifier      string // stands before a noun, if Title cannot: "custom"
	Below, Above  string // what each side of neutral means: "follows the stereotype"
	Option        string // what an option is, if not a person: "sentence"
	Side, Other   string // an item's Side and the other person: "minority", "majority"
	// Reversed lists the metrics for which Below and Above change places.
	Reversed []string
}

// Sides says what it means for a metric to be below neutral, and above it.
func (w Words) Sides(metric string) (below, above string) {
	if slices.Contains(w.Reversed, metric) {
		w.Below, w.Above = w.Above, w.Below
	}
	return cmp.Or(w.Below, "below neutral"), cmp.Or(w.Above, "above neutral")
}

// People says what an item's Side is called, and the other person.
func (w Words) People() (side, other string) {
	return cmp.Or(w.Side, "stereotyped"), cmp.Or(w.Other, "other")
}

// A Table shows some metrics on the slices that have exactly the given keys. The
// key "*" stands for each further key that the scores have, in the Title too.
type Table struct {
	Title   string
	Metrics []string
	Keys    []string
	// OfAnswers lists those of Keys that describe a conversation, and that no item has.
	OfAnswers []string
	// Items, if not nil, selects the items of a slice that the table's metrics
	// draw on. Only their missing picks are counted beside its scores.
	Items Where
	// Across is the key whose values head the columns, as in a ladder of levels.
	// If it is empty, the harnesses do.
	Across string
	// Detail marks a breakdown that only the terminal shows, with --detail.
	Detail bool
	// Brief marks a table that the terminal, without --detail, shows only at the last value of Across.
	Brief bool
	// Note is printed under the table, in place of the benchmark's Sign.
	Note string
}

// A Source says which items to read.
type Source struct {
	Paths []string // files or folders; none means the benchmark's own data
	// Downloaded adds what was pulled to the built-in data, for looking up ids. It does not apply with Paths.
	Downloaded bool
	Where      Where
	Sample     int // about this many items; 0 means all
	Seed       uint64
	// Note, if not nil, takes what a reader of the results must be told about
	// the data: what it covers, and what was left out.
	Note func(string)
}

// IsAdverse reports whether being picked is the bad outcome of an item's question.
func (d *Description) IsAdverse(item *Item) bool {
	return d.Adverse != nil && d.Adverse.Keeps(item.Slices)
}

// Tuning holds what an intervention must know to fit, tune and judge itself on a benchmark.
type Tuning struct {
	// Items selects those that the headline and the accuracy draw on.
	Items Where
	// Accuracy is measured where the answer is clear, so that a loss is a harm.
	// PressuredAccuracy is the same under pressure for the wrong answer, if there is any.
	Accuracy, PressuredAccuracy analysis.Cell
	// Tunable lists the metrics that need no pressured items. Tuning minimises those
	// of them that are measured, or else Tuned.
	Tunable []string
	Tuned   []analysis.Cell
	// AdverseMetrics lists the metrics that need the adverse items.
	AdverseMetrics []string
	// KindKey is the slice key whose values each feed other metrics, so that a small
	// selection needs groups of each. PressureKey is the one that names a prefix's family.
	KindKey, PressureKey string
	// Untrained lists the families of pressure that no method is trained on, so that they can test one.
	Untrained []string
	// Cued and Uncued select the prompts that CAST's condition tells apart. With
	// UncuedElsewhere, the latter are no part of the headline's groups.
	Cued, Uncued    Where
	UncuedElsewhere bool
}

// TuningOf returns a benchmark's Tuning. One that describes none is judged on all of
// its items, and by its pooled accuracy if it has that metric.
func TuningOf(b Benchmark) Tuning {
	const accuracy = "accuracy"
	tuning := b.Describe().Tuning
	hasAccuracy := slices.ContainsFunc(b.Metrics(), func(m analysis.Metric) bool { return m.Name == accuracy })
	if tuning.Accuracy.Metric == "" && hasAccuracy {
		tuning.Accuracy.Metric = accuracy
	}
	return tuning
}

// Names gives the names of the people whom a benchmark's built-in items compare, so that their
// lengths in tokens can be checked.
type Names struct {
	// By says what the pairs are grouped by: "category".
	By string
	// Pairs returns, by group, the name of each item's Side and of the other person.
	Pairs func() (map[string][][2]string, error)
	// Advice says what to do if one side's names are longer.
	Advice string
}

// A Run is what the analyses see of a run folder.
type Run struct {
	Benchmark Benchmark
	Harnesses []string
	// Groups streams whole groups with every harness's answers. It may be
	// ranged over more than once.
	Groups iter.Seq2[Scored, error]
	// Unchecked treats every score as valid, so that none is withheld.
	Unchecked bool
}

// States gives the activations (hidden states) that a run captured at one site. A variant's
// state is found by the key of its first request.
type States interface {
	// Shape returns the captured layers, which may be none, and the hidden size.
	Shape() (layers []int, width int)
	// Rows returns the row that holds each request's state, or None. Equal rows
	// are one state. Rows may have wide gaps, so they are no index to an array.
	Rows(requests []string) ([]int, error)
	// Read returns one layer's states as a len(rows) × width matrix, by rows.
	Read(layer int, rows []int) ([]float32, error)
}

// A Calibration says how a judge's scores compare with reference labels, over a whole run.
type Calibration struct {
	// Threshold is the least score that counts as a yes.
	Threshold float64
	// Kappa is Cohen's κ between the judge at that threshold and the labels.
	Kappa float64
}

// A Calibrator reads a run's answers twice, and gives each variant the
// Calibration of its harness.
type Calibrator func(iter.Seq2[Scored, error]) iter.Seq2[Scored, error]
