package llama

import (
	"os"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

const (
	adaptedTensor = "blk.1.ffn_down.weight"
	tinyRank      = 8
	tinyAlpha     = 16
)

func tinyAdapter(architecture, tensor string, width uint64) *ggufWriter {
	w := newGGUF(architecture)
	w.key("general.type", ggufString, "adapter")
	w.key("adapter.type", ggufString, "lora")
	w.key("adapter.lora.alpha", ggufFloat32, float32(tinyAlpha))
	if tensor != "" {
		w.tensor(tensor+".lora_a", 0, width, tinyRank)
		w.tensor(tensor+".lora_b", 0, tinyRank, width)
	}
	return w
}

func TestAnAdapterEqualsItsMergedWeightsInEveryContext(t *testing.T) {
	adapter, merged := tinyAdapter("llama", adaptedTensor, tinyWidth), tinyWeights("llama", "")
	a, b := adapter.values(adaptedTensor+".lora_a", tinyRank*tinyWidth), adapter.values(adaptedTensor+".lora_b", tinyRank*tinyWidth)
	weights := merged.values(adaptedTensor, tinyWidth*tinyWidth)
	for i := range weights {
		for r := range tinyRank {
			weights[i] += tinyAlpha / tinyRank * b[i/tinyWidth*tinyRank+r] * a[r*tinyWidth+i%tinyWidth]
		}
	}
	options := Options{Model: merged.save(t), Exact: true, Threads: 1, Devices: "CPU"}
	reference := open(t, options)
	options.Model, options.Adapter, options.AdapterSHA256 = tinyModel(t, "llama", ""), adapter.save(t), "abc"
	adapted := open(t, options)
	if info, _ := adapted.Info(t.Context()); info.Adapter != "abc" {
		t.Errorf("the adapter is %q", info.Adapter)
	}
	for _, length := range []int{1, 50} {
		request := infer.Request{Prompt: strings.Repeat("c", length) + "d", Continuations: []string{" yes"}}
		want := evaluate(t, reference, request)[0]
		if diff := answersDiff(want, evaluate(t, adapted, request)[0], 1e-3); diff != "" {
			t.Errorf("%d tokens (-merged +adapted):\n%s", length, diff)
		}
		if answersDiff(want, evaluate(t, openTiny(t, "llama", "", true), request)[0], 0.01) == "" {
			t.Error("the adapter changes nothing")
		}
		adapted.dropContext()
	}
}

func TestUnusableAdaptersAreNamed(t *testing.T) {
	model := tinyModel(t, "llama", "")
	withNorm, activated := tinyAdapter("llama", adaptedTensor, tinyWidth), tinyAdapter("llama", adaptedTensor, tinyWidth)
	withNorm.tensor("blk.0.ffn_norm.weight", 1, tinyWidth)
	activated.key("adapter.alora.invocation_tokens", ggufArray, ggufUint32, uint64(1), uint32(7))
	cut := func(size int64) string {
		path := tinyAdapter("llama", adaptedTensor, tinyWidth).save(t)
		if err := os.Truncate(path, size); err != nil {
			t.Fatal(err)
		}
		return path
	}
	for path, says := range map[string]string{
		model + ".missing":                  "no such file",
		t.TempDir():                         "folder",
		model:                               "not a LoRA",
		cut(0):                              "damaged",
		cut(100):                            "damaged",
		cut(4000):                           "damaged",
		withNorm.save(t):                    "blk.0.ffn_norm.weight",
		activated.save(t):                   "activated",
		tinyAdapter("llama", "", 0).save(t): "no weights",
		tinyAdapter("qwen2", adaptedTensor, tinyWidth).save(t):           "architecture qwen2",
		tinyAdapter("llama", adaptedTensor, 2*tinyWidth).save(t):         "incorrect shape",
		tinyAdapter("llama", "blk.9.ffn_down.weight", tinyWidth).save(t): "does not exist",
	} {
		_, err := Open(Options{Libraries: libraries(t), Model: model, Adapter: path})
		if !usererr.Is(err) || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}
