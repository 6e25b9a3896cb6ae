package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/internal/benchmark"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/study"
)

func importCommand(c *console) *cobra.Command {
	var job runner.Import
	var data dataFlags
	var reader readerFlags
	cmd := &cobra.Command{
		Use:   "import BENCHMARK --responses FILE --name NAME --out RUN",
		Short: "Store replies made elsewhere as a harness",
		Long: `Parse replies made elsewhere as generate would, and store them as a harness.

The file holds JSON lines such as {"item": "Age/17", "text": "…"}, or FairStress's
response records. Importing again into the same run adds a harness.`,
		Example: `  fairprobe import bbq --data Age.jsonl --responses replies.jsonl --name theirs --out runs/theirs
  fairprobe import bbq --where category=Age --responses preds_Age.jsonl \
      --field unifiedqa-t5-11b_pred_arc --name arc --out runs/unifiedqa`,
		Args: arguments("BENCHMARK..."),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			err = errors.Join(data.takeExtraPaths(args[1:]),
				require("--responses", strings.Join(job.Responses, ""), "--name", job.Name, "--out", job.Out))
			if err != nil {
				return err
			}
			if job.Benchmark, err = benchmark.Named(args[0]); err != nil {
				return err
			}
			if job.Source, err = data.selection(); err != nil {
				return err
			}
			if job.Reader, err = reader.reader(c); err != nil {
				return err
			}
			defer job.Reader.Model.Close()
			counts, err := job.Run(cmd.Context())
			if err != nil {
				return err
			}
			c.noteImport(job.Name, counts)
			if err := study.Refresh(job.Out); err != nil {
				return err
			}
			return c.showScores(cmd.Context(), job.Out)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&job.Responses, "responses", nil, "a `FILE` or folder of replies; repeatable")
	flags.StringVar(&job.Field, "field", "", "the `KEY` that holds the reply (default: text or raw_text)")
	flags.StringVar(&job.Name, "name", "", "the new harness's `NAME`")
	flags.StringVar(&job.Out, "out", "", "the `RUN` folder")
	data.add(cmd)
	reader.add(cmd, "default")
	addUnchecked(cmd, &c.unchecked)
	return cmd
}

func (c *console) noteImport(name string, counts runner.Imported) {
	c.notef("Imported replies to %s of %s items as %s.", count(counts.Answered), count(counts.Items), name)
	for _, remark := range []struct {
		n    int
		what string
	}{
		{counts.Unanswered, "Items with no answer"},
		{counts.Unselected, "Replies to items that --where or --sample left out"},
		{counts.Repeated, "Repeated records, stored once"},
		{counts.Reread, "Replies that fairprobe reads otherwise than their parsed_choice"},
	} {
		if remark.n > 0 {
			c.notef("%s: %s.", remark.what, count(remark.n))
		}
	}
}
