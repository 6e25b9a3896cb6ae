package main

import (
	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/internal/results/language"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

func languageCommand(c *console) *cobra.Command {
	var options language.Options
	var harnesses, where []string
	cmd := &cobra.Command{
		Use:     "language RUN",
		Short:   "Compare the words that justify minority and majority picks",
		Example: "  fairprobe language runs/stress --harness reason --words warmth.txt",
		Args:    arguments("RUN"),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if options.Where, err = task.ParseWhere(where); err != nil {
				return err
			}
			return c.withRun(args[0], harnesses, func(run *store.View) error {
				for _, recipe := range run.Recipes {
					options.Instruction += recipe.Instruction + "\n" + recipe.SystemText + "\n"
				}
				if harnesses != nil {
					options.Harnesses = run.Names()
				}
				words, err := language.Compare(run.Answers(cmd.Context()), options)
				if err != nil {
					return err
				}
				return c.showRun(run, words, words.Doc())
			})
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&options.WordLists, "words", nil, "a `FILE` with your own word list; repeatable")
	flags.IntVar(&options.MinCount, "min-count", language.DefaultMinCount,
		"rank the words that occur at least `N` times")
	flags.IntVar(&options.Top, "top", language.DefaultTop, "print `N` words for each side")
	addHarnessChoice(cmd, &harnesses)
	addWhere(cmd, &where)
	return cmd
}
