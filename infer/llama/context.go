package llama

import (
	"fmt"
	"unsafe"

	"github.com/fairprobe/fairprobe/infer/llama/internal/native"
)

// Two of llama_decode's results.
const (
	statusAborted      = 2
	statusInvalidBatch = -1
)

// A nativeContext is the decoder that llama.cpp provides.
type nativeContext struct {
	model  *model
	thread thread
	limits limits
	handle native.Context
	memory native.Memory
	hook   *hook
	// The arrays of the batch in progress. As fields they are on the heap, where
	// they neither move nor are collected while C reads them.
	tokens, positions, sequenceCounts []int32
	sequences                         []*int32
	wantLogits                        []int8
}

func newContext(m *model, t thread, l limits) (*nativeContext, error) {
	c := &nativeContext{model: m, thread: t, limits: l, hook: newHook(m)}
	params := native.ContextOptions{
		// One micro-batch for a decode keeps the captured rows in the batch's order.
		Cells: l.cells, Rows: l.rows, Sequences: l.sequences(), Threads: m.hardware.threads,
		OnTensor: hookCallback(), Abort: abortCallback(), CallbackData: c.hook.id,
		NoFlashAttention: m.float32Cache || l.weights, Float32Cache: m.float32Cache,
	}
	t.do(func() {
		if m.lib.setBLASThreads != nil {
			m.lib.setBLASThreads(int32(m.hardware.threads))
		}
		if m.lib.setSpinTime != nil {
			m.lib.setSpinTime(1) // Go's own work between tensors needs the cores.
		}
		c.handle = native.NewContext(m.handle, params)
	})
	if c.handle == 0 {
		c.hook.release()
		return nil, outOfMemoryError{fmt.Errorf("cannot make a KV cache: %s", takeLoggedErrors())}
	}
	if m.adapter != 0 && !native.SetAdapter(c.handle, m.adapter) {
		c.free()
		return nil, fmt.Errorf("cannot apply the adapter: %s", takeLoggedErrors())
	}
	c.memory = native.MemoryOf(c.handle)
	return c, nil
}

func (c *nativeContext) free() {
	c.thread.do(func() { native.FreeContext(c.handle) })
	c.hook.release()
}

func (c *nativeContext) decode(rows []row) ([]output, error) {
	outputs := make([]output, len(rows))
	batch := c.pack(rows)
	c.hook.expect(rows, outputs)
	var err error
	c.thread.do(func() {
		if status := native.Decode(c.handle, batch); status != 0 {
			err = fmt.Errorf("llama.cpp failed to decode a batch (status %d): %s", status, takeLoggedErrors())
			// Failures to allocate have several statuses, and these two are not among them.
			if status != statusAborted && status != statusInvalidBatch {
				err = outOfMemoryError{err}
			}
			return
		}
		for i, r := range rows {
			if !r.logits {
				continue
			}
			logits := native.Logits(c.handle, int32(i))
			if logits == nil {
				err = fmt.Errorf("llama.cpp gave no logits: %s", takeLoggedErrors())
				return
			}
			outputs[i].logits = unsafe.Slice(logits, c.model.vocab.size)
		}
	})
	if err != nil {
		return nil, err
	}
	return outputs, c.hook.check()
}

func (c *nativeContext) pack(rows []row) native.Batch {
	n := len(rows)
	c.tokens, c.positions, c.sequenceCounts = make([]int32, n), make([]int32, n), make([]int32, n)
	c.sequences, c.wantLogits = make([]*int32, n), make([]int8, n)
	for i, r := range rows {
		c.tokens[i], c.positions[i] = r.token, r.position
		c.sequenceCounts[i], c.sequences[i] = int32(len(r.sequences)), &r.sequences[0]
		if r.logits {
			c.wantLogits[i] = 1
		}
	}
	return native.Batch{
		Rows: int32(n), Tokens: &c.tokens[0], Positions: &c.positions[0],
		SequenceCounts: &c.sequenceCounts[0], Sequences: &c.sequences[0], WantLogits: &c.wantLogits[0],
	}
}

// fork checks the copy, because a sequence with a gap decodes without complaint.
func (c *nativeContext) fork(from, to sequence, length int32) error {
	native.CopySequence(c.memory, from, to, 0, length)
	first, last := native.FirstPosition(c.memory, to), native.LastPosition(c.memory, to)
	if last != length-1 || (first != 0 && !c.model.recurrent) {
		return fmt.Errorf("internal error: a copy of %d cached tokens holds positions %d to %d", length, first, last)
	}
	return nil
}

func (c *nativeContext) trim(id sequence, length int32) error {
	if !native.RemoveSequence(c.memory, id, length, -1) || native.LastPosition(c.memory, id) != length-1 {
		return fmt.Errorf("internal error: the KV cache cannot cut a sequence back to %d tokens", length)
	}
	return nil
}

// drop cannot fail for a whole sequence.
func (c *nativeContext) drop(id sequence) { native.RemoveSequence(c.memory, id, -1, -1) }

func (c *nativeContext) reset() {
	c.thread.do(func() { native.ClearMemory(c.memory, true) })
}
