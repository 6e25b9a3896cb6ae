// Package llama runs GGUF models in this process, on unmodified llama.cpp
// libraries and without cgo.
//
// All requests of a call are merged into a prefix tree, so a token that several
// prompts or continuations share is decoded once: the more requests a call
// holds, the less each costs. A crash inside llama.cpp aborts the process;
// package server can keep an Engine in a process of its own.
package llama

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// Options says which model to load, and how.
type Options struct {
	// Libraries is the folder of libllama. A process can use only one.
	Libraries string
	// Model is the path of a GGUF file, or of a split file's first part.
	Model string
	// Name and Weights are copied to the engine's Info.
	Name, Weights string
	// Adapter is the path of a LoRA adapter in GGUF, and AdapterSHA256 is copied
	// to the engine's Info.
	Adapter, AdapterSHA256 string
	// Devices names the GPUs to use, as llama.cpp does: "CUDA0,Vulkan1". Empty means
	// all of them, and "CPU" alone means no GPU.
	Devices string
	// Exact keeps the KV cache in float32 and turns flash attention off.
	// The weights must be float32.
	Exact bool
	// Threads is the number of cores to use. 0 means all that the process may.
	Threads int
	// GPULayers is the number of layers to put on a GPU, if there is one. Nil
	// means all of them.
	GPULayers *int
	// Context is the most tokens in a prompt and what follows it. 0 means the
	// model's own limit. Memory is taken only as prompts need it.
	Context int
	// Log receives llama.cpp's log, if it is not nil. A process has one log,
	// which goes where the latest Open said.
	Log io.Writer
}

// An Engine is a loaded model. It is an [infer.Backend], an [infer.Streamer], an
// [infer.Differentiator] and an [infer.Trainer]. It serves one call at a time, and the others wait.
type Engine struct {
	model    *model
	thread   thread
	context  *nativeContext // of the last call
	halvings int            // of the last call's batches, for lack of memory
	tally    *tally         // of the Stream in progress
	// decoderFor is contextFor, but in tests of failure.
	decoderFor func(context.Context, limits) (decoder, error)
	gradients  gradients

	turn      chan struct{}   // holds a value during a call
	open      context.Context // ends with Close
	beginEnd  context.CancelFunc
	closeOnce sync.Once
}

var errClosed = errors.New("the engine is closed")

// Open loads a model. A damaged file, a model too large for the memory or an
// unsuitable build of llama.cpp gives an error whose BadInput method returns true.
func Open(options Options) (*Engine, error) {
	if options.Threads < 0 || options.Context < 0 || (options.GPULayers != nil && *options.GPULayers < 0) {
		return nil, usererr.Errorf("threads, context and GPU layers cannot be negative")
	}
	setLog(options.Log)
	e := &Engine{thread: sharedThread(), turn: make(chan struct{}, 1)}
	e.decoderFor, e.gradients.path = e.contextFor, options.Model
	// The header is read while the libraries load, since each takes some milliseconds.
	header := sync.OnceValue(func() outline { return readOutline(options.Model) })
	go header()
	var err error
	e.thread.do(func() {
		var lib *library
		if lib, err = loadLibrary(options.Libraries); err == nil {
			e.model, err = loadModel(lib, options, header)
		}
	})
	if err != nil {
		return nil, err
	}
	e.open, e.beginEnd = context.WithCancel(context.Background())
	return e, nil
}

var sharedThread = sync.OnceValue(newThread)

// Close stops any call, and frees the model.
func (e *Engine) Close() error {
	e.closeOnce.Do(func() {
		e.beginEnd()
		e.turn <- struct{}{}
		e.dropContext()
		e.thread.do(e.gradients.free)
		e.thread.do(e.model.free)
	})
	return nil
}

// Info describes the model.
func (e *Engine) Info(context.Context) (infer.Info, error) {
	info := e.model.info
	if trained := e.gradients.trained.Load(); trained != nil {
		info.Adapter = *trained
	}
	return info, nil
}

// Evaluate returns one result for each request, in order.
func (e *Engine) Evaluate(ctx context.Context, requests []infer.Request) ([]infer.Result, error) {
	return infer.Collect(ctx, e, requests)
}

// Stream calls done with each result as it is finished. done must not use e.
// The end of ctx stops a batch midway on the CPU, and after it on a GPU.
func (e *Engine) Stream(
	ctx context.Context, requests []infer.Request, done func(index int, result infer.Result) error,
) error {
	if slices.ContainsFunc(requests, wantsGradient) {
		return e.streamGradients(ctx, requests, done)
	}
	ctx, finish, err := e.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer finish()

	jobs := make([]*job, len(requests))
	inParallel(e.model.hardware.threads, len(jobs), func(i int) {
		if ctx.Err() == nil {
			jobs[i] = newJob(i, requests[i], e.model.vocab, &e.model.info)
		}
	})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	editor := newEditor(e.model.vocab, &e.model.info)
	for i, j := range jobs {
		editor.attach(j, requests[i].Edits)
	}
	chooseShortcuts(jobs, editor.recordings, &e.model.info, e.model.shortContext())
	e.tally = newTally(infer.ProgressFunc(ctx), jobs)
	defer func() { e.tally = nil }()
	for len(jobs) > 0 {
		r := nextRound(jobs, &e.model.info, roundBytes)
		if err := e.runRound(ctx, r, done); err != nil {
			return err
		}
		jobs = jobs[len(r.jobs):]
	}
	return nil
}

func (e *Engine) runRound(ctx context.Context, r *round, done func(int, infer.Result) error) error {
	defer r.release()
	if err := r.prepare(ctx, e.runAll); err != nil {
		return err
	}
	for _, j := range r.jobs {
		if j.attention == nil {
			continue
		}
		if err := e.weighAttention(ctx, j); err != nil {
			return err
		}
	}
	return e.runAll(ctx, r.jobs, done)
}

// runAll keeps apart the jobs on either side of the model's shortContext.
func (e *Engine) runAll(ctx context.Context, jobs []*job, done func(int, infer.Result) error) error {
	var short, long []*job
	boundary := e.model.shortContext()
	for _, j := range jobs {
		switch length := j.length(); {
		case length == 0:
			if err := done(j.index, j.result); err != nil {
				return err
			}
		case length <= boundary:
			short = append(short, j)
		default:
			long = append(long, j)
		}
	}
	if err := e.run(ctx, short, boundary, done); err != nil {
		return err
	}
	return e.run(ctx, long, math.MaxInt, done)
}

// takeTurn waits for the other calls. The context that it returns also ends with Close.
func (e *Engine) takeTurn(ctx context.Context) (_ context.Context, finish func(), err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(e.open, func() { cancel(errClosed) })
	select {
	case e.turn <- struct{}{}:
		return ctx, func() { <-e.turn; stop(); cancel(nil) }, nil
	case <-ctx.Done():
		stop()
		cancel(nil)
		return nil, nil, context.Cause(ctx)
	}
}

func (e *Engine) dropContext() {
	if e.context != nil {
		e.context.free()
		e.context = nil
	}
}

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
			c := call{
				decoder: d, vocab: e.model.vocab, limits: l, threads: e.model.hardware.threads, tally: e.tally,
				expect: e.model.kept.expect, done: done,
			}
			err = c.run(ctx, jobs)
		}
		if _, outOfMemory := errors.AsType[outOfMemoryError](err); !outOfMemory {
			return err
		}
		e.dropContext()
		e.model.kept.free()
		e.model.kept.full = true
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
