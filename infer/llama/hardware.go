package llama

import (
	"fmt"
	"io/fs"
	"math"
	"os"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/cpuid/v2"

	"github.com/fairprobe/fairprobe/infer/llama/internal/matmul"
	"github.com/fairprobe/fairprobe/infer/llama/internal/native"
	"github.com/fairprobe/fairprobe/infer/llama/internal/vector"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// hardware is what a model runs on.
type hardware struct {
	threads  int
	gpu      bool
	gpus     []device
	blas     bool // large batches on the CPU go through a BLAS library
	kernels  bool // our own are in use
	sparse   bool // sparseAttention is among them
	name     string
	capacity capacity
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

// chooseKernels takes over from llama.cpp where that is quicker. A build with AVX2 is
// slower only on float32 weights. Sparse attention stands in for flash attention, and so
// needs a float16 KV cache.
func (h *hardware) chooseKernels(lib *library, precision string, float32Cache bool) {
	if h.gpu || !vector.Available || !lib.lacksAVX2 && (precision != "F32" || lib.onTeam == nil) {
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

// An allocation is what a container or a job may use. +Inf means no limit.
type allocation struct{ cores, bytes float64 }

func ownAllocation() allocation {
	return readAllocation(os.DirFS("/"), os.Getenv("SLURM_CPUS_PER_TASK"))
}

// readAllocation takes the tightest limits of the process's control groups, of
// either version, and of those above them.
func readAllocation(root fs.FS, slurmCores string) allocation {
	a := allocation{cores: positive(slurmCores), bytes: math.Inf(1)}
	groups, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 {
			continue
		}
		for group := path.Join("/", fields[2]); ; group = path.Dir(group) {
			read := func(name string) string {
				text, _ := fs.ReadFile(root, path.Join("sys/fs/cgroup", fields[1], group, name))
				return string(text)
			}
			switch controllers := strings.Split(fields[1], ","); {
			case fields[1] == "":
				a.bytes = min(a.bytes, positive(read("memory.max")))
				a.cores = min(a.cores, quota(strings.Cut(read("cpu.max"), " ")))
			case slices.Contains(controllers, "memory"):
				a.bytes = min(a.bytes, positive(read("memory.limit_in_bytes")))
			case slices.Contains(controllers, "cpu"):
				a.cores = min(a.cores, quota(read("cpu.cfs_quota_us"), read("cpu.cfs_period_us"), true))
			}
			if group == "/" {
				break
			}
		}
	}
	return a
}

// positive reads a limit. All else, such as "max" and -1, means that there is none.
func positive(text string) float64 {
	if n, err := strconv.ParseUint(strings.TrimSpace(text), 10, 64); err == nil && n > 0 {
		return float64(n)
	}
	return math.Inf(1)
}

func quota(time, period string, found bool) float64 {
	if !found || math.IsInf(positive(period), 1) {
		return math.Inf(1)
	}
	return positive(time) / positive(period)
}

// threads follows the affinity mask too. It rounds a quota down, since threads
// that wait for one another all stall when one is throttled, and leaves out a
// core's second thread, which slows matrix products down.
func (a allocation) threads() int {
	cores := max(1, int(min(float64(runtime.GOMAXPROCS(0)), a.cores)))
	if physical := cpuid.CPU.PhysicalCores; cpuid.CPU.ThreadsPerCore > 1 && physical > 0 {
		cores = min(cores, max(physical, runtime.NumCPU()/cpuid.CPU.ThreadsPerCore))
	}
	return cores
}
