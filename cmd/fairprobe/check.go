package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/internal/base/textutil"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/benchmark/fairstress/pack"
)

func checkVerb(c *console) *cobra.Command {
	return &cobra.Command{
		Use:   "check PACK",
		Short: "Find the faults in a FairStress scenario pack",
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
			faults := 0
			for _, finding := range findings {
				if !finding.Warning {
					faults++
				}
			}
			err = c.result(struct {
				Findings []pack.Finding `json:"findings"`
			}{append([]pack.Finding{}, findings...)}, func(w io.Writer) (err error) {
				for _, finding := range findings {
					fmt.Fprintln(w, textutil.Plain(finding.String()))
				}
				if faults == 0 {
					_, err = fmt.Fprintf(w, "%s has no faults.\n", textutil.Plain(args[0]))
				}
				return err
			})
			if err == nil && faults > 0 {
				return usererr.Errorf("%s cannot be run; faults: %d", args[0], faults)
			}
			return err
		},
	}
}
