package slurm

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// Options are what the jobs ask of Slurm. The zero value leaves it all to the cluster.
type Options struct {
	Partition, Account, Time, Memory, GPUs string
	CPUs                                   int
	// AtOnce limits the tasks that run at the same time.
	AtOnce int
	// More has further options of sbatch for every job, and ForMerge for the merge alone.
	More, ForMerge []string
}

var (
	longOption = regexp.MustCompile(`(?s)^--([a-z][a-z-]*)(=.*)?$`)
	// reserved options would break how the jobs are found, repeated or joined.
	reserved = []string{"array", "job-name", "wrap", "wait", "clusters", "cluster", "test-only", "no-requeue", "signal"}
)

func optionName(option string) string {
	if match := longOption.FindStringSubmatch(option); match != nil {
		return match[1]
	}
	return ""
}

// Check refuses what sbatch would misread. It leaves the values to sbatch.
func (o Options) Check() error {
	if o.CPUs < 0 || o.AtOnce < 0 {
		return usererr.Errorf("--cpus and --at-once cannot be negative")
	}
	for _, option := range slices.Concat(o.More, o.ForMerge) {
		switch name := optionName(option); {
		case name == "":
			return usererr.Errorf("%q: write an option of sbatch in its long form, as in --sbatch=--qos=long", option)
		case slices.Contains(reserved, name):
			return usererr.Errorf("sbatch's --%s cannot be passed on, since submit relies on its own setting", name)
		}
	}
	return nil
}

func isForGPUs(option string) bool {
	name := optionName(option)
	return strings.Contains(name, "gpu") || strings.HasPrefix(name, "gres")
}

// wantsGPU reports whether the tasks ask for one.
func (o Options) wantsGPU() bool {
	return slices.ContainsFunc(o.forTasks(), func(option string) bool {
		return isForGPUs(option) && strings.Contains(option, "gpu")
	})
}

func (o Options) forTasks() []string {
	var options []string
	add := func(start, value string) {
		if value != "" && value != "0" {
			options = append(options, start+value)
		}
	}
	add("--gres=gpu:", o.GPUs) // the form that every cluster takes
	add("--cpus-per-task=", strconv.Itoa(o.CPUs))
	for _, option := range [][2]string{
		{"--partition=", o.Partition}, {"--account=", o.Account}, {"--time=", o.Time}, {"--mem=", o.Memory},
	} {
		if option[1] != "" {
			options = append(options, option[0]+option[1])
		}
	}
	return append(options, o.More...)
}

// forMerge leaves out what only a model needs, and what the tasks wait for.
func (o Options) forMerge() []string {
	forTasksOnly := []string{"cpus-per-task", "exclusive", "dependency", "hold"}
	options := slices.DeleteFunc(o.forTasks(), func(option string) bool {
		return isForGPUs(option) || slices.Contains(forTasksOnly, optionName(option))
	})
	return append(options, o.ForMerge...)
}
