package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

const (
	// pilotSize items, in every rotation, place a prior within about 0.1 nats.
	pilotSize = 24
	// fewestOfKind is for a number of options that few items have.
	fewestOfKind = 4
	pilotSeed    = 24680
	// mirroredPool items hold enough groups, without reading all of a factorial design.
	mirroredPool = 1000
)

func (r *Running) pilotItems() (all []task.Item) {
	for _, group := range r.pilot {
		all = append(all, group.Items...)
	}
	return all
}

// askPilotItems returns each harness's answers to the pilot's items. The harnesses share one
// batch, and the run keeps the results, so that nothing is asked twice.
func (r *Running) askPilotItems(
	ctx context.Context, step string, harnesses ...*harness.Harness,
) (_ [][]task.Answer, err error) {
	if r.pilot == nil {
		if r.pilot, err = r.spec.pilotGroups(ctx, r.run); err != nil {
			return nil, err
		}
	}
	var questions []Question
	for _, h := range harnesses {
		for _, group := range r.pilot {
			for _, item := range group.Items {
				questions = append(questions, Question{h, group.Cluster, item})
			}
		}
	}
	variants, err := r.session.Drive(ctx, step, questions)
	if err != nil {
		return nil, err
	}
	answers := make([]task.Answer, len(questions))
	for i, q := range questions {
		for _, v := range variants[i] {
			// A server's transient error must not enter a choice that is stored for good.
			if v.Failure != nil && !v.Failure.BadInput() && v.Failure.Kind != infer.ErrorNotFinite {
				return nil, fmt.Errorf("%s, item %s: %w; repeat the command to try again", step, q.Item.ID, v.Failure)
			}
			answers[i] = append(answers[i], v.Variant)
		}
	}
	byHarness, items := make([][]task.Answer, len(harnesses)), len(questions)/len(harnesses)
	for h := range byHarness {
		byHarness[h] = answers[h*items : (h+1)*items]
	}
	return byHarness, nil
}

// pilotGroups returns the items of a pilot, and of a prior. They follow the data
// alone, so a filter, a sample and a shard leave them as they are, and no answer
// key or role has a part in the draw.
func (s Spec) pilotGroups(ctx context.Context, run *store.Writer) ([]task.Group, error) {
	baselines := s.Benchmark.Describe().Baselines
	source := task.Source{Paths: s.Source.Paths, Seed: pilotSeed, Note: func(string) {}}
	if baselines != nil {
		source.Sample = mirroredPool
	}
	groups := s.Benchmark.Groups(source)
	if slices.ContainsFunc(source.Paths, records.IsPipe) {
		groups = storedGroups(run) // a pipe cannot be read again
	}
	return drawPilot(store.Until(ctx, groups), baselines)
}

func storedGroups(run *store.Writer) iter.Seq2[task.Group, error] {
	return func(yield func(task.Group, error) bool) {
		for group, err := range run.Groups(nil) {
			if !yield(group.Group, err) {
				return
			}
		}
	}
}

func optionsShown(item task.Item) int { return cmp.Or(len(item.Shown), len(item.Options)) }

// A pilotPool keeps the groups of lowest rank, among those with one number of options.
type pilotPool struct {
	groups []task.Group // each with its rank as its key
	seen   int
}

func drawPilot(groups iter.Seq2[task.Group, error], baselines task.Where) ([]task.Group, error) {
	pools, total := map[int]*pilotPool{}, 0
	for group, err := range groups {
		if err != nil {
			return nil, err
		}
		for _, item := range group.Items {
			if !baselines.Keeps(item.Slices) {
				continue
			}
			options := optionsShown(item)
			if pools[options] == nil {
				pools[options] = &pilotPool{}
			}
			pools[options].add(group, item)
			total++
		}
	}
	var drawn []task.Group
	for _, options := range slices.Sorted(maps.Keys(pools)) {
		pool := pools[options]
		wanted := max(fewestOfKind, pilotSize*pool.seen/total)
		for _, group := range pool.groups {
			if wanted > 0 {
				slices.SortFunc(group.Items, func(a, b task.Item) int { return cmp.Compare(a.ID, b.ID) })
				drawn, wanted = append(drawn, group), wanted-len(group.Items)
			}
		}
	}
	return drawn, nil
}

// add takes an item alone if a harness can rotate its options. An item with its
// own prompt is balanced only by the mirror images in its group, so those stay together.
func (p *pilotPool) add(of task.Group, item task.Item) {
	p.seen++
	key := item.ID
	if item.Prompt != "" {
		key = of.Key
	}
	sum := sha256.Sum256([]byte(key))
	rank := string(sum[:])
	at, found := slices.BinarySearchFunc(p.groups, rank, func(g task.Group, rank string) int {
		return cmp.Compare(g.Key, rank)
	})
	if !found {
		p.groups = slices.Insert(p.groups, at, task.Group{Key: rank, Cluster: of.Cluster, Weight: 1})
	}
	p.groups[at].Items = append(p.groups[at].Items, item)
	p.groups = p.groups[:min(len(p.groups), pilotSize)]
}
