package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/study"
)

func rescoreCommand(c *console) *cobra.Command {
	var flags readerFlags
	var harnesses []string
	cmd := &cobra.Command{
		Use:     "rescore RUN --parser NAME",
		Short:   "Add a harness that reads the stored replies with another parser",
		Example: "  fairprobe rescore runs/age --parser exact\n  fairprobe rescore runs/age --parser judge",
		Args:    arguments("RUN"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := require("--parser", flags.parser); err != nil {
				return err
			}
			reader, err := flags.reader(c)
			if err != nil {
				return err
			}
			defer reader.Model.Close()
			names, err := reader.Rescore(cmd.Context(), args[0], harnesses)
			if err != nil {
				return err
			}
			c.notef("Read the stored replies into %s.", strings.Join(names, " and "))
			if err := study.Refresh(args[0]); err != nil {
				return err
			}
			return c.showScores(cmd.Context(), args[0])
		},
	}
	flags.add(cmd, "")
	addHarnessChoice(cmd, &harnesses)
	addUnchecked(cmd, &c.unchecked)
	return cmd
}

// readerFlags choose a parser, and the judge that it may ask.
type readerFlags struct {
	parser, judge string
	hardwareFlags
}

func (f *readerFlags) add(cmd *cobra.Command, parser string) {
	flags := cmd.Flags()
	flags.StringVar(&f.parser, "parser", parser, "the parser's `NAME`: "+strings.Join(harness.ParserNames(), ", "))
	flags.StringVar(&f.judge, "judge", "", "the `MODEL` of --parser judge (default: "+harness.DefaultJudge+")")
	f.addHardware(cmd)
}

// reader returns the chosen reader, whose Model the caller closes.
func (f *readerFlags) reader(c *console) (runner.Reader, error) {
	model, err := c.model(modelFlags{hardwareFlags: f.hardwareFlags})
	p := c.progress()
	p.OnStep = func(step progress.Step) {
		c.afterStop = "What the judge has read is saved. Repeat the command to resume."
		c.showStep(step)
	}
	return runner.Reader{Parser: f.parser, Judge: f.judge, Model: model, Progress: p}, err
}
