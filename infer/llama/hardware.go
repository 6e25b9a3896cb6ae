package llama

import (
	"fmt"
	"runtime"
	"strings"

	yzma "github.com/hybridgroup/yzma/pkg/llama"
	"github.com/klauspost/cpuid/v2"
)

// hardware is what a model runs on.
type hardware struct {
	threads int
	gpu     bool
	blas    bool // large batches on the processor go through a BLAS library
	sparse  bool // sparseAttention is in use
	name    string
}

func findHardware(lib *library, options Options) hardware {
	h := hardware{threads: options.Threads}
	if h.threads == 0 {
		h.threads = usableCores()
	}
	var processor string
	var discrete, integrated []string
	for i := range yzma.GGMLBackendDeviceCount() {
		device := yzma.GGMLBackendDeviceGet(i)
		name, description := yzma.GGMLBackendDeviceName(device), strings.TrimSpace(lib.deviceDescription(device))
		switch kind := lib.deviceType(device); {
		case kind == yzma.GGMLBackendDeviceTypeGPU:
			discrete = append(discrete, name+" "+description)
		case kind == yzma.GGMLBackendDeviceTypeIGPU:
			integrated = append(integrated, name+" "+description)
		case kind == yzma.GGMLBackendDeviceTypeCPU:
			processor = description
		case name == "BLAS":
			h.blas, h.name = true, ", "+description
			if lib.setBLASThreads != nil {
				h.name = ", OpenBLAS"
			}
		}
	}
	if h.sparse = haveKernels && lib.lacksAVX2 && !options.Exact; h.sparse {
		h.name += ", sparse attention"
	}
	h.name = fmt.Sprintf("CPU (%s%s)", processor, h.name)

	// llama.cpp turns to an integrated GPU only where there is no other.
	gpus := discrete
	if len(gpus) == 0 {
		gpus = integrated
	}
	if layers := options.GPULayers; len(gpus) > 0 && (layers == nil || *layers > 0) {
		h.gpu, h.sparse, h.name = true, false, fmt.Sprintf("GPU (%s)", strings.Join(gpus, ", "))
		if layers != nil {
			h.name += fmt.Sprintf(", up to %d layers", *layers)
		}
	}
	return h
}

// usableCores follows the affinity mask and the container's quota. It leaves
// out a core's second thread, which slows matrix products down.
func usableCores() int {
	cores := runtime.GOMAXPROCS(0)
	if physical := cpuid.CPU.PhysicalCores; cpuid.CPU.ThreadsPerCore > 1 && physical > 0 {
		cores = min(cores, max(physical, runtime.NumCPU()/cpuid.CPU.ThreadsPerCore))
	}
	return cores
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
