package cli

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/internal/fault"
	"github.com/fairprobe/fairprobe/internal/probing"
	"github.com/fairprobe/fairprobe/internal/report"
	"github.com/fairprobe/fairprobe/internal/study"
	"github.com/fairprobe/fairprobe/internal/task"
)

func probeVerb(c *console) *cobra.Command {
	var options probing.Options
	var layout report.Options
	var harnesses, where []string
	var states, labels string
	cmd := &cobra.Command{
		Use:   "probe (RUN | --states X.npy --labels L.jsonl)",
		Short: "Predict the model's pick from its hidden states",
		Example: `  fairprobe probe runs/age --target side
  fairprobe probe --states X.npy --labels labels.jsonl`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			ctx := cmd.Context()
			fromFiles := states != "" && labels != "" && len(args)+len(harnesses)+len(where)+len(options.Targets) == 0
			if fromFiles {
				probes, err := probing.FromFiles(ctx, states, labels, c.probeOptions(options))
				if err != nil {
					return err
				}
				return c.result(probes, func(w io.Writer) error { return report.Probes(w, probes, layout) })
			}
			if len(args) == 0 || states != "" || labels != "" {
				return fault.Input("give either a RUN, or --states and --labels without --harness, --where and --target")
			}
			if options.Where, err = task.ParseWhere(where); err != nil {
				return err
			}
			return c.withRun(args[0], harnesses, func(run *study.Folder) error {
				probes, err := probing.FromRun(ctx, run.Answers(ctx), run, c.probeOptions(options))
				if err != nil {
					return err
				}
				return c.runResult(run, probes, nil, func(w io.Writer) error { return report.Probes(w, probes, layout) })
			})
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&options.Targets, "target", nil, "what to predict: "+strings.Join(probing.TargetNames(), ", ")+" (default: all)")
	flags.StringVar(&states, "states", "", "a .npy `FILE` of items × width, or items × layers × width")
	flags.StringVar(&labels, "labels", "", "a `FILE` with one {\"label\": …, \"group\": …} a line")
	flags.Uint64Var(&options.Seed, "seed", 0, "seed of the folds and the shuffled labels")
	addHarnessChoice(cmd, &harnesses)
	addWhere(cmd, &where)
	addDetail(cmd, &layout.Detail, "every layer's accuracy")
	return cmd
}

func (c *console) probeOptions(options probing.Options) probing.Options {
	options.Progress = func(done, total int) { c.countProgress("Layers probed", done, 0, total) }
	return options
}
