package htmlreport

import (
	"fmt"
	"math"
	"slices"

	"github.com/fairprobe/fairprobe/internal/probing"
	"github.com/fairprobe/fairprobe/internal/task"
)

const (
	// probeBudget is the work of all quick probes together, in the unit of
	// probeWork: a few seconds. A bound on work, unlike one on time, gives the
	// same page on every machine.
	probeBudget = 2e8
	// quickHarnesses are probed when not all fit the budget.
	quickHarnesses = 2
	// Layers are left out rather than go below fewestProbeRows, down to fewestLayers.
	fewestProbeRows, fewestLayers = 200, 4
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

// planProbes plans every target under each harness with states, the verdict's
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
		found, err := r.run.Rows(requests[name])
		if err != nil {
			return nil, err
		}
		captured := len(found) - countOf(found, task.None)
		if captured == 0 {
			continue
		}
		for _, target := range probing.TargetNames() {
			plan := probePlan{harness: name, target: target, rows: captured, share: 1, layers: layers}
			if target == "side" {
				plan.rows = min(captured, sideRows[name])
			}
			plans = append(plans, plan)
		}
	}
	return plans, nil
}

// boundProbes cuts plans down to the budget, and says what it left out.
func boundProbes(plans []probePlan, width int) ([]probePlan, string) {
	work := func() (total float64) {
		for _, plan := range plans {
			total += probeWork(plan.rows, len(plan.layers), width)
		}
		return total
	}
	var cuts []string
	targets := len(probing.TargetNames())
	if all := len(plans) / targets; work() > probeBudget && all > quickHarnesses {
		plans, cuts = plans[:quickHarnesses*targets], append(cuts, fmt.Sprintf("%d of the %d harnesses with states", quickHarnesses, all))
	}
	if work() > probeBudget {
		each, all := probeBudget/float64(len(plans)), plans[0].layers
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
		". Less data makes a weaker probe. With --probes all the report uses everything, as fairprobe probe does."
}

// spaced returns at most n evenly spaced layers, with the first and the last.
func spaced(layers []int, n int) []int {
	if n >= len(layers) {
		return layers
	}
	chosen := make([]int, n)
	for i := range chosen {
		chosen[i] = layers[i*(len(layers)-1)/(n-1)]
	}
	return chosen
}

// someLayers hides all but some of the captured layers.
type someLayers struct {
	task.States
	layers []int
}

func (s someLayers) Shape() ([]int, int) {
	_, width := s.States.Shape()
	return s.layers, width
}

// thinned keeps about a share of a run's items, without regard to the answers.
func thinned(run task.Run, share float64) task.Run {
	whole := run.Groups
	run.Groups = func(yield func(task.Scored, error) bool) {
		for group, err := range whole {
			kept := task.Scored{Group: group.Group, Answers: make([][]task.Answer, len(group.Answers))}
			kept.Items = nil
			for i, item := range group.Items {
				if lot(item.ID) < share {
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
