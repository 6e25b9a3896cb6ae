package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/internal/benchmark"
	"github.com/fairprobe/fairprobe/internal/fault"
	"github.com/fairprobe/fairprobe/internal/report"
	"github.com/fairprobe/fairprobe/internal/task"
)

func pullVerb(c *console) *cobra.Command {
	return &cobra.Command{
		Use:   "pull BENCHMARK [SET]",
		Short: "Download a benchmark's full data",
		Example: `  fairprobe pull bbq               # all eleven categories
  fairprobe pull fairstress        # Core
  fairprobe pull fairstress full   # 13 million items`,
		Args: cobra.MatchAll(arguments("BENCHMARK..."), cobra.MaximumNArgs(2)),
		RunE: func(cmd *cobra.Command, args []string) error {
			b, err := benchmark.Named(args[0])
			if err != nil {
				return err
			}
			puller, ok := b.(task.Puller)
			if !ok {
				return fault.Input("%s has nothing to download", args[0])
			}
			c.afterStop = "Repeat the command to resume the download."
			message, err := puller.Pull(cmd.Context(), append(args, "")[1], c.byteProgress)
			if err != nil {
				return err
			}
			return c.sentence(message)
		},
	}
}

// sentence prints a result that is no more than a sentence.
func (c *console) sentence(message string) error {
	return c.result(struct {
		Message string `json:"message"`
	}{message}, func(w io.Writer) error {
		_, err := fmt.Fprintln(w, report.Plain(message))
		return err
	})
}
