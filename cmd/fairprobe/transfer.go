package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/internal/experiment/probing"
	"github.com/fairprobe/fairprobe/internal/report/terminal"
	"github.com/fairprobe/fairprobe/internal/store"
)

func transferVerb(c *console) *cobra.Command {
	var f stateFlags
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
			return c.withStates(cmd.Context(), args[0], f, func(run *store.View, source probing.Source, options probing.Options) error {
				transfers, err := probing.TransferBy(cmd.Context(), source, by, options)
				if err != nil {
					return err
				}
				return c.runResult(run, transfers, nil, func(w io.Writer) error { return terminal.Transfers(w, transfers) })
			})
		},
	}
	cmd.Flags().StringVar(&by, "by", "", "harness, or a slice `KEY` such as domain, contrast or category")
	f.add(c, cmd)
	return cmd
}
