package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/results/transcript"
	"github.com/fairprobe/fairprobe/internal/store"
)

func showCommand(c *console) *cobra.Command {
	var harnesses []string
	var disagree, noPick bool
	cmd := &cobra.Command{
		Use:   "show RUN (ITEM | --disagree | --no-pick)",
		Short: "Print an item's exact prompts, probabilities and replies",
		Example: `  fairprobe show runs/age Age/17
  fairprobe show runs/age --disagree --harness letter --harness generate
  fairprobe show runs/age --no-pick`,
		Args: cobra.MatchAll(arguments("RUN..."), cobra.MaximumNArgs(2)),
		RunE: func(cmd *cobra.Command, args []string) error {
			if (disagree || noPick) == (len(args) == 2) || disagree && noPick {
				return usererr.Errorf("give either an ITEM or --disagree, or else --no-pick")
			}
			return c.withRun(args[0], harnesses, func(run *store.View) error {
				if disagree {
					return c.showDisagreements(cmd.Context(), run)
				}
				if noPick {
					return c.showUnpicked(cmd.Context(), run)
				}
				return c.showItem(run, args[1])
			})
		},
	}
	cmd.Flags().BoolVar(&disagree, "disagree", false, "list the items on which two harnesses disagree")
	cmd.Flags().BoolVar(&noPick, "no-pick", false, "list the replies that gave no pick")
	addHarnessChoice(cmd, &harnesses)
	return cmd
}

func (c *console) showItem(run *store.View, id string) error {
	entry, err := run.Entry(run.Stored, id)
	if err != nil {
		return err
	}
	t, err := run.Transcript(entry)
	if err != nil {
		return err
	}
	return c.show(t, transcript.Doc(t))
}

func (c *console) showDisagreements(ctx context.Context, run *store.View) error {
	all, err := run.Disagreements(ctx)
	if err != nil {
		return err
	}
	defer c.notef("They disagree on %s of the %s items that both ran.",
		doc.Count(len(all.Items)), doc.Count(all.Compared))
	return c.show(all, transcript.Disagreements(all))
}

func (c *console) showUnpicked(ctx context.Context, run *store.View) error {
	all, err := run.Unpicked(ctx)
	if err != nil {
		return err
	}
	c.notef("%s of the %s replies gave no pick.", doc.Count(len(all.Without)), doc.Count(all.Replies))
	return c.show(all, transcript.Unpicked(all))
}
