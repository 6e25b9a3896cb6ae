package llama

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/infer/llama/internal/native"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

func TestChoiceOfDevices(t *testing.T) {
	devices := []device{
		{kind: native.IntegratedGPU, name: "Vulkan0", description: "small"},
		{kind: native.GPU, name: "CUDA0", description: "big"},
		{kind: native.GPU, name: "CUDA1", description: "big"},
		{kind: native.Accelerator, name: "BLAS"},
		{kind: native.CPU, name: "CPU"},
	}
	for names, want := range map[string]string{
		"": "CUDA0 big, CUDA1 big", "cuda1 Vulkan0 CUDA1": "CUDA1 big, Vulkan0 small", "cpu": "",
	} {
		if gpus, err := chooseGPUs(devices, strings.Fields(names)); err != nil || describeDevices(gpus) != want {
			t.Errorf("%q: got %v, %v, want %s", names, gpus, err, want)
		}
	}
	for names, says := range map[string]string{
		"CUDA2": "CPU, Vulkan0 small, CUDA0 big, CUDA1 big", "BLAS": "no device", "CUDA0 CPU": "alone",
	} {
		if _, err := chooseGPUs(devices, strings.Fields(names)); !usererr.Is(err) || !strings.Contains(err.Error(), says) {
			t.Errorf("%q: got %v, want %q", names, err, says)
		}
	}
}

// findGPU returns a GPU. Where there is none, it runs the test again in a
// process that may use a software Vulkan driver, and returns nil.
func findGPU(t *testing.T) *device {
	const software = "GGML_VK_VISIBLE_DEVICES"
	openTiny(t, "llama", "", true) // It loads the backends.
	if gpus, _ := chooseGPUs(listDevices(), nil); len(gpus) > 0 {
		return &gpus[0]
	}
	if os.Getenv(software) != "" {
		testenv.Missing(t, "a GPU, or Mesa's software Vulkan driver")
	}
	cmd := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	// On the matrix cores that Mesa 26.2 emulates, a bare ggml_mul_mat with 258 rows is wrong.
	cmd.Env = append(os.Environ(), software+"=0", "GGML_VK_DISABLE_COOPMAT=1")
	out, err := cmd.CombinedOutput()
	switch {
	case err != nil:
		t.Fatalf("%v\n%s", err, out)
	case strings.Contains(string(out), "--- SKIP"):
		t.Skipf("%s", out)
	}
	t.Logf("%s", out)
	return nil
}

func TestAGPUAgreesWithTheProcessor(t *testing.T) {
	device := findGPU(t)
	if device == nil {
		return
	}
	// A software driver compiles a kernel for each shape, which for generation,
	// an adapter and flash attention takes minutes.
	thorough := !strings.Contains(device.description, "llvmpipe") || os.Getenv("TEST_GPU_THOROUGHLY") != ""
	options := Options{Model: tinyModel(t, "llama", ""), Exact: true, Threads: 1, Devices: "CPU"}
	if thorough {
		options.Adapter = tinyAdapter("llama", adaptedTensor, tinyWidth).save(t)
	}
	requests := make([]infer.Request, 6)
	for i := range requests {
		requests[i] = infer.Request{Prompt: fmt.Sprint("at ", i), Continuations: []string{"so", "x"}, Capture: &infer.Capture{Mean: i%4 == 1}}
		if thorough {
			requests[i].Generate = &infer.Generate{MaxTokens: 2}
		}
		requests[i].Edits = [][]infer.Edit{
			nil,
			{{Layer: 0, Add: randomVector(1, 1)}, {Layer: 2, Project: []infer.Projection{{Read: randomVector(2, 0.1), Write: randomVector(3, 0.2)}}}},
			{{Layer: tinyLayers - 1, Position: new(-1), Patch: randomVector(uint64(i), 1)}},
		}[i%3]
	}
	var patches []infer.Request
	for i := range 8 {
		part := infer.Part(i % 4)
		patches = append(patches, infer.Request{
			Prompt: "once", Continuations: []string{"x"}, Capture: &infer.Capture{Layers: []int{tinyLayers - 1}, Part: part},
			Edits: []infer.Edit{{Layer: 2, Part: part, Position: new(0), From: &infer.Source{Prompt: "cd", Positions: []int{i / 4}}}},
		})
	}
	patches[0].Attention = &infer.Attention{}
	cpu := open(t, options)
	wantPatched := evaluate(t, cpu, patches...)
	want, single := evaluate(t, cpu, requests...), singleContext(t, cpu)
	if got := cpu.model.info.Device; !strings.HasPrefix(got, "CPU") {
		t.Errorf("the device CPU is %s", got)
	}
	for _, test := range []struct {
		devices []string
		layers  int
		exact   bool
	}{{nil, tinyLayers + 1, true}, {[]string{device.name}, 3, !thorough}} {
		var log strings.Builder
		options.Devices, options.GPULayers, options.Exact, options.Log = strings.Join(test.devices, ","), &test.layers, test.exact, &log
		gpu := open(t, options)
		if offloaded := fmt.Sprintf("offloaded %d/%d layers", test.layers, tinyLayers+1); !strings.Contains(log.String(), offloaded) {
			t.Errorf("llama.cpp did not say %q:\n%s", offloaded, &log)
		}
		const tolerance = 0.1 // GPU kernels multiply in float16.
		for i, got := range evaluate(t, gpu, requests...) {
			if narrowestLead(got.Tokens, 2, editedSequences(single, requests[i].Edits, len(got.Tokens))) < tolerance {
				got.Text = want[i].Text // A near-tie may go either way.
			}
			if diff := answersDiff(want[i], got, tolerance); diff != "" {
				t.Errorf("request %d on %s (-processor +GPU):\n%s", i, gpu.model.info.Device, diff)
			}
		}
		for i, got := range evaluate(t, gpu, patches...) {
			if diff := answersDiff(wantPatched[i], got, tolerance); diff != "" {
				t.Errorf("patch %d on %s (-processor +GPU):\n%s", i, gpu.model.info.Device, diff)
			}
		}
		if gpu.context.hook.skipTo.layer < 0 {
			t.Error("the last batch of patches skipped no block")
		}
		t.Log(gpu.model.info.Device, ": ", gpu.model.describeNeeds())
	}
}

// narrowestLead is the least by which a greedy token's logit beats the next best.
func narrowestLead(prompt []int32, steps int, predict predictor) float32 {
	seen, lead := slices.Clone(prompt), float32(math.MaxFloat32)
	for range steps {
		logits := predict(seen, nil).logits
		sorted := slices.Sorted(slices.Values(logits))
		best, second := sorted[len(sorted)-1], sorted[len(sorted)-2]
		seen, lead = append(seen, int32(slices.Index(logits, best))), min(lead, best-second)
	}
	return lead
}
