package llama

import (
	"cmp"
	"context"
	"os"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/infer/llama/internal/ggml"
	"github.com/fairprobe/fairprobe/infer/llama/internal/native"
	"github.com/fairprobe/fairprobe/infer/llama/internal/transformer"
)

// A session runs the differentiable model during one call. Its memory is given
// back at the end, so that it never adds to that of a KV cache.
type session struct {
	*gradients
	ctx       context.Context
	model     *model
	scheduler *ggml.Scheduler
	devices   []device // the scheduler's
	free      []uint64 // bytes on each of the GPUs, when the first task came
}

func (e *Engine) inSession(ctx context.Context, f func(*session) error) error {
	ctx, finish, err := e.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer finish()
	e.dropContext()
	m := e.model
	m.kept.free()
	e.thread.do(func() {
		s := &session{gradients: &e.gradients, ctx: ctx, model: m}
		if s.network == nil {
			var found *transformer.Model
			if found, err = e.findNetwork(); err != nil {
				return
			}
			s.network = found
		}
		all := listDevices()
		s.devices = slices.Concat(m.hardware.gpus,
			ofKind(all, native.Accelerator), ofKind(all, native.CPU))
		var handles []uintptr
		for _, d := range s.devices {
			handles = append(handles, uintptr(d.handle))
		}
		if m.lib.setBLASThreads != nil {
			m.lib.setBLASThreads(int32(m.hardware.threads))
		}
		if s.scheduler, err = ggml.NewScheduler(handles, m.hardware.threads); err == nil {
			defer s.scheduler.Free()
			err = f(s)
		}
	})
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

// run computes a task. If it cannot fit in memory, the error is an *infer.Error.
func (s *session) run(task transformer.Task) (transformer.Result, error) {
	layout, rejection := s.chooseLayout(task)
	if rejection != nil {
		return transformer.Result{}, rejection
	}
	if err := s.ctx.Err(); err != nil {
		return transformer.Result{}, err
	}
	return s.network.Run(s.scheduler, task, layout, s.ctx.Done())
}

// Attention is dense in a pack. On a CPU, larger ones gain less in the other
// products than they lose there.
const cpuPackRows, gpuPackRows, fewestPackRows = 192, 2048, 32

// chooseLayout keeps the activations if they take at most a third of the memory
// that is left. Otherwise it computes each layer twice, in ever smaller packs.
func (s *session) chooseLayout(task transformer.Task) (transformer.Layout, *infer.Error) {
	layout := transformer.Layout{Rows: cmp.Or(s.packRows, cpuPackRows), Checkpoint: s.checkpoint}
	if s.model.hardware.gpu {
		layout.Rows = cmp.Or(s.packRows, gpuPackRows)
	}
	for {
		tightest := s.tightest(s.network.Measure(s.scheduler, task, layout))
		switch {
		case task.Backward && !layout.Checkpoint && tightest.needed > tightest.left/3:
			layout.Checkpoint = true
		case tightest.needed <= tightest.left:
			return layout, nil
		case layout.Rows > fewestPackRows:
			layout.Rows /= 2
		case os.Getenv(ignoreMemory) != "":
			return layout, nil
		default:
			return layout, tightest.refusal("the gradient", "use shorter prompts and replies, or a smaller model")
		}
	}
}

// A demand is the bytes that are needed of one memory, and those that it has left.
type demand struct {
	where        string
	needed, left uint64
}

func (d demand) refusal(what, advice string) *infer.Error {
	return requestError(infer.ErrorTooLong, "%s needs %s of %s, and the model leaves %s: %s, or set %s=1 to try anyway",
		what, humanize.Bytes(d.needed), d.where, humanize.Bytes(d.left), advice, ignoreMemory)
}

// tightest takes the bytes that a graph needs on each device.
func (s *session) tightest(needed []uint64) demand {
	gpus := len(s.model.hardware.gpus)
	worst := s.onHost(s.network.Workspace())
	for _, bytes := range needed[gpus:] {
		worst.needed += bytes
	}
	for i, d := range s.devices[:gpus] {
		if len(s.free) == i { // Later, the scheduler's own memory would count as taken.
			free, _ := native.DeviceMemory(d.handle)
			s.free = append(s.free, cmp.Or(free, unknownMemory))
		}
		// A GPU's kernels take some memory beside the graph's.
		on := demand{"the memory of " + d.name, needed[i], s.free[i] - s.free[i]/10}
		if float64(on.needed)/float64(on.left) > float64(worst.needed)/float64(worst.left) {
			worst = on
		}
	}
	return worst
}

const unknownMemory = 1 << 62

// onHost goes by the whole memory and not by what is free, so that the same
// steps are computed in the same way whatever else the machine does.
func (s *session) onHost(needed uint64) demand {
	c := s.model.hardware.capacity
	taken, _ := s.model.sizes.split(c.gpuLayers)
	if s.optimizer != nil {
		taken += s.optimizer.hostBytes
	}
	whole := cmp.Or(c.host, unknownMemory)
	return demand{"memory", needed, whole - min(whole, taken)}
}
