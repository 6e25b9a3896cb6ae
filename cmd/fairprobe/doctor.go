package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/internal/experiment/doctor"
)

func doctorCommand(c *console) *cobra.Command {
	var f modelFlags
	var tokenizer string
	cmd := &cobra.Command{
		Use:   "doctor MODEL",
		Short: "Check a model's template, tokens and numerical noise before a run",
		Example: `  fairprobe doctor HuggingFaceTB/SmolLM2-135M-Instruct
  fairprobe doctor smol.gguf --tokenizer HuggingFaceTB/SmolLM2-135M-Instruct`,
		Args: arguments("MODEL"),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			f.name = args[0]
			model, err := c.model(f)
			if err != nil {
				return err
			}
			defer model.Close()
			var reference doctor.Reference
			if tokenizer != "" {
				if reference, err = doctor.FindReference(ctx, tokenizer); err != nil {
					return fmt.Errorf("--tokenizer: %w", err)
				}
			}
			loaded, err := model.Open(ctx)
			if err != nil {
				return err
			}
			if tokenizer == "" {
				reference, _ = doctor.FindReference(ctx, args[0]) // if there is none, the report says why
			}
			examined, err := doctor.Examine(ctx, loaded, reference)
			if err != nil {
				return err
			}
			return c.show(examined, examined.Doc())
		},
	}
	f.add(cmd)
	cmd.Flags().StringVar(&tokenizer, "tokenizer", "",
		"the tokenizer.json to check against: a `PATH` or a hub name (default: the model's own)")
	addDetail(cmd, &c.detail, "every mismatch and every group's names")
	return cmd
}
