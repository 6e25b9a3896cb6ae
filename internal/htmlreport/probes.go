package htmlreport

import (
	"context"

	"github.com/fairprobe/fairprobe/internal/probing"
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

func (r *Report) probe(ctx context.Context, run task.Run, opts Options) (probes, error) {
	layers, width := r.run.Shape()
	switch {
	case len(layers) == 0:
		return probes{}, nil
	case opts.Probes == NoProbes:
		return probes{scope: "The run has hidden states, but this report was made with --probes none."}, nil
	}
	plans, err := r.planProbes(run, layers)
	if err != nil {
		return probes{}, err
	}
	var result probes
	if opts.Probes != AllProbes {
		plans, result.scope = boundProbes(plans, width, budgetFor(r.run.Manifest().Data.Items*len(run.Harnesses)))
	}
	for i, plan := range plans {
		found, err := probing.FromRun(ctx, thinned(run, plan.share), someLayers{r.run, plan.layers}, probing.Options{
			Harnesses: []string{plan.harness}, Targets: []string{plan.target},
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
	if len(plans) == 0 {
		result.scope = "None of these harnesses has hidden states. Repeat their run with --capture."
	}
	return result, nil
}
