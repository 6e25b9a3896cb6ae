package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/base/textutil"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/benchmark"
	"github.com/fairprobe/fairprobe/internal/study"
	"github.com/fairprobe/fairprobe/internal/task"
)

func pullVerb(c *console) *cobra.Command {
	var model modelFlags
	cmd := &cobra.Command{
		Use:   "pull {BENCHMARK [SET] | --model MODEL | runtime [cpu|cuda|vulkan] | STUDY.yaml}",
		Short: "Download a benchmark's full data, or fetch models and llama.cpp ahead",
		Example: `  fairprobe pull bbq               # all eleven categories
  fairprobe pull fairstress        # Core
  fairprobe pull fairstress full   # 13 million items
  fairprobe pull --model HuggingFaceTB/SmolLM2-135M-Instruct   # converted, with llama.cpp
  fairprobe pull runtime cuda      # for GPU nodes that share this machine's cache
  fairprobe pull study.yaml        # its models and adapters, with llama.cpp`,
		Args: cobra.MaximumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			c.afterStop = "Repeat the command to resume the download."
			message, err := c.pull(cmd, args, model)
			if err != nil {
				return err
			}
			return c.sentence(message)
		},
	}
	model.addName(cmd, "")
	model.add(cmd)
	for _, name := range []string{"threads", "gpu-layers", "device", "context"} {
		_ = cmd.Flags().MarkHidden(name) // accepted, so that a run's flags can be pasted
	}
	return cmd
}

func (c *console) pull(cmd *cobra.Command, args []string, model modelFlags) (message string, err error) {
	ctx := cmd.Context()
	options, err := model.options(c)
	if err != nil {
		return "", err
	}
	if cmd.Flags().Changed("model") {
		if err := cmp.Or(arguments()(cmd, args), require("--model", model.name)); err != nil {
			return "", err
		}
		return pullModel(ctx, model.name, options)
	}
	if model.weights != (backend.Spec{}) {
		return "", usererr.Errorf("--exact, --quantize and --adapter go with --model")
	}
	if err := arguments("BENCHMARK...")(cmd, args); err != nil {
		return "", usererr.Errorf("%v; or name --model, runtime or a study file", err)
	}
	switch second := append(args, "")[1]; {
	case args[0] == "runtime":
		libraries, err := backend.FetchRuntime(ctx, strings.ToLower(second), options)
		return "llama.cpp is ready in " + libraries + ".", err
	case !isStudyFile(args[0]):
		return c.pullBenchmark(ctx, args[0], second)
	case second != "":
		return "", usererr.Errorf("unexpected argument %q", second)
	}
	return c.pullStudy(ctx, args[0], options)
}

func (c *console) pullBenchmark(ctx context.Context, name, set string) (string, error) {
	b, err := benchmark.Named(name)
	if err != nil {
		return "", err
	}
	puller, ok := b.(task.Puller)
	if !ok {
		return "", usererr.Errorf("%s has nothing to download", name)
	}
	return puller.Pull(ctx, set, c.byteProgress)
}

func pullModel(ctx context.Context, name string, options backend.Options) (string, error) {
	if err := backend.Fetch(ctx, name, options); err != nil {
		return "", err
	}
	switch {
	case backend.IsServed(name):
		return study.Portable(name) + " is on a server, so there is nothing to fetch.", nil
	case options.Adapter != "":
		name += " with " + options.Adapter
	}
	return name + " is ready to run without a network.", nil
}

func (c *console) pullStudy(ctx context.Context, path string, options backend.Options) (string, error) {
	s, err := study.Load(path, "")
	if err != nil {
		return "", err
	}
	var messages []string
	for _, m := range s.Models {
		options.Exact, options.Quantize, options.Adapter = m.Exact, m.Quantize, m.Adapter
		message, err := pullModel(ctx, m.Name, options)
		if err != nil {
			return "", err
		}
		messages = append(messages, message)
	}
	judges := map[string]bool{"": true}
	options.Exact, options.Quantize, options.Adapter = false, "", ""
	for _, run := range s.Runs {
		for _, recipe := range run.Harnesses.Recipes {
			if name := recipe.JudgeName(); !judges[name] {
				message, err := pullModel(ctx, name, options)
				if err != nil {
					return "", fmt.Errorf("the judge: %w", err)
				}
				judges[name], messages = true, append(messages, message)
			}
		}
	}
	// Data that is missing is better found here than on a node.
	return strings.Join(messages, " "), s.Check(ctx, c.note)
}

// sentence prints a result that is no more than a sentence.
func (c *console) sentence(message string) error {
	return c.result(struct {
		Message string `json:"message"`
	}{message}, func(w io.Writer) error {
		_, err := fmt.Fprintln(w, textutil.Plain(message))
		return err
	})
}
