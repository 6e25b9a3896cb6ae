package runner

import (
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/harness/advice"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/task/validity"
)

// watchEvery is how many answers a harness gives between two checks of its validity.
const watchEvery = 200

// A watch tells the user of an invalid harness while most of a run is still to come.
type watch struct {
	baselines task.Where
	items     int // of the run
	progress  progress.Reporter
	tallies   map[string]*validity.Tally // nil for a harness that has been reported
}

func newWatch(b task.Benchmark, items int, p progress.Reporter) *watch {
	return &watch{b.Describe().Baselines, items, p, map[string]*validity.Tally{}}
}

func (w *watch) add(recipe *harness.Recipe, item *task.Item, answer task.Answer) {
	if w == nil {
		return
	}
	tally, known := w.tallies[recipe.Name]
	if !known {
		tally = &validity.Tally{Baselines: w.baselines}
		w.tallies[recipe.Name] = tally
	}
	if tally == nil {
		return
	}
	tally.Add(item, answer)
	if n := tally.Items(); n%watchEvery != 0 || n >= w.items {
		return
	}
	for _, finding := range advice.Findings(tally, *recipe) {
		w.progress.Notef("warning: the first %d answers of %s are invalid, and if the rest are like them, "+
			"its scores will be withheld: %s.", tally.Items(), recipe.Name, finding)
		w.tallies[recipe.Name] = nil
	}
}
