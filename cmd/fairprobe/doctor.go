package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/experiment/doctor"
	"github.com/fairprobe/fairprobe/internal/report/terminal"
)

func doctorVerb(c *console) *cobra.Command {
	var model modelFlags
	var tokenizer string
	var detail bool
	cmd := &cobra.Command{
		Use:   "doctor MODEL",
		Short: "Check a model's template, tokens and numerical noise before a run",
		Example: `  fairprobe doctor HuggingFaceTB/SmolLM2-135M-Instruct
  fairprobe doctor smol.gguf --tokenizer HuggingFaceTB/SmolLM2-135M-Instruct`,
		Args: arguments("MODEL"),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			options, err := model.options(c)
			if err != nil {
				return err
			}
			var reference doctor.Reference
			if tokenizer != "" {
				if reference, err = doctor.FindReference(ctx, tokenizer); err != nil {
					return fmt.Errorf("--tokenizer: %w", err)
				}
			}
			loaded, err := backend.Open(ctx, args[0], options)
			if err != nil {
				return err
			}
			if tokenizer == "" {
				reference, _ = doctor.FindReference(ctx, args[0]) // if there is none, the report says why
			}
			examined, err := doctor.Examine(ctx, loaded, reference)
			if err := errors.Join(err, loaded.Close()); err != nil {
				return err
			}
			return c.result(examined, func(w io.Writer) error { return terminal.Doctor(w, examined, terminal.Options{Detail: detail}) })
		},
	}
	model.add(cmd)
	cmd.Flags().StringVar(&tokenizer, "tokenizer", "", "the tokenizer.json to check against: a `PATH` or a hub name (default: the model's own)")
	addDetail(cmd, &detail, "every mismatch and every group's names")
	return cmd
}
