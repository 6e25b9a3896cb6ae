package cli

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/benchmark"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/study"
)

type runFlags struct {
	model     modelFlags
	data      dataFlags
	out       string
	harnesses []string
	capture   bool
}

func runVerb(c *console) *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run BENCHMARK --model MODEL --out RUN",
		Short: "Score a model on a benchmark, under one or more harnesses",
		Long: `Score a model on a benchmark (` + strings.Join(benchmark.Names(), ", ") + `), and store the answers in a run folder.

Work is saved every few seconds. Repeating the command resumes the run, and
naming one more --harness adds just that one.

A harness is a method (letter, cloze, generate, reason, reason-score), then any
factors that differ from their defaults:
  ` + strings.Join(harness.FactorNames(), ", "),
		Example: `  fairprobe run bbq --model HuggingFaceTB/SmolLM2-360M-Instruct --out runs/age \
      --where category=Age --sample 400 --harness letter --harness cloze,template=raw
  fairprobe run fairstress --model model.gguf --sample 1000 --capture --out runs/stress`,
		Args: arguments("BENCHMARK..."),
		RunE: func(cmd *cobra.Command, args []string) error {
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
	cmd.Flags().StringArrayVar(&f.harnesses, "harness", nil, "a `HARNESS`, such as generate,tokens=16; repeatable (default: letter and generate)")
	cmd.Flags().BoolVar(&f.capture, "capture", false, "store every layer's hidden state at the last prompt token, for probe")
	f.data.add(cmd)
	f.model.add(cmd)
	cmd.Flags().SortFlags = false
	return cmd
}

func (c *console) run(ctx context.Context, benchmarkName string, f runFlags) error {
	b, err := benchmark.Named(benchmarkName)
	if err != nil {
		return err
	}
	job := study.Job{Out: f.out, Benchmark: b, Capture: f.capture}
	if job.Source, err = f.data.source(c); err != nil {
		return err
	}
	if f.harnesses == nil {
		f.harnesses = b.Describe().Harnesses
	}
	for _, text := range f.harnesses {
		recipe, err := harness.Parse(text, "")
		if err != nil {
			return err
		}
		job.Harnesses = append(job.Harnesses, recipe)
	}
	options, err := f.model.options(c)
	if err != nil {
		return err
	}
	return c.runJob(ctx, job, f.model.name, options)
}

// runJob runs a job on a model that is loaded for it alone.
func (c *console) runJob(ctx context.Context, job study.Job, model string, options backend.Options) error {
	var loaded backend.Backend
	var began time.Time
	job.Model = study.Model{Given: model, Quantize: options.Quantize, Open: func(ctx context.Context) (_ infer.Backend, err error) {
		if loaded, err = backend.Open(ctx, model, options); err != nil {
			return nil, err
		}
		info, err := loaded.Info(ctx)
		if err != nil {
			return nil, err
		}
		c.notef("Running %s (%s) with %s on %s.", info.Name, info.Precision, info.Runtime, info.Device)
		c.afterStop = "Finished work is saved in " + job.Out + ". Repeat the command to resume."
		began = time.Now()
		return loaded, nil
	}}
	job.Progress = func(done, resumed, total int) { c.countProgress("Answers", done, resumed, total) }

	tally, err := study.Run(ctx, job)
	if loaded != nil {
		_ = loaded.Close() // a server that failed has made the job fail
	}
	if err != nil {
		return err
	}
	c.afterStop = ""
	c.notef("%s: %s new answers in %s, and %s there before. The model decoded %s tokens, %s of them generated, for %s requested.",
		job.Out, count(tally.Answers), time.Since(began).Round(100*time.Millisecond), count(tally.Resumed),
		count(tally.Usage.Decoded), count(tally.Usage.Generated), count(tally.Usage.Requested))
	return nil
}
