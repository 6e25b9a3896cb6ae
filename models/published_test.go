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
	names := []string{"EleutherAI/pythia-160m"}
	if *large {
		names = append(names, "allenai/OLMo-2-0425-1B-Instruct", "HuggingFaceTB/SmolLM3-3B")
	}
	limits := map[bool]distance{true: {0.01, 0.002}, false: {0.05, 0.01}}
	for _, name := range names {
		file := testenv.Repo("testdata/reference/" + path.Base(name) + ".json")
		for _, exact := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s,exact=%t", path.Base(name), exact), func(t *testing.T) {
				answers := readAll[struct{ Cases []answer }](t, file)[0].Cases
				model := resolve(t, name, models.Options{Exact: exact})
				o := llama.Options{Libraries: runtime.Libraries, Model: model.Path, Exact: exact, GPULayers: new(0)}
				checkAnswers(t, o, answers, limits[exact])
			})
		}
	}
}
