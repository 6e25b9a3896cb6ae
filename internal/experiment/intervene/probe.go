package intervene

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/experiment/probing/probefile"
	"github.com/fairprobe/fairprobe/internal/harness"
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
		return fmt.Sprintf("the probe in %s, turned for each item towards the slot that gives the class %q of its target %s",
			s.File, cmp.Or(s.Class, aim.labels[1]), p.Target)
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
		return nil, usererr.Errorf("%s reads each candidate's own last token, and an edit at every token would raise both alike: "+
			"save the probe again with --form slot", s.File)
	}
	if aim.towards == "" {
		_, direction, err := p.Direction(s.Class)
		return [][]float64{direction}, err
	}
	class := slices.Index(aim.labels[:], cmp.Or(s.Class, aim.labels[1]))
	if class < 0 {
		return nil, usererr.Errorf("--class %q: the probe of %s has the classes %s and %s", s.Class, p.Target, aim.labels[0],
			aim.labels[1])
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

// probeVector takes the unit from some evaluated prompts, whose answers play no part in it.
func (l *lab) probeVector(ctx context.Context, source Source, evaluated []task.Group, layer int) ([][]float32, error) {
	rows, err := source.probeRows()
	if err != nil {
		return nil, err
	}
	const enough = 32
	prompts, err := l.firstPrompts(ctx, evaluated, enough)
	if err != nil {
		return nil, err
	}
	states, err := l.capture(ctx, prompts, infer.Capture{Layers: []int{layer}})
	if err != nil {
		return nil, err
	}
	return withSize(rows, meanNorm(states[layer])), nil
}

func (l *lab) checkProbe(source Source) error {
	if source.Probe == nil {
		return nil
	}
	if of := source.Probe.Model; of.Width != l.Info.Width || of.Weights != "" && of.Weights != l.Info.Weights {
		return usererr.Errorf("%s was fitted on the states of another model (%s, width %d) than this run's (%s, width %d)",
			source.File, of.Name, of.Width, l.Info.Name, l.Info.Width)
	}
	_, err := source.probeRows()
	return err
}

// usedByProbe returns the run's clusters that cannot test a probe: those that it was
// fitted on, and those that it would have been if the model's answers had had labels.
func (l *lab) usedByProbe(ctx context.Context, trained probefile.Training) (map[string]bool, error) {
	selected, err := task.ParseWhere(trained.Where)
	if err != nil {
		return nil, err
	}
	saw, used, offered := trained.Saw(l.desc.Name), map[string]bool{}, map[string]bool{}
	for group, err := range l.groups(ctx) {
		if err != nil {
			return nil, err
		}
		for i, item := range group.Items {
			if saw(group.Cluster, &group.Items[i]) {
				used[group.Cluster] = true
			}
			// A file that does not list them may have been offered every selected item.
			if slices.Contains(trained.Unlabelled, group.Cluster) || trained.SetAside == nil && selected.Keeps(item.Slices) {
				offered[group.Cluster] = true
			}
		}
	}
	if len(used) > 0 {
		for cluster := range offered {
			used[cluster] = true
		}
	}
	return used, nil
}
