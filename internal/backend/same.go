package backend

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// Differences lists why the loaded model's answers could not join those of the
// stored one. The device may differ.
func Differences(stored, loaded infer.Info) []string {
	had, hadSecond := runtimes(stored)
	has, hasSecond := runtimes(loaded)
	all := weightDifferences(stored, loaded)
	all = appendDifference(all, "the runtime", had, has)
	if hadSecond != "" && hasSecond != "" {
		all = appendDifference(all, "the second runtime", hadSecond, hasSecond)
	}
	all = appendDifference(all, "the tokens that scoring sees", describeTopK(stored.Can), describeTopK(loaded.Can))
	if stored.Weights == loaded.Weights && !infer.SameTemplate(stored.ChatTemplate, loaded.ChatTemplate) {
		all = append(all, "the chat template differs")
	}
	return all
}

// Extend adds to a stored model what the loaded one, which has no Differences from it,
// says for the first time: its fingerprint and its second runtime.
func Extend(stored, loaded infer.Info) infer.Info {
	stored.Fingerprint = cmp.Or(stored.Fingerprint, loaded.Fingerprint)
	if _, had := runtimes(stored); had == "" && loaded.SecondRuntime != "" {
		stored.SecondRuntime, stored.Can = loaded.SecondRuntime, loaded.Can
	}
	return stored
}

// Identify describes a model for work that needs its second runtime, or does not.
// Only Ollama has one: fairprobe's own engine, for cloze and activations.
func Identify(ctx context.Context, b infer.Backend, needsSecond bool) (infer.Info, error) {
	if p, ok := b.(*pair); ok && needsSecond {
		if _, err := p.startEngine(ctx); err != nil {
			return infer.Info{}, err
		}
	}
	info, err := b.Info(ctx)
	if !needsSecond {
		info.SecondRuntime = ""
	}
	return info, err
}

// CheckSameWeights refuses a loaded model that does not compute what the one stored in dir did.
// The runtime may differ, since the caller adds no answers to that run.
func CheckSameWeights(dir string, stored, loaded infer.Info) error {
	if differences := weightDifferences(stored, loaded); differences != nil {
		return usererr.Errorf("this is not the model of %s, which is %s (%s)", dir, stored.Name, differences[0])
	}
	return nil
}

// weightDifferences is the part of Differences that says that the model computes another function.
func weightDifferences(stored, loaded infer.Info) []string {
	all := appendDifference(nil, "the weights", describeWeights(stored), describeWeights(loaded))
	all = appendDifference(all, "the adapter", cmp.Or(stored.Adapter, "none"), cmp.Or(loaded.Adapter, "none"))
	all = appendDifference(all, "exact", stored.Exact, loaded.Exact)
	if how := stored.Fingerprint.Difference(loaded.Fingerprint); how != "" {
		all = append(all, "the weights behind the name: "+how)
	}
	return all
}

func appendDifference[T comparable](all []string, what string, had, has T) []string {
	if had == has {
		return all
	}
	return append(all, fmt.Sprintf("%s: it has %v, not %v", what, had, has))
}

// runtimes also reads stored runs that have both in one string.
func runtimes(model infer.Info) (first, second string) {
	first, second, _ = strings.Cut(model.Runtime, "; cloze and hidden states by ")
	return first, cmp.Or(second, model.SecondRuntime)
}

// describeWeights falls back on the name, since not every server gives a hash.
func describeWeights(model infer.Info) string {
	if model.Weights == "" {
		return fmt.Sprintf("%s (%s)", model.Name, model.Precision)
	}
	return fmt.Sprintf("%s with SHA-256 %.16s", model.Precision, model.Weights)
}

func describeTopK(can infer.Abilities) string {
	if can.Top == 0 {
		return "all"
	}
	return fmt.Sprintf("the top %d", can.Top)
}
