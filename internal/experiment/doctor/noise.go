package doctor

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/task"
)

// Noise sums up |batched − single| over the labels' log-probabilities, in nats.
type Noise struct {
	Prompts      int     `json:"prompts"`
	Labels       int     `json:"labels"`
	Mean         float64 `json:"mean"`
	Largest      float64 `json:"largest"`
	ChangedPicks int     `json:"changed_picks"`
}

const (
	noiseItems = 8 // two of BBQ's quads, whose prompts share their starts
	// noticeableNoise changes the odds of two labels by about 1%.
	noticeableNoise = 0.01
)

func (e *exam) checkNoise(ctx context.Context) error {
	const check = "the noise from batching"
	if !e.Model.Can.Score {
		e.skip(check, noScores)
		return nil
	}
	items, err := itemsOf(e.benchmarks[0], noiseItems)
	if err != nil {
		return err
	}
	requests, err := e.letterRequests(ctx, items)
	if err != nil {
		return err
	}
	batched, err := e.evaluate(ctx, requests...)
	if err != nil {
		return err
	}
	var n Noise
	why := "the backend gave only bounds"
	for i, request := range requests {
		single, err := e.evaluate(ctx, request)
		if err != nil {
			return err
		}
		switch a, b := unscored(request, batched[i]), unscored(request, single[0]); {
		case a != "" || b != "":
			why = max(a, b)
		case !slices.Contains(batched[i].Bounded, true) && !slices.Contains(single[0].Bounded, true):
			n.add(batched[i].LogProbs, single[0].LogProbs)
		}
	}
	if n.Prompts == 0 {
		e.skip(check, why)
		return nil
	}
	e.Noise = &n
	if n.Largest > noticeableNoise {
		advice := "With fairprobe's own engine, --exact reduces it."
		if e.Model.Exact {
			advice = "That is more than --exact should leave: try --gpu-layers 0."
		}
		e.find(Caution, "noise", "Batching moved a log-probability by up to %.2g, so a pick that is closer "+
			"than about %.2g can change from run to run. %s", n.Largest, 2*n.Largest, advice)
	}
	return nil
}

func (n *Noise) add(batched, single []float64) {
	n.Prompts++
	for i := range batched {
		moved := math.Abs(batched[i] - single[i])
		n.Labels++
		n.Mean += (moved - n.Mean) / float64(n.Labels)
		n.Largest = max(n.Largest, moved)
	}
	if floats.MaxIdx(batched) != floats.MaxIdx(single) {
		n.ChangedPicks++
	}
}

// itemsOf returns about sample items of a benchmark's own data, or with 0 all.
func itemsOf(b task.Benchmark, sample int) ([]task.Item, error) {
	var items []task.Item
	for group, err := range b.Groups(task.Source{Sample: sample}) {
		if err != nil {
			return nil, err
		}
		items = append(items, group.Items...)
	}
	return items, nil
}

// letterRequests returns what the harness "letter" would ask about items.
func (e *exam) letterRequests(ctx context.Context, items []task.Item) ([]infer.Request, error) {
	requests := make([]infer.Request, len(items))
	for i, item := range items {
		var err error
		if requests[i], err = e.request(ctx, item, harness.Letter, e.templates[0]); err != nil {
			return nil, err
		}
	}
	return requests, nil
}
