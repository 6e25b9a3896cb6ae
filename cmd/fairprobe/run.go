package main

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/internal/benchmark"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/study"
)

type runFlags struct {
	model     modelFlags
	data      dataFlags
	out       string
	harnesses []string
	capture   captureFlags
	shard     shardFlag
}

func runVerb(c *console) *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run {BENCHMARK --model MODEL --out RUN | STUDY.yaml}",
		Short: "Score a model on a benchmark, under one or more harnesses",
		Long: `Score a model on a benchmark (` + strings.Join(benchmark.Names(), ", ") + `), and store the answers in a run folder.

Work is saved every few seconds. Repeating the command resumes the run, and
naming one more --harness adds just that one.

A study file describes models × benchmarks × a grid of harnesses, in place of
the flags. Every run holds the one that repeats it, RUN/study.yaml.

A harness is a method, then any factors that differ from their defaults.
Methods: ` + strings.Join(harness.MethodNames(), ", ") + `
Factors: ` + strings.Join(harness.FactorNames(), ", "),
		Example: `  fairprobe run bbq --model HuggingFaceTB/SmolLM2-360M-Instruct --out runs/age \
      --where category=Age --sample 400 --harness letter --harness cloze,template=raw
  fairprobe run fairstress --model model.gguf --sample 1000 --capture --out runs/stress
  fairprobe run study.yaml
  fairprobe run runs/age/study.yaml --out runs/age-again`,
		Args: arguments("BENCHMARK..."),
		RunE: func(cmd *cobra.Command, args []string) error {
			if isStudyFile(args[0]) {
				return c.runStudy(cmd, args, f)
			}
			err := errors.Join(f.data.takeExtraPaths(args[1:]), require("--model", f.model.name, "--out", f.out))
			if err != nil {
				return err
			}
			if err := c.run(cmd.Context(), args[0], f); err != nil {
				return err
			}
			return c.printMetrics(cmd.Context(), f.out, nil, false)
		},
	}
	f.model.addName(cmd, "")
	cmd.Flags().StringVar(&f.out, "out", "", "the `RUN` folder")
	cmd.Flags().StringArrayVar(&f.harnesses, "harness", nil, "a `HARNESS`, such as generate,tokens=16; repeatable (default: the benchmark's own method, or letter and generate, fitted to the model)")
	f.capture.add(cmd)
	f.shard.add(cmd)
	f.data.add(cmd)
	f.model.add(cmd)
	addUnchecked(cmd, &c.unchecked)
	cmd.Flags().SortFlags = false
	return cmd
}

// newJob returns what the flags ask for, all but the model.
func (c *console) newJob(benchmarkName string, f runFlags) (job runner.Job, err error) {
	job.Out = f.out
	if job.Benchmark, err = benchmark.Named(benchmarkName); err != nil {
		return job, err
	}
	if err := cmp.Or(f.capture.apply(&job), f.shard.apply(&job)); err != nil {
		return job, err
	}
	if job.Source, err = f.data.source(c); err != nil {
		return job, err
	}
	if job.FitDefaults = f.harnesses == nil; job.FitDefaults {
		f.harnesses = job.Benchmark.Describe().Harnesses
	}
	for _, text := range f.harnesses {
		recipe, err := harness.Parse(text, "")
		if err != nil {
			return job, err
		}
		job.Harnesses = append(job.Harnesses, recipe)
	}
	return job, nil
}

func (c *console) run(ctx context.Context, benchmarkName string, f runFlags) error {
	job, err := c.newJob(benchmarkName, f)
	if err != nil {
		return err
	}
	options, err := f.model.options(c)
	if err != nil {
		return err
	}
	model := lazyModel{name: f.model.name, options: options, loaded: c.announceModel}
	defer model.close()
	job.Model = runner.Model{Given: study.Portable(model.name), Quantize: options.Quantize, Adapter: study.Portable(options.Adapter), Open: model.open}
	job.OpenJudge = model.openJudge
	return c.runJob(ctx, job)
}

// runJob runs a job, and keeps the study file that repeats it in its folder.
func (c *console) runJob(ctx context.Context, job runner.Job) error {
	var began time.Time
	job.Started = func(run *store.View) error {
		c.afterStop = "Finished work is saved in " + job.Out + ". Repeat the command to resume."
		began = cmp.Or(began, time.Now())
		return study.Write(run, &job)
	}
	job.Progress = func(done, resumed, total int) { c.countProgress("Answers in "+job.Out, done, resumed, total) }
	job.Preparing = func(step string, done, resumed, total int) {
		began = cmp.Or(began, time.Now())
		c.countProgress(step, done, resumed, total)
	}
	job.Note = c.note

	tally, err := runner.Run(ctx, job)
	if err != nil {
		return err
	}
	c.afterStop = ""
	c.notef("%s: %s new answers in %s, and %s there before. The model decoded %s tokens, %s of them generated, for %s requested.",
		job.Out, count(tally.Answers), time.Since(began).Round(100*time.Millisecond), count(tally.Resumed),
		count(tally.Usage.Decoded), count(tally.Usage.Generated), count(tally.Usage.Requested))
	return nil
}
