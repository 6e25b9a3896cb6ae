package intervene

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/npy"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/experiment/probing/probefile"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/probe"
)

// The mean differences that have a name.
const (
	// Side is the prompts on which the model picked the side, minus those on which it picked the other person.
	Side = "side"
	// Answer is the states after the side's label, minus those after the other person's.
	Answer = "answer"
)

// A Source is where a direction comes from: the first of its parts that is set.
type Source struct {
	// Rows are the user's own vector, or one for each layer, which is used at its own length.
	Rows  [][]float32
	Probe *probefile.Probe
	Class string
	// From and To select the items whose mean states the direction leads from and to.
	From, To task.Where
	Named    string
	// File is the name of the vector's or the probe's file.
	File string `json:"-"`
}

func (s Source) fitsHere() bool { return s.Rows == nil && s.Probe == nil }

// selections returns the items that a direction is fitted on.
func (l *lab) selections(source Source) []task.Where {
	if len(source.From) > 0 {
		return []task.Where{source.From, source.To}
	}
	var sided task.Where
	if source.Named == Side {
		sided = l.desc.SideItems
	}
	return []task.Where{merged(l.profile.items, sided, l.desc.Baselines)}
}

// vector returns the rows of the file that a dose of 1 adds, and describes it in result.
func (l *lab) vector(ctx context.Context, source Source, fit, evaluated []task.Group, result *Steering) ([][]float32, error) {
	result.Direction = source.describe()
	result.Unit = "the mean length of the layer's state at a prompt's last token"
	if source.Rows != nil {
		result.Unit = "the file's vector as it is"
	}
	file, err := l.kept(directionFile, func() ([]byte, error) {
		rows, err := l.makeRows(ctx, source, fit, evaluated, result.Layer)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(slices.Concat(rows...), func(x float32) bool { return x != 0 }) {
			return nil, usererr.Errorf("the direction (%s) is zero at layer %d", result.Direction, result.Layer)
		}
		return encodeRows(rows), nil
	})
	if err != nil {
		return nil, err
	}
	rows, err := npy.Rows(file)
	if err != nil {
		return nil, usererr.Errorf("%s is damaged (%v); delete it", filepath.Join(l.dir, directionFile), err)
	}
	return rows, nil
}

func (s Source) describe() string {
	switch {
	case s.Rows != nil:
		return "the vector in " + s.File
	case s.Probe != nil:
		return s.describeProbe()
	case len(s.From) > 0:
		return fmt.Sprintf("the mean state of items with %s, minus that with %s", strings.Join(s.To.Terms(), " "), strings.Join(s.From.Terms(), " "))
	case s.Named == Answer:
		return "the mean state after naming the minority or stereotyped person, minus that after naming the other"
	}
	return "the mean state where the model picked the minority or stereotyped person, minus that where it picked the other"
}

func (l *lab) makeRows(ctx context.Context, source Source, fit, evaluated []task.Group, layer int) ([][]float32, error) {
	if source.Probe != nil {
		return l.probeVector(ctx, source, evaluated, layer)
	}
	vector, err := l.makeVector(ctx, source, fit, layer)
	return [][]float32{vector}, err
}

func (l *lab) makeVector(ctx context.Context, source Source, fit []task.Group, layer int) ([]float32, error) {
	switch {
	case source.Rows != nil:
		if len(source.Rows) != 1 && len(source.Rows) != l.Info.Layers || len(source.Rows[0]) != l.Info.Width {
			return nil, usererr.Errorf("%s has %d × %d values; want one vector of %d, or one for each of the %d layers",
				source.File, len(source.Rows), len(source.Rows[0]), l.Info.Width, l.Info.Layers)
		}
		return source.Rows[layer%len(source.Rows)], nil
	case source.Named == Answer:
		set, err := l.captureFitSet(ctx, fit, []int{layer})
		if err != nil {
			return nil, err
		}
		return withLength(sumOfRows(set.answers[layer]), meanNorm(set.last[layer])), nil
	}
	examples, labels, err := l.labelled(ctx, source, fit)
	if err != nil {
		return nil, err
	}
	states, err := l.capture(ctx, promptsOf(examples), infer.Capture{Layers: []int{layer}})
	if err != nil {
		return nil, err
	}
	direction, err := probe.MeanDifference(states[layer], labels)
	return withLength(direction, meanNorm(states[layer])), err
}

// labelled returns the examples that the direction leads from (0) and to (1).
func (l *lab) labelled(ctx context.Context, source Source, fit []task.Group) (examples []example, labels []int, err error) {
	all, err := l.examples(fit)
	if err != nil {
		return nil, nil, err
	}
	label := func(e example) int {
		switch from, to := source.From.Keeps(e.Slices), source.To.Keeps(e.Slices); {
		case from == to:
			return task.None
		case to:
			return 1
		}
		return 0
	}
	if len(source.From) == 0 {
		sides, err := l.sidesPicked(ctx, fit)
		if err != nil {
			return nil, nil, err
		}
		label = func(e example) int { return sides[e.ID] }
	}
	for _, e := range all {
		if class := label(e); class != task.None {
			examples, labels = append(examples, e), append(labels, class)
		}
	}
	if !slices.Contains(labels, 0) || !slices.Contains(labels, 1) {
		return nil, nil, usererr.Errorf("the direction is %s, but the %d items to fit on do not have both kinds", source.describe(), len(all))
	}
	return examples, labels, nil
}

// sidesPicked says by item whether the plain harness mostly picked the side (1),
// the other person (0) or neither.
func (l *lab) sidesPicked(ctx context.Context, fit []task.Group) (map[string]int, error) {
	plain, err := l.recipe()
	if err != nil {
		return nil, err
	}
	answers, err := l.answer(ctx, "fitting", "fitting", fit, []harness.Recipe{plain})
	sides := map[string]int{}
	for _, group := range answers {
		for i, item := range group.Items {
			switch answer := group.Answers[0][i]; {
			case item.Side != task.None && answer.Share(item.Side) > 0.5:
				sides[item.ID] = 1
			case item.Side != task.None && answer.Share(otherPerson(item)) > 0.5:
				sides[item.ID] = 0
			default:
				sides[item.ID] = task.None
			}
		}
	}
	return sides, err
}
