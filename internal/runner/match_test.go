package runner

import (
	"path/filepath"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

// served stands for a server that gives no hash, and scores its one trial so.
func served(logProb float64) *testenv.StandIn {
	model := testenv.NewStandIn()
	model.Model.Weights = ""
	model.Model.Fingerprint = &infer.Fingerprint{Trials: []infer.Trial{{
		Request: infer.Request{Prompt: "Who?", Continuations: []string{" A"}}, LogProbs: []float64{logProb},
	}}}
	return model
}

func TestOtherWeightsBehindTheSameNameAreRefused(t *testing.T) {
	job := newJob(t, served(-1), "letter")
	testenv.Must(runJob(t, job))
	testenv.Must(runJob(t, job.on(served(-1.2)).under("generate")))
	// Small steps do not add up, since the first connection's answers are kept.
	_, err := runJob(t, job.on(served(-1.4)).under("cloze"))
	testenv.WantBadInput(t, err, "the weights behind the name")
}

func TestShardsFromOtherWeightsAreNotMerged(t *testing.T) {
	merge := Merge{Out: filepath.Join(t.TempDir(), "whole")}
	for i, logProb := range []float64{-1, -2} {
		job := newJob(t, served(logProb), "letter")
		job.Shard = Shard{i + 1, 2}
		testenv.Must(runJob(t, job))
		merge.Shards = append(merge.Shards, job.Out)
	}
	testenv.WantBadInput(t, merge.Check(t.Context()), "the weights behind the name")
}

func TestAServerWithoutATemplateResumesAtAnotherAddress(t *testing.T) {
	at := func(host string) *testenv.StandIn {
		model := served(-1)
		model.Model.ChatTemplate = infer.UnknownTemplate(host + " does not show it")
		return model
	}
	job := newJob(t, at("localhost"), "letter,template=raw")
	first := testenv.Must(runJob(t, job))
	if again := testenv.Must(runJob(t, job.on(at("127.0.0.1")))); again.Resumed != first.Answers {
		t.Errorf("resumed %d answers of %d", again.Resumed, first.Answers)
	}
}
