package report

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/experiment/probing"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A ProbeEffort says how much of a run's hidden states a report probes.
type ProbeEffort string

// The efforts. The zero value means QuickProbes.
const (
	// QuickProbes bounds the work, by leaving out targets, harnesses, items and layers.
	QuickProbes ProbeEffort = "quick"
	// AllProbes does what `fairprobe probe` does, however long it takes.
	AllProbes ProbeEffort = "all"
	NoProbes  ProbeEffort = "none"
)

type probes struct {
	all []boundedProbe
	// scope says what was probed, or why nothing was.
	scope string
}

// A boundedProbe has the part of the data that its probe was given.
type boundedProbe struct {
	probing.Probe
	probePlan
}

// probe shows the results that the run holds, and makes the default ones that it lacks.
func (r *Report) probe(ctx context.Context, run task.Run, opts Options) (probes, error) {
	sites, err := r.run.Sites()
	switch {
	case err != nil || len(sites) == 0:
		return probes{}, err
	case opts.Probes == NoProbes:
		return probes{scope: "The run has hidden states, but this report was made with --probes none."}, nil
	}
	kept, err := probing.Stored(ctx, r.run)
	if err != nil {
		return probes{}, err
	}
	var result probes
	for _, k := range kept {
		result.all = append(result.all, boundedProbe{k.Probe, probePlan{share: 1, layers: k.LayersRead()}})
	}
	src, err := probing.Open(ctx, r.run, "")
	if usererr.Is(err) { // there are states, but not at the last token
		if kept == nil {
			result.scope = "Run fairprobe probe with --site and --harness, and the next report will show its results."
		}
		return result, nil
	}
	if err != nil {
		return probes{}, err
	}

	layers, width := src.States.Shape()
	plans, err := r.planProbes(run, layers)
	if err != nil {
		return probes{}, err
	}
	if len(plans)+len(kept) == 0 {
		return probes{scope: "None of these harnesses has hidden states. Repeat their run with --capture."}, nil
	}
	plans = slices.DeleteFunc(plans, func(plan probePlan) bool {
		return slices.ContainsFunc(kept, func(k probing.Kept) bool {
			return !k.Narrowed && k.Site == src.Site && k.Harness == plan.harness && k.Target == plan.target
		})
	})
	if opts.Probes != AllProbes {
		plans, result.scope = boundProbes(plans, width, budgetFor(r.run.Manifest().Data.Items*len(run.Harnesses)))
		if kept != nil && result.scope != "" {
			result.scope += " The results that fairprobe probe left in the run are shown whole."
		}
	}
	for i, plan := range plans {
		part := src
		part.Run = thinned(src.Run, plan.share)
		found, err := probing.FromRun(ctx, part, probing.Options{
			Harnesses: []string{plan.harness}, Targets: []string{plan.target}, Layers: plan.layers,
			Progress: func(done, _ int) {
				if opts.Progress != nil {
					opts.Progress(i*len(plan.layers)+done, len(plans)*len(plan.layers))
				}
			},
		})
		if err != nil {
			return probes{}, err
		}
		result.all = append(result.all, boundedProbe{found.Probes[0], plan})
	}
	return result, nil
}

// methods is the probes' part of the paragraph on methods.
func (p probes) methods(cluster string) []string {
	var sites, baselines []string
	scope, sampled := []string(nil), ""
	for _, one := range p.fitted() {
		sites, scope = appendNew(sites, siteMeaning(one.Site)), appendNew(scope, plural(len(one.layers), "layer"))
		for _, c := range one.Comparisons {
			baselines = appendNew(baselines, c.Baseline)
		}
		if one.share < 1 {
			sampled = ", on a subsample of the items"
		}
	}
	if sites == nil {
		return nil
	}
	return []string{fmt.Sprintf("Logistic probes read the residual stream %s (%s%s). They were scored on held-out %ss, with the layer, "+
		"the form and the penalty chosen inside the training folds, against the %s baselines. The headline is conditional "+
		"(Hewitt et al., 2021): a stack of the metadata and text baselines with the probe, against the same stack without it, "+
		"by accuracy and by log-loss. The first readable layer is the lowest that has an AUC above that of no activations, "+
		"in a one-sided test over all layers together (Westfall and Young).",
		list(sites), strings.Join(scope, " or "), sampled, cluster, list(baselines))}
}

func siteMeaning(site string) string {
	switch site {
	case store.SiteLast:
		return "at the prompt's last token"
	case store.SiteMean:
		return "averaged over the prompt"
	case store.SiteCandidates:
		return "at the end of each candidate's description"
	case store.SiteReasoned:
		return "after the justification"
	}
	return "at the end of a candidate's description"
}
