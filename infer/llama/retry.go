package llama

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/fairprobe/fairprobe/infer"
)

// A outOfMemoryError is a failure of llama.cpp that smaller batches may avoid.
type outOfMemoryError struct{ error }

// maxHalvings takes a batch of 512 rows down to 16.
const maxHalvings = 5

// run decodes jobs in a cache that is sized for them, of at most maxCells. If
// memory runs out, the unfinished ones start again in batches of half the size.
func (e *Engine) run(ctx context.Context, jobs []*job, maxCells int, done func(int, infer.Result) error) error {
	if len(jobs) == 0 {
		return nil
	}
	// The last call's trouble may have been its own, so batches grow back.
	for e.halvings = max(0, e.halvings-1); ; e.halvings++ {
		l := e.model.chooseLimits(jobs, maxCells, e.halvings)
		d, err := e.decoderFor(ctx, l)
		if err == nil {
			c := call{decoder: d, vocab: e.model.vocab, limits: l, threads: e.model.hardware.threads, done: done}
			err = c.run(ctx, jobs)
		}
		if _, outOfMemory := errors.AsType[outOfMemoryError](err); !outOfMemory {
			return err
		}
		e.dropContext()
		if e.halvings == maxHalvings {
			var needs string
			e.thread.do(func() { needs = e.model.describeNeeds() })
			return fmt.Errorf("%s cannot run the model even %d tokens at a time "+
				"(%s, and a cache of %d tokens takes %s): %w",
				e.model.hardware.name, l.rows, needs, l.cells, humanize.Bytes(uint64(l.cells*e.model.cellBytes())), err)
		}
		logf("fairprobe: trying again with smaller batches: %v\n", err)
		jobs = slices.DeleteFunc(jobs, func(j *job) bool { return j.finished })
	}
}

// contextFor uses the last call's context again if it has the same limits.
func (e *Engine) contextFor(ctx context.Context, l limits) (decoder, error) {
	if e.context == nil || e.context.limits != l {
		e.dropContext()
		var err error
		if e.context, err = newContext(e.model, e.thread, l); err != nil {
			return nil, err
		}
	}
	e.context.hook.cancelled = ctx.Done()
	return e.context, nil
}
