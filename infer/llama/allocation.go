package llama

import (
	"io/fs"
	"math"
	"os"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/cpuid/v2"
)

// An allocation is what a container or a job may use. +Inf means no limit.
type allocation struct {
	cores, bytes float64
	// spare is the bytes that no process uses now, not even for a mapped file of weights.
	spare float64
}

func ownAllocation() allocation {
	return readAllocation(os.DirFS("/"), os.Getenv("SLURM_CPUS_PER_TASK"))
}

// readAllocation takes the tightest limits of the process's control groups, of
// either version, and of those above them.
func readAllocation(root fs.FS, slurmCores string) allocation {
	a := allocation{cores: positive(slurmCores), bytes: math.Inf(1)}
	machine, _ := fs.ReadFile(root, "proc/meminfo")
	a.spare = 1024 * (sumOf(string(machine), "MemAvailable:") - sumOf(string(machine), "Mapped:"))
	limit := func(bytes, used float64) { a.bytes, a.spare = min(a.bytes, bytes), min(a.spare, bytes-used) }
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
				limit(positive(read("memory.max")), sumOf(read("memory.stat"), "anon", "shmem", "file_mapped"))
				a.cores = min(a.cores, quota(strings.Cut(read("cpu.max"), " ")))
			case slices.Contains(controllers, "memory"):
				limit(positive(read("memory.limit_in_bytes")),
					sumOf(read("memory.stat"), "total_rss", "total_shmem", "total_mapped_file"))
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

// sumOf adds the numbers that follow those keys, each at the start of a line.
func sumOf(text string, keys ...string) (sum float64) {
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) > 1 && slices.Contains(keys, fields[0]) {
			n, _ := strconv.ParseFloat(fields[1], 64)
			sum += n
		}
	}
	return sum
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
