package main

import (
	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/internal/experiment/probing"
)

func transferCommand(c *console) *cobra.Command {
	var f activationFlags
	var by string
	cmd := &cobra.Command{
		Use:   "transfer RUN --by KEY",
		Short: "Train a probe on each domain, contrast or harness, and test it on the others",
		Example: `  fairprobe transfer runs/stress --by contrast --harness letter --target side
  fairprobe transfer runs/bbq --by harness`,
		Args: arguments("RUN"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := require("--by", by); err != nil {
				return err
			}
			ctx := cmd.Context()
			return c.withActivations(ctx, args[0], f, func(source probing.Source, opts probing.Options) error {
				transfers, err := probing.TransferBy(ctx, source, by, opts)
				if err != nil {
					return err
				}
				return c.showRun(source.View, transfers, transfers.Doc())
			})
		},
	}
	cmd.Flags().StringVar(&by, "by", "", "harness, or a slice `KEY` such as domain, contrast or category")
	f.add(c, cmd)
	return cmd
}
