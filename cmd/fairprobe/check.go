package main

import (
	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/benchmark/fairstress/pack"
	"github.com/fairprobe/fairprobe/internal/doc"
)

func checkCommand(c *console) *cobra.Command {
	return &cobra.Command{
		Use:   "check PACK",
		Short: "Find the errors in a FairStress scenario pack",
		Long: `Find unmatched mirror sentences, missing placeholders, identity words that leak
into level 0, and unmarked questions under which being picked is the bad
outcome, in a YAML file or a folder of them.`,
		Example: "  fairprobe check my-pack.yaml",
		Args:    arguments("PACK"),
		RunE: func(_ *cobra.Command, args []string) error {
			findings, err := pack.Check(args[0])
			if err != nil {
				return err
			}
			var lines doc.Bullets
			errorCount := 0
			for _, finding := range findings {
				lines = append(lines, finding.String())
				if !finding.Warning {
					errorCount++
				}
			}
			var s doc.Section
			s.Textf("%s has %s and %s.", args[0],
				doc.Plural(errorCount, "error"), doc.Plural(len(findings)-errorCount, "warning"))
			s.Add(lines)
			err = c.show(struct {
				Findings []pack.Finding `json:"findings"`
			}{append([]pack.Finding{}, findings...)}, s)
			if err == nil && errorCount > 0 {
				return usererr.Errorf("%s cannot be run until its errors are fixed", args[0])
			}
			return err
		},
	}
}
