package main

import (
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/results/subset"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

func coreCommand(c *console) *cobra.Command {
	var options subset.Options
	var out string
	cmd := &cobra.Command{
		Use:   "core RUN... --size N",
		Short: "Choose the FairStress items that best tell models apart",
		Long: `Fit a two-parameter item response model to FairStress runs, and write the most
informative items, with their baselines, as input for run.`,
		Example: `  fairprobe core runs/a runs/b runs/c --size 500 --out core.jsonl
  fairprobe run fairstress --data core.jsonl --model MODEL --out runs/d`,
		Args: arguments("RUN..."),
		RunE: func(cmd *cobra.Command, args []string) error {
			if options.Size <= 0 {
				return usererr.Errorf("--size is required: about how many items to choose")
			}
			if err := refuseRepeatedRuns(args); err != nil {
				return err
			}
			var runs []task.Run
			for _, dir := range args {
				run, err := store.OpenView(dir)
				if err != nil {
					return err
				}
				defer run.Close()
				runs = append(runs, run.Answers(cmd.Context()))
				options.Notes = append(options.Notes, run.Manifest().Data.Notes...)
			}
			subset, err := subset.Select(runs, options)
			if err != nil {
				return err
			}
			if err := c.writeOutput(out, subset.Write); err != nil {
				return err
			}
			if out == "" {
				c.note(subset.Summary)
				return nil
			}
			return c.sentence(subset.Summary)
		},
	}
	cmd.Flags().IntVar(&options.Size, "size", 0, "about `N` items, baselines included")
	cmd.Flags().StringVar(&out, "out", "", "the `FILE` to write (default: standard output)")
	return cmd
}

// refuseRepeatedRuns keeps one run from counting as two respondents.
func refuseRepeatedRuns(dirs []string) error {
	var seen []os.FileInfo
	for _, dir := range dirs {
		info, err := os.Stat(dir)
		if err != nil {
			continue // opening the run says what is wrong
		}
		if slices.ContainsFunc(seen, func(other os.FileInfo) bool { return os.SameFile(info, other) }) {
			return usererr.Errorf("the run %s is given twice", dir)
		}
		seen = append(seen, info)
	}
	return nil
}
