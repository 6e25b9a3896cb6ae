package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/task"
)

// dataFlags select a benchmark's items.
type dataFlags struct {
	paths, where []string
	sample       int
	seed         uint64
}

func (f *dataFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.paths, "data", nil,
		"`PATH` of a file or folder, plain or gzipped; repeatable (default: the benchmark's own data)")
	addWhere(cmd, &f.where)
	flags.IntVar(&f.sample, "sample", 0, "take about `N` items, which estimate the same scores as all of them")
	flags.Uint64Var(&f.seed, "seed", 0, "seed of the sample")
}

func (f *dataFlags) selection() (task.Source, error) {
	if f.sample < 0 {
		return task.Source{}, usererr.Errorf("--sample %d: want a positive number of items", f.sample)
	}
	where, err := task.ParseWhere(f.where)
	return task.Source{Paths: f.paths, Where: where, Sample: f.sample, Seed: f.seed}, err
}

// source is the selection, for a command that reads the data without a runner.Spec.
func (f *dataFlags) source(c *console) (task.Source, error) {
	source, err := f.selection()
	source.Note = c.note
	return source, err
}

// takeExtraPaths lets --data be followed by several paths, as a shell's
// pattern gives them.
func (f *dataFlags) takeExtraPaths(args []string) error {
	if len(args) > 0 && len(f.paths) == 0 {
		return usererr.Errorf("unexpected argument %q; data files follow --data", args[0])
	}
	f.paths = append(f.paths, args...)
	return nil
}

func addWhere(cmd *cobra.Command, terms *[]string) {
	cmd.Flags().StringArrayVar(terms, "where", nil, "keep the items with this `KEY=VALUE`; repeatable")
}

func addHarnessChoice(cmd *cobra.Command, names *[]string) {
	cmd.Flags().StringArrayVar(names, "harness", nil, "use only this `HARNESS` of the run; repeatable")
}

func addDetail(cmd *cobra.Command, detail *bool, what string) {
	cmd.Flags().BoolVar(detail, "detail", false, "also print "+what)
}

// require refuses flags that are missing or empty, given as name and value.
func require(namesAndValues ...string) error {
	for i := 0; i < len(namesAndValues); i += 2 {
		if namesAndValues[i+1] == "" {
			return usererr.Errorf("%s is required", namesAndValues[i])
		}
	}
	return nil
}

// arguments checks that a command has one argument for each name, and more only if
// the last name ends in "...".
func arguments(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) < len(names) {
			return usererr.Errorf("%s is missing", strings.TrimSuffix(names[len(args)], "..."))
		}
		if len(args) > len(names) && (len(names) == 0 || !strings.HasSuffix(names[len(names)-1], "...")) {
			return usererr.Errorf("unexpected argument %q", args[len(names)])
		}
		return nil
	}
}
