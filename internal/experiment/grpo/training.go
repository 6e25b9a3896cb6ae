package grpo

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/fairprobe/fairprobe/internal/base/safefile"
	"github.com/fairprobe/fairprobe/models"
)

// saveEvery bounds the work that a kill loses, beyond the step in progress. Tests change it.
var saveEvery = time.Minute

// A training is one seed's, in a folder of its own.
type training struct {
	job  *Job
	seed uint64
	dir  string
}

// training returns the ith seed's. The first has the job's own folder.
func (j *Job) training(i int) *training {
	t := &training{job: j, seed: j.Seed + uint64(i), dir: j.Out}
	if i > 0 {
		t.dir = filepath.Join(j.Out, fmt.Sprint("seed-", t.seed))
	}
	return t
}

func (t *training) name(step int) string {
	if t.job.Seeds > 1 && step > 0 {
		return fmt.Sprintf("Seed %d, step %d", t.seed, step)
	}
	return fmt.Sprint("Step ", step)
}

// reach leaves a checkpoint of the given step.
func (t *training) reach(ctx context.Context, step int) error {
	done := t.done()
	if done > step {
		return nil
	}
	if done < step {
		if err := t.train(ctx, done, step); err != nil {
			return err
		}
	}
	for _, dir := range []string{t.checkpoint(step), filepath.Join(t.dir, adapterFolder)} {
		if err := t.job.Learner.WriteTrained(dir, t.state(step)); err != nil {
			return err
		}
	}
	return nil
}

// train takes the steps after from, up to and including to.
func (t *training) train(ctx context.Context, from, to int) error {
	j, settings := t.job, t.job.Settings
	settings.Seed = t.seed
	policy, err := NewPolicy(ctx, settings, j.Example, j.info)
	if err != nil {
		return err
	}
	log, err := t.readLog(from)
	if err != nil {
		return err
	}
	if err := j.Learner.WriteNew(t.checkpoint(0), t.seed); err != nil {
		return err
	}
	release, err := models.KeepOutOfCache(t.checkpoint(0))
	if err != nil {
		return err
	}
	defer release()
	model := j.Learner.With(t.checkpoint(0))
	defer model.Close()
	opened, err := model.Open(ctx)
	if err != nil {
		return err
	}
	trainee, ok := opened.(Trainee)
	if !ok {
		return fmt.Errorf("the backend of %s cannot train", j.info.Name)
	}
	if from > 0 {
		if err := trainee.LoadTraining(ctx, t.state(from)); err != nil {
			return fmt.Errorf("resuming from step %d (without that file, training starts again): %w", from, err)
		}
	}
	lastSaved := time.Now()
	for step := from + 1; step <= to; step++ {
		j.Progress.Count("Steps in "+t.dir, step-1, from, j.Steps)
		group, err := policy.Step(ctx, trainee, step)
		if err != nil {
			return fmt.Errorf("step %d: %w", step, err)
		}
		j.usage.Add(group.Usage)
		log = append(log, group.Line)
		if err := t.record(log, group.Replies); err != nil {
			return err
		}
		j.Progress.Notef("%s: %s.", t.name(step), group.summary())
		if step == to || time.Since(lastSaved) >= saveEvery {
			if err := t.save(ctx, trainee, step); err != nil {
				return err
			}
			lastSaved = time.Now()
		}
	}
	return nil
}

// save keeps the weights and AdamW's moments. The log is written first, so it is never behind them.
func (t *training) save(ctx context.Context, trainee Trainee, step int) error {
	earlier, partial := t.savedSteps(), safefile.Partial(filepath.Join(t.dir, checkpointFolder, "state"))
	defer os.Remove(partial)
	if err := trainee.SaveTraining(ctx, partial); err != nil {
		return err
	}
	if err := safefile.Publish(partial, t.state(step)); err != nil {
		return err
	}
	for _, step := range earlier {
		if err := os.Remove(t.state(step)); err != nil {
			return err
		}
	}
	return nil
}
