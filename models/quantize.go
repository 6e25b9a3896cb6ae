package models

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/models/internal/gguf"
	"github.com/fairprobe/fairprobe/models/internal/llamacpp"
)

// quantizations are the types of llama-quantize that need no importance matrix.
var quantizations = []string{
	"F16", "BF16", "Q8_0", "Q6_K", "Q5_K_M", "Q5_K_S", "Q5_1", "Q5_0", "Q4_K_M", "Q4_K_S", "Q4_1", "Q4_0",
	"IQ4_NL", "IQ4_XS", "Q3_K_L", "Q3_K_M", "Q3_K_S", "Q2_K",
}

// Check returns the error that Resolve would give for these options, whatever the model.
func (o Options) Check() error {
	o.Quantize = strings.ToUpper(o.Quantize)
	switch {
	case o.Quantize == "":
		return nil
	case o.Exact:
		return usererr.Errorf("a model can't be both exact and quantised to %s", o.Quantize)
	case !slices.Contains(quantizations, o.Quantize):
		return usererr.Errorf("unknown quantisation %q: want one of %s", o.Quantize, strings.Join(quantizations, ", "))
	}
	return nil
}

// retype stores a model's weights in another type, with llama-quantize.
func (r resolver) retype(ctx context.Context, source Model, to string) (Model, error) {
	runtime, err := FindRuntime(ctx, RuntimeOptions{Dir: r.Runtime, Progress: r.Progress, Note: r.Note})
	if err != nil {
		return Model{}, err
	}
	recipe := []string{fmt.Sprintf("llama-quantize build=%d type=%s", runtime.Build, to), source.SHA256}
	return r.derive(ctx, to, recipe, func(path string) error {
		program, ok := llamacpp.Installation(runtime).Program("llama-quantize")
		if !ok {
			return usererr.Errorf("writing %s as %s needs llama-quantize, which the runtime in %s lacks",
				r.name, to, runtime.Libraries)
		}
		r.report.Notef("writing %s as %s", r.name, to)
		if err := llamacpp.Run(ctx, program, source.Path, path, to); err != nil {
			return err
		}
		if to != "F32" {
			return nil
		}
		// llama-quantize leaves some kinds of tensor as they are.
		narrowest, err := checkShards([]string{path})
		if err == nil && narrowest != gguf.F32 {
			return usererr.Errorf("%s can't be made exact: llama-quantize leaves some of its tensors in %s",
				r.name, narrowest)
		}
		return err
	})
}
