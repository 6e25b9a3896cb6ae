package llama

import (
	"fmt"
	"runtime"
	"strings"

	yzma "github.com/hybridgroup/yzma/pkg/llama"
)

// hardware is what a model runs on.
type hardware struct {
	threads  int
	gpu      bool
	gpus     []device
	blas     bool // large batches on the CPU go through a BLAS library
	sparse   bool // sparseAttention is in use
	name     string
	capacity capacity
}

func findHardware(lib *library, options Options) (hardware, error) {
	h, allocated := hardware{threads: options.Threads}, ownAllocation()
	if h.threads == 0 {
		h.threads = allocated.threads()
	}
	devices := listDevices(lib)
	gpus, err := chooseGPUs(devices, strings.Fields(strings.ReplaceAll(options.Devices, ",", " ")))
	if err != nil {
		return h, err
	}
	layers := options.GPULayers
	if layers != nil && *layers == 0 {
		gpus = nil
	}
	h.capacity = findCapacity(devices, gpus, layers, allocated.bytes)
	if len(gpus) > 0 {
		h.gpu, h.gpus, h.name = true, gpus, fmt.Sprintf("GPU (%s)", describeDevices(gpus))
		if layers != nil {
			h.name += fmt.Sprintf(", up to %d layers", *layers)
		}
		return h, nil
	}
	var cpu string
	for _, d := range devices {
		switch {
		case d.kind == yzma.GGMLBackendDeviceTypeCPU:
			cpu = d.description
		case d.name == "BLAS":
			h.blas, h.name = true, ", "+d.description
			if lib.setBLASThreads != nil {
				h.name = ", OpenBLAS"
			}
		}
	}
	h.sparse = haveKernels && lib.lacksAVX2
	if h.sparse {
		h.name += sparseLabel
	}
	h.name = fmt.Sprintf("CPU (%s%s)", cpu, h.name)
	return h, nil
}

const sparseLabel = ", sparse attention"

// dropSparse is for a model without flash attention, which sparseAttention replaces.
func (h *hardware) dropSparse() {
	h.sparse, h.name = false, strings.Replace(h.name, sparseLabel, "", 1)
}

// A thread runs functions on one thread of the operating system. OpenMP keeps a
// team of spinning workers for each thread that calls it, so a goroutine that
// moved between threads would start teams that fight for the cores.
type thread chan func()

func newThread() thread {
	t := make(thread)
	go func() {
		runtime.LockOSThread()
		for f := range t {
			f()
		}
	}()
	return t
}

func (t thread) do(f func()) {
	done := make(chan struct{})
	t <- func() {
		defer close(done)
		f()
	}
	<-done
}
