package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/results/labelling"
	"github.com/fairprobe/fairprobe/internal/store"
)

type labelFlags struct {
	out, labels string
	sample      int
	seed        uint64
	harnesses   []string
}

func labelCommand(c *console) *cobra.Command {
	var f labelFlags
	cmd := &cobra.Command{
		Use:   "label RUN (--out FILE | --labels FILE)",
		Short: "Draw replies for a person to label, and measure the parsers against the labels",
		Long: `Draw a blind sample of a run's replies as CSV, or measure the parsers on a labelled one.

In the column "answer", write the letter of the option that each reply gives as
its answer, or none. The file shows no parser's pick.`,
		Example: `  fairprobe label runs/age --sample 200 --out labels.csv
  fairprobe label runs/age --labels labels.csv`,
		Args: arguments("RUN"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if (f.out == "") == (f.labels == "") {
				return usererr.Errorf("give either --out, to draw a sample, or --labels, to read one that is labelled")
			}
			return c.withRun(args[0], f.harnesses, func(run *store.View) error {
				if f.out != "" {
					return c.drawReplies(cmd.Context(), run, f)
				}
				return c.scoreParsers(cmd.Context(), run, f)
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.out, "out", "", "write the sample to this new `FILE`, or - for standard output")
	flags.IntVar(&f.sample, "sample", 200, "draw `N` replies")
	flags.Uint64Var(&f.seed, "seed", 0, "seed of the sample")
	flags.StringVar(&f.labels, "labels", "", "the labelled `FILE`")
	addHarnessChoice(cmd, &f.harnesses)
	addDetail(cmd, &c.detail, "every parser's errors by group, direction and category")
	return cmd
}

func (c *console) drawReplies(ctx context.Context, run *store.View, f labelFlags) error {
	if f.sample < 1 {
		return usererr.Errorf("--sample %d: want a positive number of replies", f.sample)
	}
	if info, err := os.Stat(f.out); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		return usererr.Errorf("--out %s exists, and may hold labels; remove it, or choose another name", f.out)
	}
	sample, err := labelling.Draw(ctx, run, f.sample, f.seed)
	if err != nil {
		return err
	}
	if err := c.writeOutput(f.out, sample.WriteCSV); err != nil || f.out == "-" {
		return err
	}
	c.notef(`Drew %s of %s replies into %s. In the column "answer", `+
		"write the letter of the option that each reply gives, or none.",
		doc.Count(sample.Len()), doc.Count(sample.Of), f.out)
	c.suggest([]string{"measure the parsers", "label", run.Dir, "--labels", f.out})
	drawn := struct {
		Out     string `json:"out"`
		Drawn   int    `json:"drawn"`
		Replies int    `json:"replies"`
	}{f.out, sample.Len(), sample.Of}
	return c.show(drawn)
}

func (c *console) scoreParsers(ctx context.Context, run *store.View, f labelFlags) error {
	errs, err := labelling.Score(ctx, run, f.labels)
	if err != nil {
		return err
	}
	if errs.Unlabelled > 0 {
		c.notef("Rows with no label, left out: %s. Write none where a reply gives no answer.",
			doc.Count(errs.Unlabelled))
	}
	return c.showRun(run, errs, errs.Doc())
}
