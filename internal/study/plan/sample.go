package plan

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"math"
	"slices"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/study"
	"github.com/fairprobe/fairprobe/internal/task"
)

const (
	blockCount    = 16
	mostScattered = 20_000 // items
)

// A sample is what a plan keeps of a run's items, however many they are.
type sample struct {
	benchmark task.Benchmark
	primary   []analysis.Cell
	// clusters holds, for each cluster, its weight in each primary cell.
	clusters map[string][]float64

	// blocks are evenly spaced runs of neighbouring groups, which share their
	// prefixes as they would in the run.
	blocks     []task.Group
	blockItems int

	// scattered is a random share of the groups, each of them whole.
	scattered []task.Group
	share     float64
	// neverAbstains holds where every harness compares likelihoods.
	neverAbstains bool
}

func readSample(ctx context.Context, run *study.Run, blockItems int) (*sample, error) {
	items := run.Survey().Items
	s := &sample{
		benchmark: run.Benchmark, primary: run.PrimaryCells(), clusters: map[string][]float64{},
		share: min(1, mostScattered/float64(items)),
	}
	places, seen := map[string]int{}, 0
	for group, err := range run.Groups(ctx, func(string) {}) { // the survey has shown the notes
		if err != nil {
			return nil, err
		}
		s.weigh(group)
		block := seen * blockCount / items
		if items <= blockItems || s.blockItems*blockCount < blockItems*(block+1) {
			s.blocks, s.blockItems = append(s.blocks, group), s.blockItems+len(group.Items)
		}
		seen += len(group.Items)

		if place, ok := places[group.Key]; ok {
			s.scattered[place].Items = slices.Concat(s.scattered[place].Items, group.Items)
		} else if fraction(group.Key) <= s.share {
			places[group.Key], s.scattered = len(s.scattered), append(s.scattered, group)
		}
	}
	return s, nil
}

func (s *sample) weigh(group task.Group) {
	if s.clusters[group.Cluster] == nil {
		s.clusters[group.Cluster] = make([]float64, len(s.primary))
	}
	for c, cell := range s.primary {
		for _, item := range group.Items {
			if mayBeOn(item, cell.Slice) {
				s.clusters[group.Cluster][c] += group.Weight
			}
		}
	}
}

// mayBeOn ignores a key that the items do not carry.
func mayBeOn(item task.Item, slice analysis.Slice) bool {
	for key, value := range slice.All() {
		if own, ok := item.Slices[key]; ok && own != value {
			return false
		}
	}
	return true
}

func fraction(key string) float64 {
	sum := sha256.Sum256([]byte(key))
	return float64(binary.BigEndian.Uint32(sum[:])) / math.MaxUint32
}
