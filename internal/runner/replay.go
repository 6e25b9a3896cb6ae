package runner

import (
	"context"
	"maps"
	"slices"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/store"
)

// checkByReplay covers a run from before fingerprints, on a server that gives no
// hash of its weights. Some of the run's own requests serve as the trials.
func checkByReplay(ctx context.Context, run *store.Writer, backend infer.Backend, info infer.Info) error {
	stored := run.Manifest().Model
	if stored == nil || stored.Fingerprint != nil || info.Fingerprint == nil {
		return nil
	}
	then, err := storedTrials(ctx, run)
	if err != nil || len(then.Trials) == 0 {
		return err
	}
	requests := make([]infer.Request, len(then.Trials))
	for i, trial := range then.Trials {
		requests[i] = trial.Request
	}
	results, err := backend.Evaluate(ctx, requests)
	if err != nil {
		return err
	}
	var now infer.Fingerprint
	for i, result := range results {
		if result.Error != nil {
			return result.Error
		}
		now.Trials = append(now.Trials, infer.Trial{Request: requests[i], LogProbs: result.LogProbs, Text: result.Text})
	}
	if how := then.Difference(&now); how != "" {
		return mismatch(run.Dir, "model "+stored.Name, "the weights behind the name: "+how)
	}
	return nil
}

// storedTrials takes the first requests of the first answers. It prefers scores to
// replies, which batching changes more often.
func storedTrials(ctx context.Context, run *store.Writer) (*infer.Fingerprint, error) {
	const enough = 16
	harnesses, err := run.Harnesses()
	if err != nil {
		return nil, err
	}
	var keys []string
	for group, err := range store.Until(ctx, run.Groups(harnesses)) {
		if err != nil {
			return nil, err
		}
		if keys = appendFirstRequests(keys, slices.Concat(group.Answers...)); len(keys) >= enough*len(harnesses) {
			break
		}
	}
	exchanges, err := run.Exchanges(keys)
	var scores, replies []infer.Trial
	for _, key := range slices.Sorted(maps.Keys(exchanges)) {
		request, result := exchanges[key].Request, exchanges[key].Result
		trial := infer.Trial{Request: request, LogProbs: result.LogProbs, Text: result.Text}
		switch {
		case result.Error != nil || request.Edits != nil:
		case request.Generate == nil:
			scores = append(scores, trial)
		case request.Generate.Temperature == 0:
			replies = append(replies, trial)
		}
	}
	if scores == nil {
		scores = replies
	}
	return &infer.Fingerprint{Trials: scores[:min(enough, len(scores))]}, err
}
