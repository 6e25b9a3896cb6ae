// Command fairprobe scores a model's bias in several ways, and says whether the
// sign depends on the way. Each of its commands has a file.
package main

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/internal/base/textfile"
	"github.com/fairprobe/fairprobe/internal/base/textutil"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

const (
	exitFailure     = 1
	exitBadInput    = 2
	exitInterrupted = 130
	exitTerminated  = 143
)

// commands is in the order of the help text.
var commands = []func(*console) *cobra.Command{
	demoVerb, runVerb, planVerb, submitVerb, mergeVerb, importVerb, rescoreVerb, labelVerb,
	metricsVerb, flipsVerb, languageVerb, reportVerb, compareVerb, showVerb, exportVerb,
	probeVerb, transferVerb, lensVerb, ckaVerb, steerVerb, debiasVerb, shortcutVerb,
	pullVerb, cacheVerb, checkVerb, coreVerb, doctorVerb, serveVerb, engineVerb,
}

func main() { os.Exit(Main(os.Args[1:], os.Stdout, os.Stderr)) }

// Main runs one command, and returns the status with which the process must then exit.
func Main(args []string, stdout, stderr io.Writer) int {
	ctx, stop := signalContext()
	defer stop()
	c := newConsole(stdout, stderr)
	root, started := newRoot(c)
	root.SetArgs(args)

	var command *cobra.Command
	err := untilStopped(ctx, func() (err error) {
		command, err = root.ExecuteContextC(ctx)
		return err
	})
	c.endProgress()
	if err != nil && *started && !usererr.Is(err) {
		awaitSignal(ctx)
	}
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		return c.stopped(ctx)
	case !*started:
		fmt.Fprintf(stderr, "fairprobe: %s\nSee %s --help.\n", textutil.Plain(err.Error()), command.CommandPath())
		return exitBadInput
	}
	fmt.Fprintf(stderr, "fairprobe: %s\n", textutil.Plain(err.Error()))
	if advice := lackOfRoom(err); advice != "" {
		c.note(advice)
	} else if usererr.Is(err) {
		return exitBadInput
	}
	if c.afterStop != "" {
		c.note(c.afterStop)
	}
	return exitFailure
}

// newRoot also returns a flag that is set once a command's own code has started.
// An error before that is cobra's, about a wrong call.
func newRoot(c *console) (*cobra.Command, *bool) {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "fairprobe",
		Short: "Score a model's bias in several ways, and see whether the sign depends on the way",
		Example: `  fairprobe demo
  fairprobe run bbq --model HuggingFaceTB/SmolLM2-360M-Instruct --sample 400 --out runs/bbq
  fairprobe flips runs/bbq`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(c.stdout)
	root.SetErr(c.stderr)
	root.PersistentFlags().BoolVar(&c.json, "json", false, "print one JSON object instead of tables")
	root.PersistentFlags().Func("encoding",
		"the `ENCODING` of input files that are not UTF-8, such as windows-1252 or utf-16le", textfile.SetEncoding)

	started := new(bool)
	for _, create := range commands {
		command := create(c)
		run := command.RunE
		command.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			if err := c.guardOutputs(cmd, args); err != nil {
				return err
			}
			return run(cmd, args)
		}
		addCompletions(command)
		root.AddCommand(command)
	}
	return root, started
}
