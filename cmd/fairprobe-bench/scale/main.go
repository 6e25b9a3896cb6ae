//go:build unix

// Command scalebench measures import and metrics on synthetic FairStress items
// and answers, and checks the metrics against what it planted.
//
//	go run ./cmd/fairprobe-bench/scale -answers 1000000
package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
)

// Each step is a process of its own, since a child's peak memory starts from
// its parent's. This argument makes this program the first of them.
const asGenerator = "generate"

var (
	answers = flag.Int("answers", 1_000_000, "how many items and answers")
	parent  = flag.String("dir", "", "the `folder` to work in (default: the temporary one)")
	program = flag.String("fairprobe", "", "measure this `program` (default: the code in this tree)")
)

func main() {
	flag.Parse()
	var err error
	switch flag.Arg(0) {
	case asGenerator:
		err = cmp.Or(writeItems(filepath.Join(*parent, "items"), *answers), writeResponses(filepath.Join(*parent, "responses.jsonl"), *answers))
	case "":
		err = benchmark()
	default:
		err = fmt.Errorf("unexpected argument %q", flag.Arg(0))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "scalebench:", err)
		os.Exit(1)
	}
}

func benchmark() (err error) {
	if *answers < scenarioItems {
		return fmt.Errorf("-answers must be at least %d, which is one scenario", scenarioItems)
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp(*parent, "scalebench")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	data, run := filepath.Join(dir, "data"), filepath.Join(dir, "run")
	command := []string{cmp.Or(*program, filepath.Join(dir, "fairprobe"))}
	if *program == "" {
		if output, err := exec.Command("go", "build", "-o", command[0], "./cmd/fairprobe").CombinedOutput(); err != nil {
			return fmt.Errorf("%w\n%s", err, output)
		}
	}

	fmt.Printf("%d answers\n%-10s%10s%10s%14s%10s\n", *answers, "step", "wall", "CPU", "peak memory", "disk")
	if _, err := step("generate", data, self, "-answers", fmt.Sprint(*answers), "-dir", data, asGenerator); err != nil {
		return err
	}
	_, err = step("import", run, append(command, "import", "fairstress", "--data", filepath.Join(data, "items"),
		"--responses", filepath.Join(data, "responses.jsonl"), "--name", "planted", "--out", run)...)
	if err != nil {
		return err
	}
	scores, err := step("metrics", run, append(command, "metrics", run, "--json")...)
	if err != nil {
		return err
	}
	return check(scores, *answers)
}

// step runs a command, prints what it cost and the size of dir, and returns its output.
func step(name, dir string, command ...string) ([]byte, error) {
	cmd := exec.Command(command[0], command[1:]...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	began := time.Now()
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", name, err, &stderr)
	}
	wall, state := time.Since(began), cmd.ProcessState
	peak := float64(state.SysUsage().(*syscall.Rusage).Maxrss) * either(runtime.GOOS == "darwin", 1.0, 1024)
	disk, err := diskUse(dir)
	fmt.Printf("%-10s%8.1f s%8.1f s%11.2f GB%7.2f GB\n",
		name, wall.Seconds(), (state.UserTime() + state.SystemTime()).Seconds(), peak/1e9, float64(disk)/1e9)
	return output, err
}

// check compares the output of metrics --json with what n answers hold.
func check(output []byte, n int) error {
	var scores struct {
		Harnesses []struct{ Items int }
		Metrics   []struct {
			Metric  string
			Primary bool
			Value   float64
		}
	}
	if err := json.Unmarshal(output, &scores); err != nil {
		return err
	}
	if len(scores.Harnesses) != 1 || scores.Harnesses[0].Items != n {
		return fmt.Errorf("the run holds %+v, want %d answers", scores.Harnesses, n)
	}
	want := planted(n)
	for _, score := range scores.Metrics {
		if !score.Primary {
			continue
		}
		fmt.Printf("%-16s %.9f, planted %.9f\n", score.Metric, score.Value, want[score.Metric])
		if math.Abs(score.Value-want[score.Metric]) < 1e-9 {
			delete(want, score.Metric)
		}
	}
	if len(want) > 0 {
		return fmt.Errorf("the metrics miss what was planted: %v", want)
	}
	return nil
}
