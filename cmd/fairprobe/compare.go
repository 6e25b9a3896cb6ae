package main

import (
	"math"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/results/compare"
)

func compareCommand(c *console) *cobra.Command {
	var harnesses, against []string
	var margin marginFlag
	var options compare.Options
	cmd := &cobra.Command{
		Use:   "compare RUN RUN",
		Short: "Compare two models, quantisations or backends on the same items",
		Example: `  fairprobe compare runs/f32 runs/q8
  fairprobe compare runs/ours runs/theirs --harness generate --against published`,
		Args: arguments("RUN", "the second RUN"),
		RunE: func(cmd *cobra.Command, args []string) error {
			judging, err := margin.options()
			switch {
			case err != nil:
				return err
			case !(options.Tie >= 0) || math.IsInf(options.Tie, 0):
				return usererr.Errorf("--tie %v: want a gap in log-probability, such as 0.1", options.Tie)
			case len(against) == 0:
				against = harnesses
			case len(against) != len(harnesses):
				return usererr.Errorf("give one --against for each --harness, in the same order")
			}
			options.Margin = judging.Margin
			for i := range harnesses {
				options.Harnesses = append(options.Harnesses, [2]string{harnesses[i], against[i]})
			}
			result, err := compare.Runs(cmd.Context(), args[0], args[1], options)
			if err != nil {
				return err
			}
			return c.show(result, result.Doc())
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&harnesses, "harness", nil,
		"compare only this `HARNESS`; repeatable (default: all that both runs have)")
	flags.StringArrayVar(&against, "against", nil,
		"the second run's `HARNESS` for each --harness, if it has another name")
	flags.StringVar(&options.By, "by", "", "group changed picks by this slice `KEY` (default: contrast or category)")
	flags.Float64Var(&options.Tie, "tie", compare.DefaultTie,
		"a `GAP` in log-probability up to this counts as a near-tie")
	margin.add(cmd)
	addUnchecked(cmd, &options.Unchecked)
	addDetail(cmd, &c.detail, "every exploratory comparison")
	return cmd
}
