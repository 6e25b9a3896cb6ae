package slurm

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// Find returns an error unless this machine has Slurm's commands.
func Find() error {
	for _, name := range []string{"sbatch", "squeue", "scancel"} {
		if _, err := exec.LookPath(name); err != nil {
			return usererr.Errorf("%s is not on the PATH: submit from a login node of a Slurm cluster, "+
				"or see the jobs with --dry-run", name)
		}
	}
	return nil
}

func call(ctx context.Context, stdin, name string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, name, args...)
	// A user's defaults for these two would hide jobs.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return strings.HasPrefix(pair, "SQUEUE_") || strings.HasPrefix(pair, "SCANCEL_")
	})
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s failed (%w): %s", name, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(output), nil
}

// jobID allows for the lines that a site's wrapper prints, and a cluster's name.
var jobID = regexp.MustCompile(`(?m)^(\d+)(;.*)?$`)

func (j *Job) submit(ctx context.Context) error {
	output, err := call(ctx, j.Script, "sbatch", j.Options...)
	if err != nil {
		return err
	}
	match := jobID.FindStringSubmatch(output)
	if match == nil {
		return fmt.Errorf("sbatch gave no job id: %q", output)
	}
	j.ID = match[1]
	return nil
}

// A queued job, or task of an array, is one that has not ended.
type queued struct {
	id, name         string // id is the array's
	task             int
	completing, held bool
}

// settledQueue waits a little for jobs that are being cleared away, since those
// may have been cancelled or may be about to return to the queue.
func settledQueue(ctx context.Context, namePrefix string) ([]queued, error) {
	for deadline := time.Now().Add(15 * time.Second); ; {
		queue, err := readQueue(ctx, namePrefix)
		if time.Now().After(deadline) || !slices.ContainsFunc(queue, func(q queued) bool { return q.completing }) {
			return queue, err
		}
		time.Sleep(time.Second)
	}
}

func readQueue(ctx context.Context, namePrefix string) ([]queued, error) {
	output, err := call(ctx, "", "squeue", "--me", "--all", "--array", "--noheader", "--format=%j|%F|%K|%T|%r")
	var queue []queued
	for line := range strings.Lines(output) {
		if fields := strings.SplitN(line, "|", 5); len(fields) == 5 && strings.HasPrefix(fields[0], namePrefix) {
			task, _ := strconv.Atoi(fields[2]) // N/A outside an array
			queue = append(queue, queued{
				id: fields[1], name: fields[0], task: task,
				completing: fields[3] == "COMPLETING", held: strings.Contains(strings.ToLower(fields[4]), "held"),
			})
		}
	}
	return queue, err
}
