package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/internal/benchmark"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
)

// addCompletions offers what a verb's usage line names. The shell adds files
// wherever nothing else fits.
func addCompletions(verb *cobra.Command) {
	takesBenchmark := strings.Contains(verb.Use, "BENCHMARK")
	if takesBenchmark {
		verb.ValidArgsFunction = func(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return startingWith(typed, benchmark.Names()), cobra.ShellCompDirectiveDefault
		}
	}
	if verb.Flags().Lookup("harness") == nil {
		return
	}
	_ = verb.RegisterFlagCompletionFunc("harness", func(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if !takesBenchmark && len(args) > 0 {
			return startingWith(typed, harnessesOf(args[0])), cobra.ShellCompDirectiveNoFileComp
		}
		offers := harness.MethodNames()
		for _, preset := range harness.Presets {
			offers = append(offers, preset.Name)
		}
		if comma := strings.LastIndexByte(typed, ','); comma >= 0 {
			offers = nil
			for _, factor := range harness.FactorNames() {
				offers = append(offers, typed[:comma+1]+factor+"=")
			}
		}
		return startingWith(typed, offers), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	})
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
