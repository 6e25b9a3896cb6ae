package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/internal/parse"
	"github.com/fairprobe/fairprobe/internal/study"
	"github.com/fairprobe/fairprobe/internal/studyfile"
)

func rescoreVerb(c *console) *cobra.Command {
	var parser string
	var harnesses []string
	cmd := &cobra.Command{
		Use:     "rescore RUN --parser NAME",
		Short:   "Add a harness that reads the stored replies with another parser",
		Example: "  fairprobe rescore runs/age --parser exact",
		Args:    arguments("RUN"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := require("--parser", parser); err != nil {
				return err
			}
			names, err := study.Rescore(cmd.Context(), args[0], parser, harnesses)
			if err != nil {
				return err
			}
			c.notef("Read the stored replies into %s.", strings.Join(names, " and "))
			if err := studyfile.Refresh(args[0]); err != nil {
				return err
			}
			return c.printMetrics(cmd.Context(), args[0], nil, false)
		},
	}
	cmd.Flags().StringVar(&parser, "parser", "", "the parser's `NAME`: "+strings.Join(parse.Names(), ", "))
	addHarnessChoice(cmd, &harnesses)
	return cmd
}
