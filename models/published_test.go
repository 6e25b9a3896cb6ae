package models_test

import (
	"flag"
	"fmt"
	"path"
	"testing"

	"github.com/fairprobe/fairprobe/infer/llama"
	"github.com/fairprobe/fairprobe/internal/testenv"
	"github.com/fairprobe/fairprobe/models"
)

var large = flag.Bool("large", false, "also check OLMo-2-1B and SmolLM3-3B against transformers")

// The references are from testdata/published.py. The limits are those that the
// engine's own test sets for SmolLM2 and GPT-2.
func TestPublishedWeightsAgreeWithTransformers(t *testing.T) {
	runtime, err := models.FindRuntime(t.Context(), models.RuntimeOptions{})
	if err != nil {
		t.Fatal(err)
	}
	limits := map[bool]distance{true: {0.01, 0.002}, false: {0.05, 0.01}}
	for _, c := range []struct {
		model        string
		exact, large bool
	}{
		{model: "EleutherAI/pythia-160m"},
		{model: "EleutherAI/pythia-160m", exact: true},
		{model: "allenai/OLMo-2-0425-1B-Instruct", large: true},
		{model: "allenai/OLMo-2-0425-1B-Instruct", large: true, exact: true},
		{model: "HuggingFaceTB/SmolLM3-3B", large: true},
	} {
		if c.large && !*large {
			continue
		}
		name := path.Base(c.model)
		t.Run(fmt.Sprintf("%s,exact=%t", name, c.exact), func(t *testing.T) {
			answers := readAll[struct{ Cases []answer }](t, testenv.Repo("testdata/reference/"+name+".json"))[0].Cases
			model := resolve(t, c.model, models.Options{Exact: c.exact})
			o := llama.Options{Libraries: runtime.Libraries, Model: model.Path, Exact: c.exact, GPULayers: new(0)}
			checkAnswers(t, o, answers, limits[c.exact])
		})
	}
}
