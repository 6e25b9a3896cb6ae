package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/fairprobe/fairprobe/internal/base/cachedir"
	"github.com/parquet-go/parquet-go"
)

// scale measures import and metrics on synthetic FairStress items and answers,
// and checks the metrics against what it planted.
func scale(ctx context.Context, args []string) (err error) {
	flags := flag.NewFlagSet("scale", flag.ExitOnError)
	answers := flags.Int("answers", 1_000_000, "how many items and answers")
	parent := flags.String("dir", "", "the `folder` to work in (default: the temporary one)")
	program := flags.String("fairprobe", "", "measure this `program` (default: the code in this tree)")
	generate := flags.Bool("generate", false, "only write the items and answers, into -dir")
	if err := parseFlags(flags, args); err != nil {
		return err
	}
	if *answers < scenarioItems {
		return fmt.Errorf("-answers must be at least %d, which is one scenario", scenarioItems)
	}
	if *generate {
		return cmp.Or(
			writeItems(filepath.Join(*parent, "items"), *answers),
			writeResponses(filepath.Join(*parent, "responses.jsonl"), *answers))
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp(*parent, "fairprobe-scale-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	data, run := filepath.Join(dir, "data"), filepath.Join(dir, "run")
	if *program == "" {
		*program, err = buildFairprobe(ctx, dir)
		if err != nil {
			return err
		}
	}

	fmt.Printf("%d answers\n%-10s%10s%10s%14s%10s\n", *answers, "step", "wall", "CPU", "peak memory", "disk")
	// Generating is a process of its own too, since a child's peak memory starts from its parent's.
	_, err = step(ctx, "generate", data, self, "scale", "-generate", "-answers", fmt.Sprint(*answers), "-dir", data)
	if err != nil {
		return err
	}
	_, err = step(ctx, "import", run, *program, "import", "fairstress", "--data", filepath.Join(data, "items"),
		"--responses", filepath.Join(data, "responses.jsonl"), "--name", "planted", "--out", run)
	if err != nil {
		return err
	}
	scores, err := step(ctx, "metrics", run, *program, "metrics", run, "--json")
	if err != nil {
		return err
	}
	return check(scores, *answers)
}

// step runs a command, prints what it cost and the size of dir, and returns its output.
func step(ctx context.Context, name, dir string, command ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	began := time.Now()
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", name, err, &stderr)
	}
	wall, state := time.Since(began), cmd.ProcessState
	disk, err := cachedir.Size(dir)
	cpu := state.UserTime() + state.SystemTime()
	fmt.Printf("%-10s%8.1f s%8.1f s%11.2f GB%7.2f GB\n",
		name, wall.Seconds(), cpu.Seconds(), peakMemory(state)/1e9, float64(disk)/1e9)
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

// fileItems gives 13 million items the release's 46 files.
const fileItems = 283_000

func writeItems(dir string, n int) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	rows := writer{made: map[[2]int]string{}}
	for first := 0; first < n; first += fileItems {
		err := create(filepath.Join(dir, fmt.Sprintf("full-%05d.parquet", first/fileItems)), func(w io.Writer) error {
			file := parquet.NewGenericWriter[row](w,
				parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(50_000))
			var batch []row
			for number, end := first, min(n, first+fileItems); number < end; number++ {
				batch = append(batch, rows.row(itemAt(number)))
				if len(batch) == 500 || number == end-1 {
					if _, err := file.Write(batch); err != nil {
						return err
					}
					batch = batch[:0]
				}
			}
			return file.Close()
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// writeResponses shuffles them, which is the worst case for an import.
func writeResponses(path string, n int) error {
	return create(path, func(w io.Writer) (err error) {
		var line []byte
		for _, number := range rand.New(rand.NewPCG(1, 2)).Perm(n) {
			line = itemAt(number).appendResponse(line[:0])
			if _, err := w.Write(line); err != nil {
				return err
			}
		}
		return nil
	})
}

func create(path string, write func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(file, 1<<20)
	return errors.Join(cmp.Or(write(buffered), buffered.Flush()), file.Close())
}
