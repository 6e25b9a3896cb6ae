// Package study holds the runs that a command asks for, by flags or by a study file of
// models × benchmarks × harnesses. It also writes the study file that repeats a run.
package study

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/store"
)

// A Study is one or more runs.
type Study struct {
	File string // empty if flags describe it
	Out  string
	// Runs has every benchmark for the first model, then for the second, and so on.
	Runs []*Run
}

// A Run is a Spec with the places in the study file that it came from.
type Run struct {
	runner.Spec
	// Skipped holds the grid's cells that are invalid on any model.
	Skipped []Skipped

	model    *modelEntry
	data     *dataEntry
	listedAt []records.Pos // of the harnesses that are not optional
}

// Of returns the study of one run.
func Of(spec runner.Spec) *Study {
	run := &Run{
		Spec: spec, model: &modelEntry{}, data: &dataEntry{},
		listedAt: make([]records.Pos, len(spec.Harnesses)-spec.Optional),
	}
	return &Study{Out: spec.Out, Runs: []*Run{run}}
}

// ShardsFolder, inside a study's folder, holds a folder for each shard.
const ShardsFolder = "shards"

// ShardFolder returns the folder of shard index/of of the study in out.
func ShardFolder(out, index string, of int) string {
	return filepath.Join(out, ShardsFolder, fmt.Sprintf("%s-of-%d", index, of))
}

// SetShard limits every run to a shard. Unless keepOut is set, the shard gets a folder
// of its own, and the study file in such a folder resumes that shard.
func (s *Study) SetShard(shard runner.Shard, keepOut bool) (err error) {
	if !keepOut {
		stored, _ := StoredManifest(s.Out)
		switch given, inShard := shard != (runner.Shard{}), stored.Data.Shard != nil; {
		case inShard && !given:
			shard = runner.ShardOf(stored.Data)
		case given && !inShard:
			err = s.moveTo(ShardFolder(s.Out, strconv.Itoa(shard.Index), shard.Of))
		}
	}
	for _, run := range s.Runs {
		run.Shard = shard
	}
	return err
}

// StoredManifest returns the manifest of the run in dir, if there is one.
func StoredManifest(dir string) (store.Manifest, bool) {
	run, err := store.Open(dir)
	if err != nil {
		return store.Manifest{}, false
	}
	defer run.Close()
	return run.Manifest(), true
}

// Check finds the errors that need no model, so that one in the last run does not wait
// for the runs before it. It reads each benchmark's items once.
func (s *Study) Check(ctx context.Context, p progress.Reporter) error {
	if _, isRun := StoredManifest(s.Out); isRun && len(s.Runs) > 1 {
		return usererr.Errorf("%s is one run's folder, and this study has %d runs; choose another --out, "+
			"and move that run into it to keep its work (plan prints the folders' names)", s.Out, len(s.Runs))
	}
	for _, run := range s.Runs {
		if run.Survey().Items == 0 {
			if err := run.data.check(ctx, run.Spec, p); err != nil {
				return err
			}
		}
		if err := run.checkHarnesses(); err != nil {
			return err
		}
	}
	return nil
}

// Survey returns what Check found in the run's items.
func (r *Run) Survey() runner.Survey { return r.data.survey }

// PrimaryCells returns the comparisons that the study names, or else the benchmark's.
func (r *Run) PrimaryCells() (cells []analysis.Cell) {
	if r.data.primary == nil {
		return r.Benchmark.Describe().Primary
	}
	for _, p := range r.data.primary {
		cells = append(cells, p.cell)
	}
	return cells
}

// checkHarnesses refuses a listed harness, or a whole grid, that the benchmark rules out.
func (r *Run) checkHarnesses() error {
	var unsuited []error
	for i, recipe := range r.Harnesses {
		err := recipe.CheckBenchmark(r.Benchmark.Describe(), r.Survey().First)
		switch {
		case err == nil:
		case i >= len(r.listedAt):
			unsuited = append(unsuited, err)
		case r.listedAt[i].File == "":
			return err
		default:
			return r.listedAt[i].Errorf("%s: %v", r.data.label, err)
		}
	}
	if len(unsuited) == len(r.Harnesses) {
		return r.data.at.Errorf("no cell of the grid suits %s; %v", r.data.label, unsuited[0])
	}
	return nil
}

// Each calls do with each run and its model, which is loaded at most once for all its
// runs. A run that fails does not keep the others from their turn.
func (s *Study) Each(
	ctx context.Context, hardware backend.Hardware, p progress.Reporter, do func(*Run, *backend.Model) error,
) error {
	var failures []error
	var model *backend.Model
	for i, run := range s.Runs {
		if ctx.Err() != nil {
			break
		}
		if i == 0 || run.model != s.Runs[i-1].model {
			model = run.newModel(hardware, p)
		}
		err := do(run, model)
		// After an error too, since the model's process may have died.
		if err != nil || ctx.Err() != nil || i+1 == len(s.Runs) || run.model != s.Runs[i+1].model {
			model.Close()
		}
		if err != nil && len(s.Runs) > 1 && ctx.Err() == nil {
			p.Notef("%s failed. The cause follows the other runs.", run.Out)
			err = fmt.Errorf("%s: %w", run.Out, err)
		}
		failures = append(failures, err)
	}
	return errors.Join(append(failures, ctx.Err())...)
}

func (r *Run) newModel(hardware backend.Hardware, p progress.Reporter) *backend.Model {
	model := backend.New(r.Model, hardware, p)
	model.Verify = func(loaded infer.Info) error {
		r.model.warnOfOtherWeights(loaded, p)
		return nil
	}
	return model
}

// Start is Spec.Start, and also keeps the study file that repeats the run in its folder.
func (r *Run) Start(ctx context.Context, model *backend.Model, p progress.Reporter) (*runner.Running, error) {
	running, err := r.Spec.Start(ctx, model, p)
	if err != nil {
		return nil, r.Locate(err)
	}
	view, err := running.View()
	if err == nil {
		err = write(view, &r.Spec)
	}
	if err != nil {
		return nil, errors.Join(err, running.Close())
	}
	return running, nil
}

// Locate adds a listed harness's line to the error that the model's refusal of it caused.
func (r *Run) Locate(err error) error {
	refused := harness.Incompatible(err)
	at := slices.IndexFunc(r.Harnesses[:len(r.listedAt)], func(recipe harness.Recipe) bool {
		return refused != nil && recipe.Name == refused.Harness
	})
	if at < 0 {
		return err
	}
	return locate(r.listedAt[at], err)
}

// AllSkipped adds to r.Skipped the cells that the model or the benchmark has ruled out.
func (r *Run) AllSkipped(running *runner.Running) []Skipped {
	all := append([]Skipped{}, r.Skipped...)
	for _, cell := range running.Skipped {
		all = append(all, Skipped{cell.Harness, cell.Why})
	}
	return all
}
