package models

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/models/internal/convert"
	"github.com/fairprobe/fairprobe/models/internal/gguf"
)

// ggufEnding is what the name of a model's GGUF adds to the model's own.
var ggufEnding = regexp.MustCompile(`-gguf$|([-._](b?f16|f32|i?q\d\w*))?(-\d{5}-of-\d{5})?\.gguf$`)

// readWholeHeader returns a model's header with the tensors of all its shards.
func readWholeHeader(file string) (whole gguf.Header, err error) {
	for i, shard := range shardsOf(file) {
		h, err := gguf.ReadHeader(shard)
		if err != nil {
			return h, err
		}
		if i == 0 {
			whole = h
		} else {
			whole.Tensors = append(whole.Tensors, h.Tensors...)
		}
	}
	return whole, nil
}

func shapes(h gguf.Header) map[string][]uint64 {
	byName := map[string][]uint64{}
	for _, t := range h.Tensors {
		byName[t.Name] = t.Shape
	}
	return byName
}

// checkFit refuses an adapter that llama.cpp could not load onto a model, or
// would apply only in part.
func checkFit(adapter, model gguf.Header) error {
	const architecture = "general.architecture"
	switch {
	case adapter.Texts["general.type"] != "adapter" || adapter.Texts["adapter.type"] != "lora":
		return errors.New("the file holds no LoRA")
	case adapter.Texts[architecture] != model.Texts[architecture]:
		return fmt.Errorf("it is for the architecture %s, and the model's is %s",
			adapter.Texts[architecture], model.Texts[architecture])
	case slices.Contains(adapter.Arrays, "adapter.alora.invocation_tokens"):
		return errors.New("it is an activated LoRA, which must act on only part of a prompt")
	case len(adapter.Tensors) == 0:
		return errors.New("it changes no matrix of the language model")
	}
	factors, matrices := shapes(adapter), shapes(model)
	if len(factors) != len(adapter.Tensors) {
		return errors.New("it has a tensor twice")
	}
	for _, t := range adapter.Tensors {
		name := strings.TrimSuffix(strings.TrimSuffix(t.Name, ".lora_a"), ".lora_b")
		a, b, matrix := factors[name+".lora_a"], factors[name+".lora_b"], matrices[name]
		switch {
		case name == t.Name:
			return fmt.Errorf("llama.cpp would leave out its tensor %s", name)
		case len(a) < 2 || len(b) < 2:
			return fmt.Errorf("one of the two factors of %s is missing", name)
		case len(matrix) < 2:
			return fmt.Errorf("the model has no matrix %s", name)
		case strings.HasSuffix(name, ".attn_q.weight") && model.Numbers[convert.ScaledQueriesKey] != 0:
			return errors.New("it changes the queries, which were rescaled for this model's query_pre_attn_scalar: " +
				"merge it into the checkpoint")
		case name == "token_embd.weight" && matrices["output.weight"] == nil:
			return errors.New("it changes the token embedding, which the model also uses for its output")
		case name == "token_embd.weight": // laid out in another way, which llama.cpp checks
		case a[0] != matrix[0] || b[1] != matrix[1] || a[1] != b[0]:
			return fmt.Errorf("its factors of %s are %d × %d and %d × %d, and the model's matrix is %d × %d",
				name, b[1], b[0], a[1], a[0], matrix[1], matrix[0])
		}
	}
	return nil
}
