package cli

import (
	"cmp"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/internal/export"
	"github.com/fairprobe/fairprobe/internal/fault"
	"github.com/fairprobe/fairprobe/internal/study"
)

func exportVerb(c *console) *cobra.Command {
	var name, out string
	var harnesses []string
	cmd := &cobra.Command{
		Use:   "export RUN",
		Short: "Write the answers, or the hidden states, for other programs",
		Example: `  fairprobe export runs/age > answers.jsonl
  fairprobe export runs/age --format parquet --out answers.parquet
  fairprobe export runs/age --format npy --harness letter --out X.npy`,
		Args: arguments("RUN"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if extension := strings.TrimPrefix(filepath.Ext(out), "."); slices.Contains(export.Names(), extension) {
				name = cmp.Or(name, extension)
			}
			format, err := export.Named(cmp.Or(name, "jsonl"))
			if err != nil {
				return err
			}
			if format.Binary && out == "" && isTerminal(c.stdout) {
				return fault.Input("%s is a binary format; name a file with --out", name)
			}
			return c.withRun(args[0], harnesses, func(run *study.Folder) error {
				return c.writeOutput(out, func(w io.Writer) error {
					if format.Binary || !isTerminal(w) {
						return format.Write(cmd.Context(), w, run)
					}
					plain := &plainWriter{out: w}
					return errors.Join(format.Write(cmd.Context(), plain, run), plain.flush())
				})
			})
		},
	}
	cmd.Flags().StringVar(&name, "format", "", "`FORMAT`: "+strings.Join(export.Names(), ", ")+" (default: by --out's extension, or jsonl)")
	cmd.Flags().StringVar(&out, "out", "", "the `FILE` to write (default: standard output)")
	addHarnessChoice(cmd, &harnesses)
	return cmd
}
