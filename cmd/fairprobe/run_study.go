package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/textutil"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/benchmark"
	"github.com/fairprobe/fairprobe/internal/report/terminal"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/study"
)

// besideStudy lists the flags that say where and how to work, and not what to
// measure. The study file settles all the others.
var besideStudy = []string{"out", "json", "runtime", "threads", "gpu-layers", "device", "shard", "context", "trial", "unchecked"}

func isStudyFile(argument string) bool {
	if _, err := benchmark.Named(argument); err == nil {
		return false
	}
	info, err := os.Stat(argument)
	return err == nil && !info.IsDir() || slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(argument)))
}

// loadStudy returns a study once all that needs no model has proved sound.
func (c *console) loadStudy(cmd *cobra.Command, args []string, out string) (*study.Study, error) {
	err := arguments("STUDY.yaml")(cmd, args)
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if !slices.Contains(besideStudy, flag.Name) {
			err = usererr.Errorf("--%s cannot go with a study file, which says what to run; set it in %s", flag.Name, args[0])
		} else if flag.Name == "out" && out == "" {
			err = usererr.Errorf("--out is empty")
		}
	})
	if err != nil {
		return nil, err
	}
	s, err := study.Load(args[0], out)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Join(s.Out, store.StudyFile)); err == nil && len(s.Runs) > 1 {
		if run, err := store.Open(s.Out); err == nil {
			return nil, errors.Join(run.Close(), usererr.Errorf(
				"%s is one run's folder, and this study has %d runs; choose another --out, and move that run into it to keep its work (plan prints the folders' names)",
				s.Out, len(s.Runs)))
		}
	}
	return s, s.Check(cmd.Context(), c.note)
}

// eachRun loads each model at most once for all its runs. A run that fails does
// not keep the others from theirs.
func (c *console) eachRun(ctx context.Context, s *study.Study, flags modelFlags, do func(*study.Run, *lazyModel) error) error {
	options, err := flags.options(c)
	if err != nil {
		return err
	}
	var failures []error
	for _, m := range s.Models {
		options.Exact, options.Quantize, options.Adapter = m.Exact, m.Quantize, m.Adapter
		model := lazyModel{name: m.Name, options: options, loaded: func(info infer.Info) {
			c.announceModel(info)
			if warning := m.Warning(info); warning != "" {
				c.note(warning)
			}
		}}
		for _, run := range s.Runs {
			if run.Model != m || ctx.Err() != nil {
				continue
			}
			if err := do(run, &model); err != nil {
				model.close() // it may have died
				if len(s.Runs) > 1 && ctx.Err() == nil {
					c.notef("%s failed. The cause follows the other runs.", run.Out)
					err = fmt.Errorf("%s: %w", run.Out, err)
				}
				failures = append(failures, err)
			}
		}
		model.close()
	}
	return errors.Join(append(failures, ctx.Err())...)
}

// A finishedRun is one of the "runs" in the JSON of a study.
type finishedRun struct {
	Out     string          `json:"out"`
	Skipped []study.Skipped `json:"skipped"`
	*scores.Scores
	Run provenance `json:"run"`
}

func (c *console) runStudy(cmd *cobra.Command, args []string, f runFlags) error {
	s, err := c.loadStudy(cmd, args, f.out)
	if err != nil {
		return err
	}
	ctx := cmd.Context()
	var finished []finishedRun
	err = c.eachRun(ctx, s, f.model, func(run *study.Run, model *lazyModel) error {
		done := finishedRun{Out: run.Out, Skipped: []study.Skipped{}}
		skip := func(cell study.Skipped) {
			c.notef("%s: skipping %s: %s.", run.Out, cell.Harness, cell.Why)
			done.Skipped = append(done.Skipped, cell)
		}
		for _, cell := range run.Harnesses.Skipped {
			skip(cell)
		}
		job := run.Job(model.open, skip)
		job.OpenJudge = model.openJudge
		if err := f.shard.apply(&job); err != nil {
			return err
		}
		if err := c.runJob(ctx, job); err != nil {
			return err
		}
		done.Out = job.Out
		if err := c.withRun(job.Out, nil, func(f *store.View) error { return c.scoreRun(ctx, f, &done, len(s.Runs)) }); err != nil {
			return err
		}
		finished = append(finished, done)
		return nil
	})
	if finished == nil || ctx.Err() != nil {
		return err
	}
	all := struct {
		Runs []finishedRun `json:"runs"`
	}{finished}
	err = errors.Join(err, c.result(all, func(io.Writer) error { return nil }))
	c.suggestAnalyses(finished)
	return err
}

// scoreRun prints a run's tables as soon as it ends. JSON waits for all the runs.
func (c *console) scoreRun(ctx context.Context, f *store.View, done *finishedRun, runs int) (err error) {
	if done.Scores, err = scores.Metrics(f.Answers(ctx)); err != nil {
		return err
	}
	done.Run = provenance{f.Manifest(), f.Recipes}
	if c.json {
		return nil
	}
	if runs > 1 {
		c.endProgress()
		fmt.Fprintf(c.stdout, "\n%s\n", textutil.Plain(done.Out))
	}
	return c.runResult(f, done.Scores, done.Warnings, func(w io.Writer) error {
		return terminal.Scores(w, done.Scores, f.Benchmark.Describe(), terminal.Options{})
	})
}

func (c *console) suggestAnalyses(finished []finishedRun) {
	var commands [][]string
	for _, run := range finished {
		commands = append(commands,
			[]string{"whether the sign depends on the harness", "flips", run.Out},
			[]string{"the same as a page, with plots and items", "report", run.Out})
	}
	c.suggest(commands...)
}
