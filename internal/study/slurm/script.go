package slurm

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/textutil"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/harness"
)

const (
	// warningSeconds before its time limit, a task saves its work and requeues itself.
	warningSeconds = 60
	// mostRestarts ends a task whose time limit is too short for any progress.
	mostRestarts = 100
)

const taskScript = `i=$SLURM_ARRAY_TASK_ID
export SLURM_CPUS_PER_TASK="${SLURM_CPUS_ON_NODE:-1}" # the threads follow it
late=
trap 'late=1; kill $pid' USR1 # the time limit is near
trap : TERM                   # the run has it too, and needs a moment to save
%s &
pid=$!
while wait $pid; status=$?; kill -0 $pid 2>/dev/null; do :; done
if [ $status = 0 ]; then
	: >%s
	exit
fi
if [ -n "$late" ] && [ "${SLURM_RESTART_COUNT:-0}" -lt %d ]; then
	scontrol requeue "${SLURM_ARRAY_JOB_ID}_$i"
fi
exit $status
`

const mergeScript = `i=0 unfinished=
while [ $((i += 1)) -le %d ]; do
	[ -e %s ] || unfinished="$unfinished $i"
done
if [ -n "$unfinished" ]; then
	printf '%%s\n' "Nothing is merged, since these shards did not finish:$unfinished." %s >&2
	exit 1
fi
%s && : >%s
`

// log returns the path of a job's log: name is "merge", or "shard-" and a number.
func (w work) log(name string) string { return filepath.Join(w.dir, name+".log") }

func (w work) job(name, logName, body string, asked []string, own ...string) *Job {
	script := "#!/bin/sh\ncd " + textutil.Quote(w.workDir) + " || exit\n" +
		"export " + textutil.Quote(w.env...) + "\n" + body
	output := filepath.Join(strings.ReplaceAll(w.dir, "%", "%%"), logName+".log") // sbatch reads it as a pattern
	defaults := []string{"--nodes=1", "--ntasks=1", "--output=" + output, "--open-mode=append"}
	required := []string{"--parsable", "--requeue", "--job-name=" + name}
	return &Job{Script: script, Options: slices.Concat(defaults, asked, required, own)}
}

func (w work) arrayJob(shards []int) *Job {
	array := "--array=" + ranges(shards)
	if w.Options.AtOnce > 0 {
		array += "%" + strconv.Itoa(w.Options.AtOnce)
	}
	body := fmt.Sprintf(taskScript, withShard(`"$i"`, w.task...), withShard(`"$i"`, w.marker(anyShard)), mostRestarts)
	signal := "--signal=B:USR1@" + strconv.Itoa(warningSeconds)
	return w.job(w.arrayName(), "shard-%a", body, w.Options.forTasks(), array, signal)
}

// mergeJob starts when the arrays have ended in any way. Waiting for their
// success would leave it pending for ever after a failure.
func (w work) mergeJob(arrays []string) *Job {
	dependency := "--dependency=singleton"
	if len(arrays) > 0 {
		dependency += ",afterany:" + strings.Join(arrays, ":")
	}
	advice := textutil.Quote("Their work is saved, and "+w.log("shard-N")+" says why each stopped. To resume them:",
		"  cd "+textutil.Quote(w.workDir)+" && "+w.Repeat)
	body := fmt.Sprintf(mergeScript, w.Shards, withShard(`"$i"`, w.marker(anyShard)), advice,
		withShard("*", w.merge...), textutil.Quote(w.marker("0")))
	return w.job(w.mergeName(), "merge", body, w.Options.forMerge(), dependency)
}

func withShard(shellText string, words ...string) string {
	return strings.ReplaceAll(textutil.Quote(words...), anyShard, "'"+shellText+"'")
}

// ranges writes ascending numbers as Slurm does, which is also how layers are written: 1-3,7.
func ranges(numbers []int) string { return harness.Layers(numbers).String() }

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
