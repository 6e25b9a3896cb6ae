package slurm

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/textutil"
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

// ranges writes ascending numbers as Slurm does: 1-3,7.
func ranges(numbers []int) string {
	var parts []string
	for i := 0; i < len(numbers); i++ {
		first := numbers[i]
		for i+1 < len(numbers) && numbers[i+1] == numbers[i]+1 {
			i++
		}
		part := strconv.Itoa(first)
		if numbers[i] > first {
			part += "-" + strconv.Itoa(numbers[i])
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ",")
}
