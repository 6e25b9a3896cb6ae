package attribution

import (
	"slices"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A pass gathers what attribution needs while measure.Flips reads the run.
type pass struct {
	run     task.Run
	recipes []harness.Recipe

	grid    *grid
	designs []design
	tallies *tallies
	moves   map[analysis.Slice]*moveCounter
}

func (p *pass) watched() task.Run {
	watched := p.run
	watched.Groups = func(yield func(task.Scored, error) bool) {
		for group, err := range p.run.Groups {
			// measure.Flips stops at an error, and at a group that is malformed.
			if !yield(group, err) {
				return
			}
			if len(p.recipes) > 1 && len(group.Items) > 0 {
				p.start(group.Items[0].Prompt != "")
				p.tallies.add(group)
				for _, counter := range p.moves {
					counter.add(group)
				}
			}
		}
	}
	return watched
}

// start lays out the grid, once. It waits for an item, since wording is no
// factor where items bring their own prompts.
func (p *pass) start(ownPrompts bool) {
	if p.grid != nil {
		return
	}
	p.grid = newGrid(p.run.Harnesses, p.recipes, ownPrompts)
	p.designs = p.grid.designs()

	p.moves = map[analysis.Slice]*moveCounter{}
	var aims []aim
	for _, cell := range p.run.Benchmark.Describe().Primary {
		if a := p.aimOf(p.metric(cell.Metric), cell.Slice); a != noAim && !slices.Contains(aims, a) {
			aims = append(aims, a)
		}
		p.moves[cell.Slice] = newMoveCounter(cell.Slice, len(p.recipes))
	}
	p.tallies = newTallies(p.run.Benchmark, aims)
	for a := range p.recipes {
		p.tallies.expect([]int{a})
		for b := range a {
			p.tallies.expect([]int{b, a})
		}
	}
	for _, d := range p.designs {
		for _, corners := range d.blocks {
			p.tallies.expect(corners)
		}
	}
}

func (p *pass) metric(name string) analysis.Metric {
	for _, m := range p.run.Benchmark.Metrics() {
		if m.Name == name {
			return m
		}
	}
	return analysis.Metric{}
}
