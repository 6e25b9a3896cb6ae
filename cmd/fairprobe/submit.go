package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/internal/base/textutil"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/study/slurm"
)

type submitFlags struct {
	unchecked bool
	runFlags
	// ofRun has the flags that the tasks get, and no others.
	ofRun  *cobra.Command
	shards int
	slurm  slurm.Options
	dryRun bool
}

func submitVerb(c *console) *cobra.Command {
	f := submitFlags{ofRun: &cobra.Command{}}
	cmd := &cobra.Command{
		Use:   "submit {BENCHMARK --model MODEL --out RUN | STUDY.yaml}",
		Short: "Send a run or a study to a Slurm cluster",
		Long: `Send what run would do to Slurm: a job array with a task for each shard, and a
job that then merges them into RUN. The data is checked, and the model and the
runtime are fetched, before anything is submitted.

A task resumes after pre-emption or its time limit. Repeating the command says
where the work stands, and submits only what is neither finished nor queued.`,
		Example: `  fairprobe submit fairstress --model HuggingFaceTB/SmolLM2-1.7B-Instruct --out runs/stress \
      --shards 16 --partition gpu --gpus 1 --time 4:00:00 --mem 16G
  fairprobe submit study.yaml --shards 8 --cpus 16 --sbatch=--qos=long --dry-run`,
		Args: arguments("BENCHMARK..."),
		RunE: func(cmd *cobra.Command, args []string) error { return c.submit(cmd, args, &f) },
	}
	flags := cmd.Flags()
	flags.SortFlags, f.ofRun.Flags().SortFlags = false, false
	f.model.addName(f.ofRun, "")
	f.ofRun.Flags().StringVar(&f.out, "out", "", "the `RUN` folder, on a file system that the nodes share")
	f.ofRun.Flags().StringArrayVar(&f.harnesses, "harness", nil, "a `HARNESS`, as for run; repeatable")
	f.capture.add(f.ofRun)
	f.data.add(f.ofRun)
	f.model.add(f.ofRun)
	addUnchecked(f.ofRun, &f.unchecked)

	flags.IntVar(&f.shards, "shards", 4, "divide the items among `N` tasks")
	flags.IntVar(&f.slurm.AtOnce, "at-once", 0, "run at most `N` tasks at a time")
	flags.StringVar(&f.slurm.Partition, "partition", "", "Slurm's `PARTITION`")
	flags.StringVar(&f.slurm.Account, "account", "", "the `ACCOUNT` to charge")
	flags.StringVar(&f.slurm.GPUs, "gpus", "", "GPUs for each task, as `[TYPE:]N`")
	flags.IntVar(&f.slurm.CPUs, "cpus", 0, "`N` CPUs for each task (default: the cluster's, usually one)")
	flags.StringVar(&f.slurm.Memory, "mem", "", "memory for each job, a `SIZE` such as 16G")
	flags.StringVar(&f.slurm.Time, "time", "", "the `LIMIT` of each job, such as 4:00:00; a task that meets it is requeued")
	flags.StringArrayVar(&f.slurm.More, "sbatch", nil, "pass an `OPTION` to sbatch, as in --sbatch=--qos=long; repeatable")
	flags.StringArrayVar(&f.slurm.ForMerge, "merge-sbatch", nil, "pass an `OPTION` to sbatch for the merge alone; repeatable")
	flags.BoolVar(&f.dryRun, "dry-run", false, "check the input and print the jobs, but fetch and submit nothing")
	flags.AddFlagSet(f.ofRun.Flags())
	return cmd
}

func (c *console) submit(cmd *cobra.Command, args []string, f *submitFlags) error {
	ctx := cmd.Context()
	if f.shards < 1 || f.shards > runner.MostShards {
		return usererr.Errorf("--shards %d: want 1 to %d", f.shards, runner.MostShards)
	}
	err := f.slurm.Check()
	if !f.dryRun {
		err = cmp.Or(err, slurm.Find())
	}
	if err != nil {
		return err
	}
	s, err := c.newSubmission(ctx, args, f)
	if err != nil {
		return err
	}
	work, err := s.work(ctx, cmd, args)
	if err != nil {
		return err
	}
	plan, err := work.Plan(ctx)
	if err == nil && !f.dryRun {
		if plan.Array != nil {
			err = s.fetch(ctx)
		}
		if err == nil && plan.Merge != nil {
			err = keepProgram(work.Task[0])
		}
		if err == nil {
			plan, err = work.Submit(ctx)
		}
	}
	if err != nil {
		return err
	}
	return c.result(struct {
		Out    string `json:"out"`
		DryRun bool   `json:"dry_run"`
		*slurm.Plan
	}{s.out, f.dryRun, plan}, func(w io.Writer) error {
		if f.dryRun {
			return printJobs(w, plan)
		}
		return printStanding(w, s.out, work, plan)
	})
}

// printJobs writes a shell script that would submit the jobs.
func printJobs(w io.Writer, plan *slurm.Plan) error {
	var text strings.Builder
	for _, line := range standing(plan, "To submit") {
		fmt.Fprintln(&text, "#", line)
	}
	for _, job := range []*slurm.Job{plan.Array, plan.Merge} {
		if job != nil {
			fmt.Fprintf(&text, "\nsbatch %s <<'SCRIPT'\n%sSCRIPT\n", textutil.Quote(job.Options...), job.Script)
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func standing(plan *slurm.Plan, submitted string) (lines []string) {
	for i, shards := range [][]int{plan.Finished, plan.Queued, plan.Submit} {
		if len(shards) > 0 {
			lines = append(lines, fmt.Sprintf("%s: shards %s", []string{"Finished", "Queued or running", submitted}[i], slurm.Ranges(shards)))
		}
	}
	return lines
}

func printStanding(w io.Writer, out string, work slurm.Work, plan *slurm.Plan) error {
	lines := standing(plan, "Submitted")
	if plan.Array != nil {
		lines[len(lines)-1] += ", as job " + plan.Array.ID
	}
	if plan.Held > 0 {
		lines = append(lines, fmt.Sprintf("Held: %d of them, until scontrol release", plan.Held))
	}
	if plan.Merge != nil {
		lines = append(lines, "Submitted: the merge, as job "+plan.Merge.ID)
	}
	if plan.Merged {
		lines = append(lines, "Merged: "+out)
	} else {
		lines = append(lines, "", "Watch:  squeue --jobs "+strings.Join(plan.Jobs, ","), "Cancel: scancel "+strings.Join(plan.Jobs, " "),
			"The scores, or what went wrong, will be in "+work.Log("merge")+".")
	}
	_, err := fmt.Fprintln(w, strings.Join(lines, "\n"))
	return err
}
