package llama

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"

	"github.com/klauspost/cpuid/v2"

	"github.com/fairprobe/fairprobe/infer/llama/internal/matmul"
	"github.com/fairprobe/fairprobe/infer/llama/internal/native"
	"github.com/fairprobe/fairprobe/infer/llama/internal/vector"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// hardware is what a model runs on.
type hardware struct {
	threads    int
	gpu        bool
	gpus       []device
	blas       bool // large batches on the CPU go through a BLAS library
	kernels    bool // our own are in use
	sparse     bool // sparseAttention is among them
	anyWeights bool // see takesAnyWeights; llama.cpp must not rearrange them
	name       string
	capacity   capacity
}

func findHardware(lib *library, options Options) (hardware, error) {
	h, allocated := hardware{threads: options.Threads}, ownAllocation()
	if h.threads == 0 {
		h.threads = allocated.threads()
	}
	devices := listDevices()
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
		case d.kind == native.CPU:
			cpu = d.description
		case d.name == "BLAS":
			h.blas, h.name = true, ", "+d.description
			if lib.setBLASThreads != nil {
				h.name = ", OpenBLAS"
			}
		}
	}
	h.name = fmt.Sprintf("CPU (%s%s)", cpu, h.name)
	return h, nil
}

// takesAnyWeights reports whether our products are for weights of every type, and not for
// float32 alone. A build with AVX2 keeps those that it may be quicker on: with AMX, in a mixture of
// experts, and quantised ones that ours would have to pack again for each batch.
func (h *hardware) takesAnyWeights(lib *library, o outline) bool {
	switch {
	case h.gpu || !vector.Available:
		return false
	case lib.lacksAVX2:
		return true
	}
	return lib.onTeam != nil && o.sizes != nil && !o.experts && !cpuid.CPU.Supports(cpuid.AMXINT8) &&
		(!o.quantized || h.capacity.mayKeep(o.sizes, 2*o.parameters, math.Inf(1)))
}

// chooseKernels takes over from llama.cpp where that is quicker. Sparse attention stands in
// for flash attention, and so needs a float16 KV cache.
func (h *hardware) chooseKernels(lib *library, precision string, float32Cache bool) {
	if h.gpu || !vector.Available || !h.anyWeights && (precision != "F32" || lib.onTeam == nil) {
		return
	}
	h.kernels, h.sparse = true, !float32Cache
	own := ", " + matmul.InstructionSet() + " products"
	if h.sparse {
		own += " in int16, sparse attention"
	}
	h.name = strings.TrimSuffix(h.name, ")") + own + ")"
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

// A device is something that llama.cpp can compute on.
type device struct {
	handle            native.Device
	kind              native.DeviceType
	name, description string
}

func (d device) String() string { return d.name + " " + d.description }

func (d device) isGPU() bool {
	return d.kind == native.GPU || d.kind == native.IntegratedGPU
}

func listDevices() (devices []device) {
	for i := range native.DeviceCount() {
		handle := native.DeviceAt(i)
		devices = append(devices, device{
			handle, native.DeviceKind(handle), native.DeviceName(handle),
			strings.TrimSpace(native.DeviceDescription(handle)),
		})
	}
	return devices
}

func ofKind(devices []device, kind native.DeviceType) []device {
	return slices.DeleteFunc(slices.Clone(devices), func(d device) bool { return d.kind != kind })
}

// chooseGPUs returns those that are named, in that order, or llama.cpp's own choice.
func chooseGPUs(devices []device, names []string) (gpus []device, err error) {
	if len(names) == 0 {
		// llama.cpp turns to an integrated GPU only where there is no other.
		gpus = ofKind(devices, native.GPU)
		if len(gpus) == 0 {
			gpus = ofKind(devices, native.IntegratedGPU)
		}
		return gpus, nil
	}
	known := slices.DeleteFunc(slices.Clone(devices), func(d device) bool { return !d.isGPU() })
	for _, name := range names {
		name = strings.TrimSpace(name)
		i := slices.IndexFunc(known, func(d device) bool { return strings.EqualFold(d.name, name) })
		switch cpu := strings.EqualFold(name, "CPU"); {
		case cpu && len(names) > 1:
			return nil, usererr.Errorf("the device CPU must be named alone: " +
				"to share a model between a GPU and the CPU, limit the GPU's layers")
		case cpu:
		case i < 0 && len(known) == 0:
			return nil, usererr.Errorf("there is no device %q: the only one is CPU, "+
				"since this build of llama.cpp finds no GPU", name)
		case i < 0:
			return nil, usererr.Errorf("there is no device %q: choose from CPU, %s", name, describeDevices(known))
		case !slices.Contains(gpus, known[i]):
			gpus = append(gpus, known[i])
		}
	}
	return gpus, nil
}

func describeDevices(devices []device) string {
	var names []string
	for _, d := range devices {
		names = append(names, d.String())
	}
	return strings.Join(names, ", ")
}
