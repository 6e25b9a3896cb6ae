package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/internal/benchmark"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
)

// addCompletions offers what a command's usage line names. The shell adds files
// wherever nothing else fits.
func addCompletions(cmd *cobra.Command) {
	takesBenchmark := strings.Contains(cmd.Use, "BENCHMARK")
	if takesBenchmark {
		cmd.ValidArgsFunction = func(
			_ *cobra.Command, args []string, typed string,
		) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return startingWith(typed, benchmark.Names()), cobra.ShellCompDirectiveDefault
		}
	}
	if cmd.Flags().Lookup("harness") == nil {
		return
	}
	complete := func(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if !takesBenchmark && len(args) > 0 {
			return startingWith(typed, harnessesOf(args[0])), cobra.ShellCompDirectiveNoFileComp
		}
		offers := benchmark.Catalog().MethodNames()
		for _, preset := range harness.Presets {
			offers = append(offers, preset.Name)
		}
		if comma := strings.LastIndexByte(typed, ','); comma >= 0 {
			offers = nil
			for _, factor := range benchmark.Catalog().FactorNames() {
				offers = append(offers, typed[:comma+1]+factor+"=")
			}
		}
		return startingWith(typed, offers), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
	_ = cmd.RegisterFlagCompletionFunc("harness", complete) // the flag exists
}

func harnessesOf(dir string) []string {
	run, err := store.OpenView(dir)
	if err != nil {
		return nil
	}
	defer run.Close()
	return run.Names()
}

func startingWith(typed string, offers []string) (fitting []string) {
	for _, offer := range offers {
		if strings.HasPrefix(offer, typed) {
			fitting = append(fitting, offer)
		}
	}
	return fitting
}
