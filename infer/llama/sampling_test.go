package llama

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/fairprobe/fairprobe/infer"
)

func TestDrawsFollowTheTemperedDistribution(t *testing.T) {
	p := prediction{output: output{logits: []float32{0, 2 * math.Ln2, float32(math.Inf(-1))}}, best: 1}
	var counts [3]float64
	for prompt := range int32(9000) {
		s := sampling{temperature: 2, seed: 1}
		counts[s.choose(p, s.newRandom([]int32{7, prompt}))]++
	}
	if math.Abs(counts[0]-3000) > 180 || counts[2] > 0 { // four standard deviations
		t.Errorf("drew %v, want about 3000, 6000 and 0", counts)
	}
}

func TestASampleDependsOnItsSeedAndNotOnItsCall(t *testing.T) {
	varied := false
	check(t, 100, func(t *rapid.T) {
		requests := drawRequests(t, "abcd", fakeInfo.Layers)
		for seed := range uint32(4) {
			requests = append(requests, infer.Request{Prompt: requests[0].Prompt,
				Generate: &infer.Generate{MaxTokens: 2, Temperature: 5 * float64(min(seed, 1)), Seed: seed}})
		}
		jobs := newJobs(requests, letters, &fakeInfo)
		l := drawLimits(t, jobs)
		l.forks = rapid.Bool().Draw(t, "forks")
		results := runJobs(t, &fakeDecoder{limits: l}, letters, l, jobs)
		var drawn []string
		for i := len(requests) - 4; i < len(requests); i++ {
			single := runJobs(t, &fakeDecoder{limits: l}, letters, l, newJobs(requests[i:i+1], letters, &fakeInfo))
			if diff := answersDiff(single[0], results[i], 0); diff != "" {
				t.Fatalf("request %d (-alone +batched):\n%s", i, diff)
			}
			drawn = append(drawn, results[i].Text)
		}
		varied = varied || len(slices.Compact(drawn)) > 2
	})
	if !varied {
		t.Error("different seeds never gave different texts")
	}
}
