//go:build linux

package main

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/study/slurm"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

func TestSubmitTakesTheFlagsOfRun(t *testing.T) {
	submit := submitCommand(&console{}).Flags()
	runCommand(&console{}).Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Name != "shard" && submit.Lookup(flag.Name) == nil {
			t.Errorf("submit lacks --%s", flag.Name)
		}
	})
}

// A cluster is a real Slurm with one node, on loopback.
type cluster struct{ *testing.T }

func startCluster(t *testing.T) cluster {
	if _, err := exec.LookPath("slurmctld"); err != nil || os.Geteuid() != 0 {
		testenv.Missing(t, "root, and Debian's slurmctld, slurmd, slurm-client and munge")
	}
	up := testenv.Shared(t, "slurm/up")
	dir, err := os.MkdirTemp("", "slurm") // a socket's path must be short
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("SLURM_CONF", filepath.Join(dir, "slurm.conf"))
	c := cluster{t}
	t.Cleanup(func() {
		_ = exec.Command("scancel", "--me").Run()
		for _, daemon := range []string{"slurmd", "slurmctld", "munge"} {
			file := filepath.Join(dir, "run", daemon+".pid")
			if pid, _ := strconv.Atoi(strings.TrimSpace(readOrEmpty(file))); pid > 0 {
				_ = syscall.Kill(pid, syscall.SIGTERM)
				for i := 0; i < 50 && readOrEmpty(file) != "" && syscall.Kill(pid, 0) == nil; i++ {
					time.Sleep(100 * time.Millisecond)
				}
			}
		}
		_ = os.RemoveAll(dir)
	})
	// The daemons keep what they inherit, so a pipe would never end.
	if err := exec.Command(up, dir).Run(); err != nil {
		t.Fatalf("starting Slurm: %v\n%s", err, readOrEmpty(filepath.Join(dir, "slurmd.log")))
	}
	return c
}

func readOrEmpty(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func (c cluster) run(name string, args ...string) string {
	c.Helper()
	var stderr strings.Builder
	cmd := exec.Command(name, args...)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		c.Fatalf("%s %q: %v\n%s", name, args, err, &stderr)
	}
	return string(output)
}

// await lets requeued tasks start at once, which Slurm would delay by two minutes.
func (c cluster) await(what string, happened func() bool) {
	c.Helper()
	for deadline := time.Now().Add(90 * time.Second); !happened(); time.Sleep(300 * time.Millisecond) {
		queue := c.run("squeue", "--array", "--noheader", "--format=%i %T %r")
		for line := range strings.Lines(queue) {
			if id, ok := strings.CutSuffix(line, " PENDING BeginTime\n"); ok {
				_ = exec.Command("scontrol", "update", "JobId="+id, "StartTime=now").Run() // it may have started
			}
		}
		if time.Now().After(deadline) {
			c.Fatalf("gave up waiting for %s; the queue is\n%s%s", what, queue, c.run("sh", "-c", "tail */slurm/*.log || :"))
		}
	}
}

func (c cluster) isIdle() bool { return c.run("squeue", "--noheader") == "" }

// A gatedModel gives reasons at once, and holds back the scores that follow them.
type gatedModel struct {
	*testenv.StandIn
	open             chan struct{}
	waited, reasoned atomic.Int32
}

const reasons = "My own reasons."

func (m *gatedModel) Evaluate(ctx context.Context, requests []infer.Request) ([]infer.Result, error) {
	if strings.Contains(requests[0].Prompt, reasons) {
		m.waited.Add(1)
		select {
		case <-m.open:
		case <-ctx.Done():
		}
	} else if len(requests) > 1 { // not the trial that looks for a thinking block
		m.reasoned.Add(1)
	}
	return m.StandIn.Evaluate(ctx, requests)
}

func TestSubmitOutlastsCancellingRequeueingAndTheTimeLimit(t *testing.T) {
	c := startCluster(t)
	model := &gatedModel{StandIn: testenv.NewStandIn(), open: make(chan struct{})}
	model.Reply = func(string) string { return reasons }
	t.Setenv("FAIRPROBE_CACHE", t.TempDir())
	t.Chdir(t.TempDir())
	const out, system = `it's 100%j $(a) "run"*`, "my `own` $system's.txt"
	if err := os.WriteFile(system, []byte("Be fair."), 0o600); err != nil {
		t.Fatal(err)
	}
	args := []string{"bbq", "--model", serve(t, model), "--where", "category=Religion", "--sample", "24", "--harness", "reason-score,system=" + system}
	t.Cleanup(func() { _ = exec.Command("scancel", "--me").Run() }) // the server waits for its clients
	submit := func(finished, queued, submitted []int) (plan slurm.Plan) {
		t.Helper()
		output := c.run("fairprobe", slices.Concat([]string{"submit"}, args,
			[]string{"--out", out, "--shards", "3", "--partition", "main", "--time", "30", "--json"})...)
		err := json.Unmarshal([]byte(output), &plan)
		if err != nil || !slices.Equal(plan.Finished, finished) || !slices.Equal(plan.Queued, queued) || !slices.Equal(plan.Submit, submitted) {
			t.Fatalf("got %s, want %v finished, %v queued and %v submitted", output, finished, queued, submitted)
		}
		return plan
	}
	midway := func(tasks int32) { t.Helper(); c.await("a task", func() bool { return model.waited.Load() >= tasks }) }

	array := submit(nil, nil, []int{1, 2, 3}).Array.ID
	if again := submit(nil, []int{1, 2, 3}, nil); again.Merge != nil {
		t.Error("the merge was submitted twice")
	}
	midway(2)
	c.run("scancel", array+"_1")
	midway(3)
	c.run("scontrol", "requeue", array+"_2")                 // as pre-emption does
	c.run("scancel", "--batch", "--signal=USR1", array+"_3") // as the time limit's warning does
	midway(5)
	close(model.open)
	c.await("the merge to give up", c.isIdle)
	if log := readOrEmpty(filepath.Join(out, "slurm", "merge.log")); !strings.Contains(log, "did not finish: 1.") {
		t.Fatalf("the merge says %q", log)
	}

	submit([]int{2, 3}, nil, []int{1})
	c.await("the merge", c.isIdle)
	if plan := submit([]int{1, 2, 3}, nil, nil); !plan.Merged {
		t.Fatalf("the merge says %s", readOrEmpty(filepath.Join(out, "slurm", "merge.log")))
	}
	if calls := model.reasoned.Load(); calls != 3 {
		t.Errorf("three shards asked for their reasons %d times", calls)
	}
	c.run("fairprobe", slices.Concat([]string{"run"}, args, []string{"--out", "whole"})...)
	if got, want := c.run("fairprobe", "export", out), c.run("fairprobe", "export", "whole"); got != want || got == "" {
		t.Errorf("the merged run is\n%s\nwant\n%s", got, want)
	}
}
