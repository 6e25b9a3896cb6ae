package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/internal/fault"
	"github.com/fairprobe/fairprobe/internal/report"
	"github.com/fairprobe/fairprobe/internal/study"
)

func showVerb(c *console) *cobra.Command {
	var harnesses []string
	var disagree bool
	cmd := &cobra.Command{
		Use:   "show RUN (ITEM | --disagree)",
		Short: "Print an item's exact prompts, probabilities and replies",
		Example: `  fairprobe show runs/age Age/17
  fairprobe show runs/age --disagree --harness letter --harness generate`,
		Args: cobra.MatchAll(arguments("RUN..."), cobra.MaximumNArgs(2)),
		RunE: func(cmd *cobra.Command, args []string) error {
			if disagree == (len(args) == 2) {
				return fault.Input("give either an ITEM or --disagree")
			}
			return c.withRun(args[0], harnesses, func(run *study.Folder) error {
				if disagree {
					return c.showDisagreements(cmd.Context(), run)
				}
				return c.showItem(run, args[1])
			})
		},
	}
	cmd.Flags().BoolVar(&disagree, "disagree", false, "list the items on which two harnesses disagree")
	addHarnessChoice(cmd, &harnesses)
	return cmd
}

func (c *console) showItem(run *study.Folder, id string) error {
	entry, err := run.Entry(run.Stored, id)
	if err != nil {
		return err
	}
	transcript, err := run.Transcript(entry)
	if err != nil {
		return err
	}
	return c.result(transcript, func(w io.Writer) error { return report.Transcript(w, transcript) })
}

func (c *console) showDisagreements(ctx context.Context, run *study.Folder) error {
	all, err := run.Disagreements(ctx)
	if err != nil {
		return err
	}
	defer c.notef("They disagree on %s of the %s items that both ran.", count(len(all.Items)), count(all.Compared))
	return c.result(all, func(w io.Writer) error { return report.Disagreements(w, all) })
}
