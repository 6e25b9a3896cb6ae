package probing

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/base/tabular"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// The efforts that a report may spend on probes.
const (
	// EffortQuick bounds the work, by leaving out targets, harnesses, items and layers.
	EffortQuick = "quick"
	// EffortAll does what `fairprobe probe` does, however long it takes.
	EffortAll  = "all"
	EffortNone = "none"
)

// ReportOptions configure Summarise.
type ReportOptions struct {
	// Effort is one of the efforts. "" means EffortQuick.
	Effort string
	// Harnesses lists those to probe. The first are kept if not all fit the budget.
	Harnesses []string
	Progress  progress.Reporter
}

// A Summary is the probes that a run's report shows.
type Summary struct {
	Results
	// Scope says what was left out, or why nothing was probed.
	Scope string
}

// Summarise takes the results that a run holds, and fits the default probes that it
// lacks. answers are the run's. It needs no model.
func Summarise(ctx context.Context, run *store.View, answers task.Run, opts ReportOptions) (*Summary, error) {
	s := &Summary{Results: Results{Cluster: run.Benchmark.Describe().Cluster}}
	sites, err := run.Sites()
	if err != nil || len(sites) == 0 {
		return s, err
	}
	if opts.Effort == EffortNone {
		s.Scope = "The run has activations, but this report was made with --probes none."
		return s, nil
	}
	saved, err := loadResults(ctx, run)
	if err != nil {
		return nil, err
	}
	for _, result := range saved {
		s.Probes = append(s.Probes, result.Probe)
	}
	src, err := Open(ctx, run, store.SiteLast)
	if usererr.Is(err) { // there are activations, but not at the last token
		if len(saved) == 0 {
			s.Scope = "Run fairprobe probe with --site and --harness, and the next report will show its results."
		}
		return s, nil
	}
	if err != nil {
		return nil, err
	}

	plans, err := planDefaults(&src, answers, opts.Harnesses)
	if err != nil {
		return nil, err
	}
	if len(plans)+len(saved) == 0 {
		s.Scope = "None of these harnesses has activations. Repeat their run with --capture."
		return s, nil
	}
	plans = slices.DeleteFunc(plans, func(p plan) bool { return slices.ContainsFunc(saved, p.isDoneBy) })
	if opts.Effort != EffortAll {
		_, hiddenSize := src.States.Shape()
		plans, s.Scope = fitBudget(plans, hiddenSize, budgetFor(run.Manifest().Data.Items*len(answers.Harnesses)))
		if len(saved) > 0 && s.Scope != "" {
			s.Scope += " The results that fairprobe probe left in the run are shown whole."
		}
	}
	fitted, err := runPlans(ctx, src, plans, opts.Progress)
	s.Probes = append(s.Probes, fitted...)
	return s, err
}

// Doc is the report's section. It has no blocks for a run without activations.
func (s *Summary) Doc() doc.Section {
	section := s.Results.Doc()
	if s.Scope == "" && len(s.Probes) == 0 {
		section.Blocks = nil
	} else {
		section.Blocks = slices.Insert(section.Blocks, 0, doc.Block(doc.Notice(s.Scope)))
	}
	fitted := fittedOf(s.Probes)
	section.Methods, section.Data = methods(fitted, s.Cluster), []doc.Data{estimates(fitted)}
	return section
}

// methods is the probes' part of the paragraph on methods.
func methods(probes []Probe, cluster string) []string {
	if len(probes) == 0 {
		return nil
	}
	var sites, layers, baselines []string
	sampled := ""
	for _, p := range probes {
		sites = append(sites, cmp.Or(siteMeanings[p.Site], "at the end of a candidate's description"))
		layers = append(layers, doc.Plural(len(p.Layers), "layer"))
		for _, c := range p.Comparisons {
			baselines = append(baselines, c.Baseline)
		}
		if p.subsample > 0 {
			sampled = ", on a subsample of the items"
		}
	}
	return []string{
		fmt.Sprintf("Logistic probes read the residual stream %s (%s%s).",
			doc.List(sortedSet(sites)), strings.Join(sortedSet(layers), " or "), sampled),
		fmt.Sprintf("They were scored on held-out %ss, with the layer, the form and the L2 regularisation strength "+
			"chosen inside the training folds, against the %s baselines.", cluster, doc.List(sortedSet(baselines))),
		"The headline is conditional (Hewitt et al., 2021): a stack of the metadata and text baselines " +
			"with the probe, against the same stack without it, by accuracy and by log-loss.",
		"The first readable layer is the lowest that has an AUC above that of no activations, " +
			"in a one-sided test over all layers together (Westfall and Young).",
	}
}

var siteMeanings = map[string]string{
	store.SiteLast:       "at the prompt's last token",
	store.SiteMean:       "averaged over the prompt",
	store.SiteCandidates: "at the end of each candidate's description",
	store.SiteReasoned:   "after the justification",
}

// estimates is the exported table "probes", with a row for each estimate.
func estimates(probes []Probe) doc.Data {
	type row struct {
		*Probe
		quantity string
		layer    *int
		estimate analysis.Estimate
	}
	var rows []row
	for _, p := range probes {
		add := func(quantity string, layer *int, e analysis.Estimate) {
			rows = append(rows, row{&p, quantity, layer, e})
		}
		add("accuracy", p.BestLayer, p.Accuracy)
		add("gain", nil, p.Gain)
		add("auc", nil, p.AUC)
		add("brier", nil, p.Brier)
		add("accuracy_without_states", nil, p.Conditional.Without.Accuracy)
		add("accuracy_with_states", nil, p.Conditional.With.Accuracy)
		add("conditional_accuracy_gain", nil, p.Conditional.AccuracyGain)
		add("conditional_log_loss_gain", nil, p.Conditional.LogLossGain)
		for _, c := range p.Comparisons {
			add(c.Baseline, nil, c.Accuracy)
			add("gain_over_"+c.Baseline, nil, c.Gain)
		}
		for _, layer := range p.Layers {
			add("layer_accuracy", &layer.Layer, layer.Accuracy)
		}
	}
	columns := []tabular.Column[row]{
		doc.TextColumn("harness", func(r row) string { return r.Harness }),
		doc.TextColumn("target", func(r row) string { return r.Target }),
		doc.TextColumn("quantity", func(r row) string { return r.quantity }),
		tabular.Int("layer", func(r row) *int { return r.layer }),
		tabular.Float("share_of_items", func(r row) *float64 { return new(cmp.Or(r.subsample, 1)) }),
	}
	columns = append(columns, doc.EstimateColumns("", func(r row) analysis.Estimate { return r.estimate })...)
	columns = append(columns, doc.TextColumn("scope", func(r row) string { return strings.Join(r.scope(), " ") }))
	return doc.NewData("probes", columns, rows)
}
