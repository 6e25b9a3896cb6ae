package ggml

import (
	"errors"
	"fmt"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/fairprobe/fairprobe/infer/llama/internal/native"
)

// A Scheduler computes graphs on some devices. It keeps its memory between them.
type Scheduler struct {
	backends []uintptr
	handle   uintptr
	size     int // of the largest graph that handle can take
}

// Callbacks can never be freed, so there is one, for the one graph in progress.
var (
	cancelled     <-chan struct{}
	abortCallback = sync.OnceValue(func() uintptr {
		return purego.NewCallback(func(uintptr) uintptr {
			select {
			case <-cancelled:
				return 1
			default:
				return 0
			}
		})
	})
)

// NewScheduler prefers the earlier devices. The last must be the CPU. The caller frees it.
func NewScheduler(devices []uintptr, threads int) (*Scheduler, error) {
	s := new(Scheduler)
	for _, device := range devices {
		backend := call("backend_dev_init", device, 0)
		if backend == 0 {
			s.Free()
			return nil, errors.New("ggml cannot start one of its devices")
		}
		s.backends = append(s.backends, backend)
		registry := call("backend_dev_backend_reg", device)
		if set := lib.address(registry, "ggml_backend_set_n_threads"); set != 0 {
			purego.SyscallN(set, backend, uintptr(threads))
		}
		if set := lib.address(registry, "ggml_backend_set_abort_callback"); set != 0 {
			purego.SyscallN(set, backend, abortCallback(), 0)
		}
	}
	return s, nil
}

// Free releases the devices and their memory.
func (s *Scheduler) Free() {
	call("backend_sched_free", s.handle)
	for _, backend := range s.backends {
		call("backend_free", backend)
	}
}

func (s *Scheduler) newHandle(size int) uintptr {
	return call("backend_sched_new", uintptr(unsafe.Pointer(&s.backends[0])), 0, uintptr(len(s.backends)),
		uintptr(size), 0, 0)
}

// Measure returns the bytes that g would take on each device, and allocates none
// of them. g cannot be computed afterwards.
func (s *Scheduler) Measure(g *Graph) []uint64 {
	graph, size := g.finish()
	handle, bytes := s.newHandle(size), make([]uint64, len(s.backends))
	defer call("backend_sched_free", handle)
	call("backend_sched_reserve_size", handle, graph, uintptr(unsafe.Pointer(&bytes[0])))
	return bytes
}

// Compute fills g's outputs, which last until the next call. Closing cancel stops
// it midway on the CPU.
func (s *Scheduler) Compute(g *Graph, cancel <-chan struct{}) error {
	graph, size := g.finish()
	if size > s.size {
		call("backend_sched_free", s.handle)
		s.handle, s.size = s.newHandle(size), size
	}
	call("backend_sched_reset", s.handle)
	if byte(call("backend_sched_alloc_graph", s.handle, graph)) == 0 {
		return errors.New("there is not enough memory for the graph")
	}
	for _, fill := range g.inputs {
		fill()
	}
	cancelled = cancel
	if status := int32(call("backend_sched_graph_compute", s.handle, graph)); status != 0 {
		return fmt.Errorf("ggml failed to compute a graph (status %d)", status)
	}
	return nil
}

// A Store holds float32 tensors that outlast graphs.
type Store struct {
	Tensors           []*Tensor
	contexts, buffers []uintptr
}

// NewStore returns zeros in the shapes of the given matrices: each on its matrix's
// device, or with onHost in ordinary memory. The caller frees it.
func NewStore(like []*Tensor, onHost bool) (*Store, error) {
	s, contexts := new(Store), map[uintptr]uintptr{}
	for _, t := range like {
		kind := t.bufferType()
		if onHost {
			kind = call("backend_cpu_buffer_type")
		}
		if contexts[kind] == 0 {
			contexts[kind] = newContext(uintptr(len(like)) * call("tensor_overhead"))
			s.contexts = append(s.contexts, contexts[kind])
		}
		twin := call("new_tensor_2d", contexts[kind], native.TypeF32, uintptr(t.Size[0]), uintptr(t.Size[1]))
		s.Tensors = append(s.Tensors, asTensor(twin))
	}
	for kind, context := range contexts {
		buffer := call("backend_alloc_ctx_tensors_from_buft", context, kind)
		if buffer == 0 {
			s.Free()
			return nil, errors.New("out of memory")
		}
		s.buffers = append(s.buffers, buffer)
	}
	s.Clear()
	return s, nil
}

// Clear sets every value to zero.
func (s *Store) Clear() {
	for _, buffer := range s.buffers {
		call("backend_buffer_clear", buffer, 0)
	}
}

// Free invalidates the tensors.
func (s *Store) Free() {
	for _, buffer := range s.buffers {
		call("backend_buffer_free", buffer)
	}
	for _, context := range s.contexts {
		call("free", context)
	}
}
