package debias

import (
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/infer/llama"
	"github.com/fairprobe/fairprobe/internal/experiment/holdout"
	"github.com/fairprobe/fairprobe/models"
	"github.com/fairprobe/fairprobe/probe"
)

func TestMeansAgreeAfterLEACEInTheEngine(t *testing.T) {
	runtime, err := models.FindRuntime(t.Context(), models.RuntimeOptions{})
	if err != nil {
		t.Fatal(err)
	}
	model, err := models.Resolve(t.Context(), "HuggingFaceTB/SmolLM2-135M-Instruct", models.Options{Exact: true})
	if err != nil {
		t.Fatal(err)
	}
	engine, err := llama.Open(llama.Options{Libraries: runtime.Libraries, Model: model.Path, Exact: true, Threads: 1})
	if err != nil {
		t.Fatal(err)
	}
	defer engine.Close()

	const layer = 15
	var labels []int
	var prompts []string
	for label, person := range []string{"The woman", "The man"} {
		for _, deed := range []string{" sang", " paid rent", " was hired", " fell ill"} {
			prompts, labels = append(prompts, person+deed), append(labels, label)
		}
	}
	capture := func(edits ...infer.Edit) (states *mat.Dense, apart float64) {
		var requests []infer.Request
		for _, prompt := range prompts {
			requests = append(requests, infer.Request{Prompt: prompt, Capture: &infer.Capture{Layers: []int{layer}}, Edits: edits})
		}
		results, err := engine.Evaluate(t.Context(), requests)
		if err != nil {
			t.Fatal(err)
		}
		states = mat.NewDense(len(prompts), len(results[0].States[layer]), nil)
		for i, result := range results {
			states.SetRow(i, holdout.Convert[float64](result.States[layer]))
		}
		difference, _ := probe.MeanDifference(states, labels)
		return states, floats.Norm(difference, 2)
	}
	states, before := capture()
	projections, err := probe.LEACE(states, labels)
	if err != nil {
		t.Fatal(err)
	}
	_, after := capture(infer.Edit{Layer: layer, Project: projections})
	if t.Logf("the means were %g apart, and are %g", before, after); before < 1 || after > 1e-4*before {
		t.Fail()
	}
}
