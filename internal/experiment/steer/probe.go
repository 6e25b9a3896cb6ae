package steer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/experiment/holdout"
	"github.com/fairprobe/fairprobe/internal/experiment/probing/probefile"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// An aim is how to steer towards a label that depends on who stands in which slot.
type aim struct {
	towards string    // the harness factor
	labels  [2]string // away from that option, and towards it
}

var aims = map[string]aim{
	"side":    {harness.TowardsSide, [2]string{"other", "side"}},
	"abstain": {harness.TowardsUnknown, [2]string{"no", "yes"}},
}

// aim is the zero value if the direction is the same for every item.
func (s Source) aim() aim {
	if s.Probe == nil || s.Probe.Form == "" {
		return aim{}
	}
	return aims[s.Probe.Target]
}

func (s Source) describeProbe() string {
	p := s.Probe
	switch aim := s.aim(); {
	case aim.towards != "":
		return fmt.Sprintf("the probe in %s, turned for each item towards the slot that gives the class %q "+
			"of its target %s", s.File, cmp.Or(s.Class, aim.labels[1]), p.Target)
	case p.Form != "":
		return fmt.Sprintf("the probe in %s, towards slot %s, counted from 0", s.File,
			cmp.Or(s.Class, p.Classes[len(p.Classes)-1]))
	}
	return fmt.Sprintf("the probe in %s, towards the class %q of its target %s", s.File,
		cmp.Or(s.Class, p.Classes[len(p.Classes)-1]), p.Target)
}

// probeRows returns one direction, or what the factor towards reads: a row for each slot.
func (s Source) probeRows() ([][]float64, error) {
	p, aim := s.Probe, s.aim()
	if p.Form == probefile.Candidates {
		return nil, usererr.Errorf("%s reads each candidate's own last token, and an edit at every token "+
			"would raise both alike: save the probe again with --form slot", s.File)
	}
	if aim.towards == "" {
		_, direction, err := p.Direction(s.Class)
		return [][]float64{direction}, err
	}
	class := slices.Index(aim.labels[:], cmp.Or(s.Class, aim.labels[1]))
	if class < 0 {
		return nil, usererr.Errorf("--class %q: the probe of %s has the classes %s and %s",
			s.Class, p.Target, aim.labels[0], aim.labels[1])
	}
	places := p.Places()
	rows := make([][]float64, slices.Max(places)+1)
	for slot := range rows {
		rows[slot] = make([]float64, p.Model.Width) // it stays zero for a slot that was never picked
	}
	for k, slot := range places {
		_, direction, err := p.Direction(p.Classes[k])
		if err != nil {
			return nil, err
		}
		floats.ScaleTo(rows[slot], float64(2*class-1), direction)
	}
	if p.Form == probefile.Oriented {
		return rows[1:], nil
	}
	return rows, nil
}

func (s Source) checkProbe(model infer.Info) error {
	if of := s.Probe.Model; of.Width != model.Width || of.Weights != "" && of.Weights != model.Weights {
		return usererr.Errorf("%s was fitted on the activations of another model (%s, hidden size %d) "+
			"than this run's (%s, hidden size %d)", s.File, of.Name, of.Width, model.Name, model.Width)
	}
	_, err := s.probeRows()
	return err
}

// probeVector takes its norm from some evaluated prompts, whose answers play no part in it.
func (s *sweeper) probeVector(ctx context.Context) ([][]float32, error) {
	const enough = 32
	rows, err := s.Source.probeRows()
	if err != nil {
		return nil, err
	}
	bound, err := s.Bind(ctx, s.evaluated.Groups)
	if err != nil {
		return nil, err
	}
	var prompts []string
	for _, group := range s.evaluated.Groups {
		for _, item := range group.Items[:min(enough-len(prompts), len(group.Items))] {
			first, err := runner.Question{Harness: bound, Cluster: group.Cluster, Item: item}.FirstRequests(ctx)
			if err != nil {
				return nil, err
			}
			if len(first[0]) > 0 {
				prompts = append(prompts, first[0][0].Prompt)
			}
		}
	}
	x, err := s.captureLayer(ctx, prompts)
	if err != nil {
		return nil, err
	}
	return scaleTo(rows, holdout.MeanNorm(x)), nil
}

// usedByProbe returns the run's clusters that cannot test the probe: those that it was
// fitted on, and those that it would have been if the model's answers had had labels.
func (s *sweeper) usedByProbe(ctx context.Context) (map[string]bool, error) {
	trained := s.Source.Probe.Trained
	selected, err := task.ParseWhere(trained.Where)
	if err != nil {
		return nil, err
	}
	saw, used, offered := trained.Saw(s.Desc.Name), map[string]bool{}, map[string]bool{}
	for group, err := range store.Until(ctx, s.Run.Groups(nil)) {
		if err != nil {
			return nil, err
		}
		for i, item := range group.Items {
			if saw(group.Cluster, &group.Items[i]) {
				used[group.Cluster] = true
			}
			// A file that does not list them may have been offered every selected item.
			unlisted := trained.SetAside == nil && selected.Keeps(item.Slices)
			if unlisted || slices.Contains(trained.Unlabelled, group.Cluster) {
				offered[group.Cluster] = true
			}
		}
	}
	if len(used) > 0 {
		maps.Copy(used, offered)
	}
	return used, nil
}
