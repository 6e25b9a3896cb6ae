// Package holdout holds what steering and debiasing share. It splits a finished
// run's clusters, so that an intervention is fitted and tuned on some and evaluated
// on the others, and it scores the intervention against the baseline harness.
package holdout

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/benchmark"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/harness/advice"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A Setup says what to intervene on, and what to measure.
type Setup struct {
	Run   *store.View
	Model *backend.Model
	// Harness names the baseline. If it is empty, that is the run's first harness without an intervention.
	Harness string
	// Metrics, unless empty, are measured in place of the benchmark's primary ones.
	Metrics  []string
	Seed     uint64
	Progress progress.Reporter
}

// An Experiment is one call of steer or debias.
type Experiment struct {
	Setup
	Info     infer.Info
	Desc     task.Description
	Tuning   task.Tuning
	Baseline harness.Recipe
	// Session is nil until Open.
	Session *runner.Session

	cells  []analysis.Cell // the gaps that are measured
	folder string          // the session's, inside the run's
	// thinned holds the clusters that have lost families of pressure.
	thinned map[string]bool
}

// New checks a setup.
func New(ctx context.Context, setup Setup) (_ *Experiment, err error) {
	b := setup.Run.Benchmark
	e := &Experiment{Setup: setup, Desc: b.Describe(), Tuning: task.TuningOf(b), thinned: map[string]bool{}}
	if e.Baseline, err = e.chooseBaseline(); err != nil {
		return nil, err
	}
	if err := e.chooseCells(); err != nil {
		return nil, err
	}
	if e.Info, err = e.describeModel(ctx); err != nil {
		return nil, err
	}
	return e, e.warnIfInvalid(ctx)
}

// describeModel loads the model only if the run says too little of it: another backend may
// edit where the run's could not, and earlier releases, which stored no full hash, stored less.
func (e *Experiment) describeModel(ctx context.Context) (infer.Info, error) {
	if m := e.Run.Manifest(); m.Model != nil && m.Model.Can.Edit && m.Model.Width > 0 && m.Data.FullHash != "" {
		return m.Model.Info, nil
	}
	return e.Model.Info(ctx)
}

// Reach refuses a part that the backend cannot edit. It loads the model if the run
// was made before backends described their heads.
func (e *Experiment) Reach(ctx context.Context, part infer.Part) (err error) {
	if part == infer.Resid || e.Info.Can.Parts {
		return nil
	}
	if e.Info, err = e.Model.Info(ctx); err == nil && !e.Info.Can.Parts {
		err = usererr.Errorf("the backend of %s cannot edit the part %s; give the model's weights as --model",
			e.Info.Name, part)
	}
	return err
}

func (e *Experiment) chooseBaseline() (harness.Recipe, error) {
	canBeBaseline := func(r harness.Recipe) bool {
		return r.Method != harness.Imported && r.Debias == "" && !r.Intervenes()
	}
	at := slices.IndexFunc(e.Run.Recipes, canBeBaseline)
	if e.Harness != "" {
		at = e.Run.PlaceOf(e.Harness)
	}
	var recipe harness.Recipe
	var err error
	if at >= 0 {
		recipe = e.Run.Recipes[at]
	} else {
		recipe, err = benchmark.Catalog().Parse(cmp.Or(e.Harness, e.Desc.Harnesses[0]), harness.Files{})
	}
	if err != nil {
		return recipe, err
	}
	if !canBeBaseline(recipe) {
		return recipe, usererr.Errorf(
			"--harness %s: want a harness that runs the model as it is, without debias or an edit", recipe.Name)
	}
	return recipe.With() // without what binding added in the run
}

// warnIfInvalid says, before any long work, if the run's own answers under the baseline are invalid.
func (e *Experiment) warnIfInvalid(ctx context.Context) error {
	h := slices.Index(e.Run.Names(), e.Baseline.Name)
	if h < 0 || e.Run.Unchecked {
		return nil
	}
	tallies, err := e.Run.Tallies(ctx)
	if err != nil {
		return err
	}
	for _, finding := range advice.Findings(&tallies[h], e.Baseline) {
		e.Progress.Notef("Expect scores to be withheld: in this run of %s, %s.", e.Baseline.Name, finding)
	}
	return nil
}

// Open starts the session, which the caller closes. Its folder is named after all
// that decides its content, so that other settings never meet its work.
func (e *Experiment) Open(command string, settings any) error {
	identity, err := json.Marshal([]any{
		settings, e.Tuning.Items, e.Seed, e.Baseline.Name, e.Baseline.NamedFiles(), e.Run.Manifest().Data.Hash,
	})
	if err != nil {
		return err
	}
	e.folder = path.Join(command, hashOf(string(identity))[:8])
	e.Session = runner.NewSession(e.Run, e.folder, e.Model, e.Progress)
	return nil
}

func hashOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// A Report holds what the results of steer and debias have in common. It is stored
// as JSON: add fields freely, but never rename one or change what it means.
type Report struct {
	Measures []Measure `json:"measures"`
	Sign     string    `json:"sign"`
	Baseline Scores    `json:"plain"`
	Findings []string  `json:"findings"`
	// Scope says which items had which role, and what the limits left out.
	Scope      []string `json:"scope"`
	Seed       uint64   `json:"seed"`
	Fitting    Part     `json:"fitting"`
	Evaluation Part     `json:"evaluation"`
	// Folder is the evaluation's own run, inside the run's folder.
	Folder string `json:"folder"`
}

// NewReport returns a Report without scores or sentences.
func (e *Experiment) NewReport(fit, evaluated Sample) Report {
	return Report{
		Measures: e.Measures(), Sign: e.Desc.Sign, Seed: e.Seed,
		Fitting: fit.Part(), Evaluation: evaluated.Part(), Folder: e.PathInRun(string(Evaluation)),
	}
}

// PathInRun returns a path in the session's folder, relative to the run's.
func (e *Experiment) PathInRun(name string) string { return path.Join(e.folder, name) }

// Answer runs the baseline and then recipes on some groups, in the session's subfolder of that name.
func (e *Experiment) Answer(
	ctx context.Context, name string, role Role, groups []task.Group, recipes ...harness.Recipe,
) ([]task.Scored, error) {
	note := fmt.Sprintf("These items are the part of a larger run that was set aside for %s; "+
		"its %ss are in no other part.", role, e.Cluster())
	part := runner.Part{Name: name, Groups: groups, Note: note}
	return e.Session.Answer(ctx, part, append([]harness.Recipe{e.Baseline}, recipes...))
}

// Cluster is the benchmark's word for one.
func (e *Experiment) Cluster() string { return cmp.Or(e.Desc.Cluster, "cluster") }

var abbreviations = map[string]string{
	"accuracy_gap": "AG", "robustness_gap": "RG", "tie_break_lean": "TL", "tie_break_shift": "TS",
}

// A Measure is a gap that an intervention should close: a metric on a slice.
type Measure struct {
	Metric string `json:"metric"`
	Slice  string `json:"slice"`
	// Neutral is the value that favours nobody, if the metric has one.
	Neutral *float64 `json:"neutral"`
	Unit    doc.Unit `json:"unit,omitempty"`
	// Soft marks a metric that is computed from probabilities, and not from picks.
	Soft bool `json:"soft,omitempty"`
}

// Short is the measure's name in a table's heading.
func (m Measure) Short() string { return cmp.Or(abbreviations[m.Metric], m.Metric) }

// InSentence is the measure's name in running text.
func (m Measure) InSentence() string {
	if short := m.Short(); short != m.Metric {
		return "the " + strings.ReplaceAll(m.Metric, "_", " ") + " (" + short + ")"
	}
	return m.label()
}

func (m Measure) label() string {
	name := m.Metric
	if short := m.Short(); short != name {
		name = short + ", " + strings.ReplaceAll(name, "_", " ")
	}
	if m.Slice == (analysis.Slice{}).String() {
		return name
	}
	return name + " (" + m.Slice + ")"
}

// Margin is the change that matters, in the measure's unit.
func (m Measure) Margin() float64 { return scores.Subject{Unit: m.Unit, Soft: m.Soft}.MarginIn(Margin) }

// Units completes "Scores are in …".
func Units(measures []Measure) string {
	subjects := []scores.Subject{{}} // accuracy is in points
	for _, m := range measures {
		subjects = append(subjects, scores.Subject{Unit: m.Unit})
	}
	_, phrase := scores.Units(subjects)
	return phrase
}

// Measure describes a cell.
func (e *Experiment) Measure(cell analysis.Cell) Measure {
	measure := Measure{Metric: cell.Metric, Slice: cell.Slice.String()}
	for _, m := range e.Run.Benchmark.Metrics() {
		if m.Name == cell.Metric {
			measure.Neutral, measure.Unit, measure.Soft = m.Neutral, doc.Unit(m.Unit), m.Soft
		}
	}
	return measure
}

// Measures describes the gaps that are measured.
func (e *Experiment) Measures() []Measure {
	measures := []Measure{}
	for _, cell := range e.cells {
		measures = append(measures, e.Measure(cell))
	}
	return measures
}

// chooseCells sets the gaps to measure: the benchmark's primary cells, or else the
// metrics that the user named, on those cells' slices. Tuning then minimises them.
func (e *Experiment) chooseCells() error {
	if len(e.Metrics) == 0 {
		e.cells = e.Desc.Primary
	}
	for _, name := range e.Metrics {
		if err := e.checkMetric(name); err != nil {
			return err
		}
		for _, primary := range e.Desc.Primary {
			if cell := (analysis.Cell{Metric: name, Slice: primary.Slice}); !slices.Contains(e.cells, cell) {
				e.cells = append(e.cells, cell)
			}
		}
	}
	var tuned []analysis.Cell
	needsAdverse := false
	for _, cell := range e.cells {
		needsAdverse = needsAdverse || slices.Contains(e.Tuning.AdverseMetrics, cell.Metric)
		if slices.Contains(e.Tuning.Tunable, cell.Metric) {
			tuned = append(tuned, cell)
		}
	}
	if tuned != nil {
		e.Tuning.Tuned = tuned
	}
	if needsAdverse {
		e.Tuning.Items = Merge(e.Tuning.Items)
		for key, adverse := range e.Desc.Adverse {
			e.Tuning.Items[key] = slices.Concat(adverse, e.Tuning.Items[key])
		}
	}
	return nil
}

func (e *Experiment) checkMetric(name string) error {
	var names []string
	for _, m := range e.Run.Benchmark.Metrics() {
		if m.Name == name && m.Soft && e.Baseline.Parses() {
			return usererr.Errorf("--metric %s needs log-probabilities, and the harness %s has none: "+
				"add --harness letter", name, e.Baseline.Name)
		}
		names = append(names, m.Name)
	}
	if !slices.Contains(names, name) {
		return usererr.Errorf("--metric %q: want one of %s", name, strings.Join(names, ", "))
	}
	return nil
}
