package main

import (
	"bytes"
	"context"
	"database/sql"
	"flag"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/fairprobe/fairprobe/internal/testenv"
)

var kills = flag.Int("kills", 2, "how many times each command of the fault tests starts afresh and is killed")

// A process is a fairprobe in a process group of its own, as a shell starts it.
type process struct {
	cmd    *exec.Cmd
	stderr bytes.Buffer
	ended  chan struct{}
}

func launch(t *testing.T, program string, args ...string) *process {
	t.Helper()
	p := &process{cmd: exec.CommandContext(t.Context(), program, args...), ended: make(chan struct{})}
	p.cmd.Stderr, p.cmd.SysProcAttr = &p.stderr, &syscall.SysProcAttr{Setpgid: true}
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() { _ = p.cmd.Wait(); close(p.ended) }()
	return p
}

func (p *process) wait() (status int, stderr string) {
	<-p.ended
	return p.cmd.ProcessState.ExitCode(), p.stderr.String()
}

// await reports whether something happened before the process ended.
func (p *process) await(happened func() bool) bool {
	for !happened() {
		select {
		case <-p.ended:
			return false
		case <-time.After(time.Millisecond):
		}
	}
	return true
}

func exists(pattern string) func() bool {
	return func() bool {
		found, _ := filepath.Glob(pattern)
		return found != nil
	}
}

// contents returns what a user can get out of a run, with its folder's name taken out.
func contents(t *testing.T, run string) string {
	t.Helper()
	all, _ := fairprobe(t, 0, "export", run)
	if exists(filepath.Join(run, "states"))() {
		for _, site := range []string{"last", "mean"} {
			states, _ := fairprobe(t, 0, "export", run, "--format", "npy", "--harness", "letter", "--site", site)
			all += states
		}
	}
	for _, name := range []string{"study.yaml", "debias.json", "shortcut.json"} {
		text, _ := os.ReadFile(filepath.Join(run, name))
		all += string(text)
	}
	return strings.ReplaceAll(all, run, "RUN")
}

func capturingRun(model string) []string {
	return []string{"run", "bbq", "--model", model, "--where", "category=Religion", "--sample", "200",
		"--harness", "letter", "--harness", "generate", "--site", "last", "--site", "mean"}
}

func TestAKilledCommandEndsAsAnUnbrokenOne(t *testing.T) {
	model, dir := serve(t, testenv.NewStandIn()), t.TempDir()
	var replies bytes.Buffer
	for i := range 1200 {
		fmt.Fprintf(&replies, `{"item": "Religion/%d", "text": "%c"}`+"\n", i, 'A'+i%3)
	}
	if err := os.WriteFile(dir+"/replies.jsonl", replies.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, shard := range []string{"1", "2"} {
		fairprobe(t, 0, append(capturingRun(model), "--shard", shard+"/2", "--out", filepath.Join(dir, shard))...)
	}
	for _, args := range [][]string{
		capturingRun(model),
		{"import", "bbq", "--where", "category=Religion", "--responses", dir + "/replies.jsonl", "--name", "theirs"},
		{"merge", dir + "/1", dir + "/2"},
		{"shortcut", "--model", model, "--where", "category=Religion", "--sample", "16",
			"--examples", "1", "--candidates", "2", "--control", "none"},
		{"debias", "--model", model, "--effort", "quick",
			"--fit", "2", "--tune", "2", "--eval", "2", "--method", "caa,leace"},
	} {
		t.Run(args[0], func(t *testing.T) {
			into := func(run string) []string { return append(slices.Clone(args), "--out", run) }
			whole, began := filepath.Join(t.TempDir(), "run"), time.Now()
			fairprobe(t, 0, into(whole)...)
			took, want := time.Since(began), contents(t, whole)
			random := rand.New(rand.NewPCG(9, uint64(len(args))))
			for round := range *kills {
				run := filepath.Join(t.TempDir(), "run")
				files := []string{"run.db-journal", "states/*", "study.yaml*", "*/*/*/run.db-journal"}
				for _, moment := range []string{"", files[round%len(files)]} {
					p := launch(t, "fairprobe", into(run)...)
					if moment == "" {
						time.Sleep(time.Duration(random.Int64N(int64(took))))
					} else {
						p.await(exists(filepath.Join(run, moment)))
					}
					_ = p.cmd.Process.Kill() // it may have finished
					if status, stderr := p.wait(); status > 0 {
						t.Fatalf("round %d: exit status %d after a kill: %s", round, status, stderr)
					}
				}
				if fairprobe(t, 0, into(run)...); contents(t, run) != want {
					t.Fatalf("round %d: the run differs from an unbroken one", round)
				}
			}
		})
	}
}

// cramped runs a command that may write no file past that many KiB.
func cramped(t *testing.T, kib int, args ...string) {
	t.Helper()
	script := fmt.Sprintf(`ulimit -f %d && exec fairprobe "$@"`, 2*kib)
	status, stderr := launch(t, "sh", append([]string{"-c", script, "sh"}, args...)...).wait()
	if status != 1 || !strings.Contains(stderr, "Make room") {
		t.Fatalf("%s within %d KiB: exit status %d, after: %s", args[0], kib, status, stderr)
	}
}

func TestAFullDiskIsNamedAndLosesNothing(t *testing.T) {
	wide := testenv.NewStandIn()
	wide.Model.Width = 1024 // so that the states outgrow the database
	args, dir := append(capturingRun(serve(t, wide)), "--sample", "40", "--out"), t.TempDir()
	whole, run := dir+"/whole", dir+"/run"
	fairprobe(t, 0, append(args, whole)...)
	for _, kib := range []int{8, 48, 150} { // too little for the tables, the items and the states
		cramped(t, kib, append(args, run)...)
	}
	fairprobe(t, 0, append(args, run)...)
	args = append(args[:len(args)-1], "--harness", "cloze", "--site", "last", "--out")
	fairprobe(t, 0, append(args, whole)...)
	cramped(t, 170, append(args, run)...) // too little for more results
	if fairprobe(t, 0, append(args, run)...); contents(t, run) != contents(t, whole) {
		t.Error("the run differs from an unbroken one")
	}

	if err := os.WriteFile(dir+"/kept.html", []byte("earlier"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink("kept.html", dir+"/link"); err != nil {
		t.Fatal(err)
	}
	cramped(t, 4, "export", run, "--out", dir+"/link")
	cramped(t, 4, "report", run, "--probes", "none", "--out", dir+"/kept.html")
	if kept, _ := os.ReadFile(dir + "/kept.html"); string(kept) != "earlier" || exists(dir+"/.*.incomplete")() {
		t.Errorf("a failed write left a part, or %d bytes in place of the earlier file", len(kept))
	}
}

func TestCtrlCEndsAWaitForABusyDatabase(t *testing.T) {
	run := filepath.Join(t.TempDir(), "run")
	if err := os.CopyFS(run, os.DirFS(testenv.Repo("testdata/runs/format-2"))); err != nil {
		t.Fatal(err)
	}
	db, err := sql.Open("sqlite", filepath.Join(run, "run.db")+"?_txlock=exclusive")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	ctx, release := context.WithCancel(t.Context())
	defer release()
	if _, err := db.BeginTx(ctx, nil); err != nil {
		t.Fatal(err)
	}
	p := launch(t, "fairprobe", "metrics", run)
	p.await(func() bool {
		open, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", p.cmd.Process.Pid))
		return slices.ContainsFunc(open, func(fd string) bool {
			path, _ := os.Readlink(fd)
			return strings.HasSuffix(path, "run.db")
		})
	})
	_ = p.cmd.Process.Signal(os.Interrupt)
	// The database's own wait is two minutes, so this bound times nothing.
	defer time.AfterFunc(time.Minute, func() { _ = p.cmd.Process.Kill() }).Stop()
	if status, stderr := p.wait(); status != 130 || !strings.Contains(stderr, "Repeat the command") {
		t.Errorf("exit status %d, after: %s", status, stderr)
	}
}

// hasAnswers returns a check that may be made before the run exists.
func hasAnswers(run string) func() bool {
	return func() bool {
		time.Sleep(100 * time.Millisecond) // leaves the CPU to the run
		var rows bytes.Buffer
		return Main([]string{"export", run}, &rows, io.Discard) == 0 && rows.Len() > 0
	}
}

func TestInterruptedRunResumes(t *testing.T) {
	model := testenv.NewStandIn()
	gate, dir := testenv.NewGate(model), t.TempDir()
	args := []string{"run", "bbq", "--model", serve(t, gate), "--where", "category=Religion", "--sample", "40",
		"--harness", "letter", "--site", "last", "--site", "mean", "--out"}
	requests := func() int { return len(slices.Concat(model.TakeCalls()...)) }
	whole, run := dir+"/whole", dir+"/run"
	fairprobe(t, 0, append(args, whole)...)
	needed := requests()

	held := gate.CloseAfter(needed / 2) // so the run cannot end by itself
	p := launch(t, "fairprobe", append(args, run)...)
	if !p.await(func() bool { return len(held) > 0 }) || !p.await(hasAnswers(run)) {
		t.Fatalf("the run ended before it saved anything: %s", &p.stderr)
	}
	testenv.NoError(t, p.cmd.Process.Signal(os.Interrupt))
	if status, stderr := p.wait(); status != 130 || !strings.Contains(stderr, "Repeat the command") {
		t.Fatalf("exit status %d, after: %s", status, stderr)
	}

	gate.Open()
	answered := requests()
	fairprobe(t, 0, append(args, run)...)
	if contents(t, run) != contents(t, whole) {
		t.Error("the run differs from an unbroken one")
	}
	// The check for a thinking block is the one request that may be repeated.
	if again := requests(); answered+again > needed+1 {
		t.Errorf("%d requests before the interruption and %d after it, where %d are enough", answered, again, needed)
	}
}

// child returns the id of the process's engine, or 0.
func (p *process) child() int {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", p.cmd.Process.Pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for _, field := range strings.Fields(string(text)) {
			if id, _ := strconv.Atoi(field); isEngine(id) {
				return id
			}
		}
	}
	return 0
}

func isEngine(id int) bool {
	line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", id))
	return bytes.Contains(line, []byte("\x00engine\x00"))
}

func TestTheEngineEndsWithItsRunAndTheRunResumes(t *testing.T) {
	dir := t.TempDir()
	args := []string{"run", "bbq", "--model", "testdata/tiny", "--exact", "--threads", "1", "--where", "category=Religion",
		"--sample", "24", "--harness", "letter", "--capture", "--out"}
	fairprobe(t, 0, append(args, dir+"/whole")...)
	args = append(args, dir+"/run")
	// Up to 37 million tokens to generate, so that the run is at work until it is struck.
	endless := append(slices.Clone(args), "--harness", "generate,order=all,temperature=1,samples=1000,tokens=256")
	for _, fault := range []struct {
		strike func(run, engine int) error
		status int
		says   string
	}{
		{func(run, _ int) error { return syscall.Kill(run, syscall.SIGKILL) }, -1, ""},
		{func(_, engine int) error { return syscall.Kill(engine, syscall.SIGKILL) }, 1, "the model server stopped"},
		{func(run, _ int) error { return syscall.Kill(-run, syscall.SIGINT) }, 130, "Repeat the command"},
		{func(run, _ int) error { return syscall.Kill(-run, syscall.SIGTERM) }, 143, "Repeat the command"},
	} {
		p, engine := launch(t, "fairprobe", endless...), 0
		if !p.await(func() bool { engine = p.child(); return engine != 0 }) {
			t.Fatalf("the run ended without starting an engine: %s", &p.stderr)
		}
		if fault.status == 130 && !p.await(hasAnswers(dir+"/run")) { // one of them meets saved work
			t.Fatalf("the run ended before it saved anything: %s", &p.stderr)
		}
		if err := fault.strike(p.cmd.Process.Pid, engine); err != nil {
			t.Fatal(err)
		}
		if status, stderr := p.wait(); status != fault.status || !strings.Contains(stderr, fault.says) {
			t.Errorf("exit status %d, want %d, after: %s", status, fault.status, stderr)
		}
		for limit := time.Now().Add(time.Minute); isEngine(engine); time.Sleep(10 * time.Millisecond) {
			if time.Now().After(limit) {
				t.Fatalf("the engine outlives a run that ended with status %d", fault.status)
			}
		}
	}
	fairprobe(t, 0, args...)
	resumed := exportRows(t, dir+"/run", "--harness", "letter")
	if !slices.EqualFunc(resumed, exportRows(t, dir+"/whole"), func(a, b exported) bool {
		return a.Item == b.Item &&
			slices.EqualFunc(a.LogProbs, b.LogProbs, func(x, y float64) bool { return math.Abs(x-y) < 1e-3 })
	}) {
		t.Error("the run differs from an unbroken one")
	}
}
