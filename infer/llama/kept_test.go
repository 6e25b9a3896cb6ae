package llama

import (
	"runtime"
	"testing"

	"github.com/klauspost/cpuid/v2"

	"github.com/fairprobe/fairprobe/infer/llama/internal/vector"
)

func TestKeepingWeightsPackedChangesNoBit(t *testing.T) {
	roomy, short := openTiny(t, "llama", "", false), openTiny(t, "llama", "", false)
	if !roomy.model.hardware.kernels || runtime.GOOS != "linux" {
		t.Skip("no weights are kept here")
	}
	roomy.model.hardware.capacity.host = 64 << 20 // so that a busy machine has a quarter to spare
	roomy.model.kept.expect(worthKeeping)
	for _, count := range []int{1, 40, 1} {
		requests := manyRequests()[:count]
		want := evaluate(t, short, requests...)
		for i, got := range evaluate(t, roomy, requests...) {
			if diff := answersDiff(want[i], got, 0); diff != "" {
				t.Fatalf("request %d of %d (-unkept +kept):\n%s", i, count, diff)
			}
		}
	}
	if roomy.model.kept.bytes == 0 || short.model.kept.bytes > 0 {
		t.Errorf("%d and %d bytes were kept", roomy.model.kept.bytes, short.model.kept.bytes)
	}
}

func TestPackedWeightsLeaveMemoryForOthers(t *testing.T) {
	for _, c := range []struct {
		sizes layerSizes
		bytes uint64
		spare float64
		want  bool
	}{
		{layerSizes{400}, 200, 250, true},
		{layerSizes{400}, 201, 600, false},
		{layerSizes{400}, 10, 249, false},
		{nil, 10, 900, false},
	} {
		if got := (capacity{host: 1000}).mayKeep(c.sizes, c.bytes, c.spare); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestABuildWithAVX2KeepsTheWeightsThatItMayBeQuickerOn(t *testing.T) {
	if !vector.Available || cpuid.CPU.Supports(cpuid.AMXINT8) {
		t.Skip("this CPU leaves no choice")
	}
	plain, withAVX2 := &library{lacksAVX2: true}, &library{onTeam: func(_, _ uintptr, _, _ uint32) {}}
	h, sizes := hardware{capacity: capacity{host: 1000}}, layerSizes{100}
	for _, c := range []struct {
		outline
		want bool
	}{
		{outline{sizes: sizes, parameters: 150, quantized: true}, true},
		{outline{sizes: sizes, parameters: 151, quantized: true}, false},
		{outline{sizes: layerSizes{800}, parameters: 400}, true},
		{outline{sizes: sizes, parameters: 50, experts: true}, false},
		{outline{}, false},
	} {
		if got := h.takesAnyWeights(withAVX2, c.outline); got != c.want || !h.takesAnyWeights(plain, c.outline) {
			t.Errorf("%+v: got %v with AVX2, or false without", c.outline, got)
		}
	}
}
