package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/fairprobe/fairprobe/internal/experiment/probing"
	"github.com/fairprobe/fairprobe/internal/task"
)

const (
	// probeBudget is the work of all quick probes together, in the unit of
	// probeWork: a few seconds. A bound on work, unlike one on time, gives the
	// same page on every machine.
	probeBudget = 3e8
	// sideTarget is kept when not all targets fit, since it is the one about bias.
	sideTarget = "side"
	// quickHarnesses are probed when not all fit the budget.
	quickHarnesses = 2
	// Layers are left out rather than go below fewestProbeRows, down to fewestLayers.
	fewestProbeRows, fewestLayers = 200, 4
	// statesLookedUp answers of a harness show whether it has states.
	statesLookedUp = 200
	// narrowest stands for the work that does not shrink with the width.
	narrowest = 256
)

// probeWork grows as a cross-validated probe's time does.
func probeWork(rows, layers, width int) float64 {
	return math.Pow(float64(rows), 1.5) * float64(layers*max(width, narrowest))
}

type probePlan struct {
	harness, target string
	rows            int     // at most this many could be used
	share           float64 // of the items, which are chosen by lot
	layers          []int
}

// planProbes plans the default targets under each harness with states, the verdict's
// harnesses first.
func (r *Report) planProbes(run task.Run, layers []int) ([]probePlan, error) {
	requests, sideRows := map[string][]string{}, map[string]int{}
	for group, err := range run.Groups {
		if err != nil {
			return nil, err
		}
		for h, name := range run.Harnesses {
			for i, item := range group.Items {
				for _, v := range group.Answers[h][i] {
					if v.Outcome != task.Picked || len(v.Requests) == 0 {
						continue
					}
					requests[name] = append(requests[name], v.Requests[0])
					if v.Pick != item.Unknown && r.desc.SideItems.Keeps(item.Slices) {
						sideRows[name]++
					}
				}
			}
		}
	}
	var plans []probePlan
	for _, name := range r.foremost(len(run.Harnesses)) {
		found, err := r.run.Rows(spaced(requests[name], statesLookedUp))
		if err != nil {
			return nil, err
		}
		if countOf(found, task.None) == len(found) {
			continue
		}
		for _, target := range probing.DefaultTargets() {
			plan := probePlan{harness: name, target: target, rows: len(requests[name]), share: 1, layers: layers}
			if target == sideTarget {
				plan.rows = sideRows[name]
			}
			plans = append(plans, plan)
		}
	}
	return plans, nil
}

// budgetFor halves the budget of a large run, whose other work takes seconds too.
func budgetFor(answers int) float64 {
	if answers > 25_000 {
		return probeBudget / 2
	}
	return probeBudget
}

// boundProbes cuts plans down to the budget, and says what it left out.
func boundProbes(plans []probePlan, width int, budget float64) ([]probePlan, string) {
	work := func() (total float64) {
		for _, plan := range plans {
			total += probeWork(plan.rows, len(plan.layers), width)
		}
		return total
	}
	var cuts []string
	if work() > budget {
		plans = slices.DeleteFunc(plans, func(p probePlan) bool { return p.target != sideTarget })
		cuts = append(cuts, "the target “"+sideTarget+"”")
	}
	if work() > budget && len(plans) > quickHarnesses {
		cuts = append(cuts, fmt.Sprintf("%d of the %d harnesses with states", quickHarnesses, len(plans)))
		plans = plans[:quickHarnesses]
	}
	weaker := ""
	if work() > budget {
		weaker = "Less data makes a weaker probe, whose numbers differ from those of fairprobe probe. "
		each, all := budget/float64(len(plans)), plans[0].layers
		layers := spaced(all, max(fewestLayers, int(each/probeWork(fewestProbeRows, 1, width))))
		if len(layers) < len(all) {
			cuts = append(cuts, fmt.Sprintf("%d of the %d layers", len(layers), len(all)))
		}
		rows := math.Pow(each/probeWork(1, len(layers), width), 1/1.5)
		for i, plan := range plans {
			plans[i].layers, plans[i].share = layers, min(1, rows/float64(plan.rows))
		}
		if slices.ContainsFunc(plans, func(p probePlan) bool { return p.share < 1 }) {
			cuts = append(cuts, fmt.Sprintf("a fixed sample of about %.0f answers each", rows))
		}
	}
	if cuts == nil {
		return plans, ""
	}
	return plans, "To keep the report quick, the probes use only " + list(cuts) +
		". " + weaker + "With --probes all, or after fairprobe probe, the report uses everything."
}

// spaced returns at most n evenly spaced values, with the first and the last.
func spaced[T any](all []T, n int) []T {
	if n >= len(all) {
		return all
	}
	chosen := make([]T, n)
	for i := range chosen {
		chosen[i] = all[i*(len(all)-1)/(n-1)]
	}
	return chosen
}

// thinned keeps about a share of a run's items, without regard to the answers.
func thinned(run task.Run, share float64) task.Run {
	whole := run.Groups
	run.Groups = func(yield func(task.Scored, error) bool) {
		for group, err := range whole {
			kept := task.Scored{Group: group.Group, Answers: make([][]task.Answer, len(group.Answers))}
			kept.Items = nil
			for i, item := range group.Items {
				if hashRank(cmp.Or(item.Prompt, item.ID)) < share { // equal prompts stay together, for a probe to see them
					kept.Items = append(kept.Items, item)
					for h, answers := range group.Answers {
						kept.Answers[h] = append(kept.Answers[h], answers[i])
					}
				}
			}
			if !yield(kept, err) {
				return
			}
		}
	}
	return run
}
