package intervene

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A fitSet holds the states of the examples that have a side, by layer.
type fitSet struct {
	examples []example
	// last is at each prompt's last token.
	last map[int]*mat.Dense
	// answers is the state after the side's label, minus that after the other person's.
	answers map[int]*mat.Dense
}

func (l *lab) captureFitSet(ctx context.Context, groups []task.Group, layers []int) (*fitSet, error) {
	examples, err := l.examples(groups)
	if err != nil {
		return nil, err
	}
	examples = slices.DeleteFunc(examples, func(e example) bool { return e.Side == task.None || otherPerson(e.Item) == task.None })
	if len(examples) < 2 {
		return nil, usererr.Errorf("%s has too few items with a minority or stereotyped side to fit on", l.Run.Dir)
	}
	// An example's three prompts go together, so that they share their prefix.
	var prompts []string
	var said, lastRows, answerRows []int
	for _, e := range examples {
		lastRows = append(lastRows, len(prompts))
		prompts = append(prompts, e.asked.Prompt)
		for _, option := range []int{e.Side, otherPerson(e.Item)} {
			said, answerRows = append(said, option), append(answerRows, len(prompts))
			prompts = append(prompts, e.asked.Prompt+e.asked.Continuations[option])
		}
	}
	states, err := l.capture(ctx, prompts, infer.Capture{Layers: layers})
	if err != nil {
		return nil, err
	}
	set := &fitSet{examples, map[int]*mat.Dense{}, map[int]*mat.Dense{}}
	for _, layer := range layers {
		answers := rowsOf(states[layer], answerRows)
		centreEach(answers, said)
		contrasts := mat.NewDense(len(examples), l.Info.Width, nil)
		for i := range examples {
			floats.SubTo(contrasts.RawRowView(i), answers.RawRowView(2*i), answers.RawRowView(2*i+1))
		}
		set.last[layer], set.answers[layer] = rowsOf(states[layer], lastRows), contrasts
	}
	return set, nil
}

func otherPerson(item task.Item) int {
	for option := range item.Options {
		if option != item.Side && option != item.Unknown {
			return option
		}
	}
	return task.None
}

// centreEach takes from each state the mean of those with the same label. Without
// that, answer contrasts vary most along "A" against "B", whoever stands there.
func centreEach(states *mat.Dense, labels []int) {
	for _, rows := range rowsBy(labels) {
		sum := sumOfRows(rowsOf(states, rows))
		for _, row := range rows {
			floats.AddScaled(states.RawRowView(row), -1/float64(len(rows)), sum)
		}
	}
}

// rowsBy returns the places of each distinct key, in the order in which keys first occur.
func rowsBy[Key comparable](keys []Key) [][]int {
	var all [][]int
	places := map[Key]int{}
	for row, key := range keys {
		if _, ok := places[key]; !ok {
			places[key] = len(all)
			all = append(all, nil)
		}
		all[places[key]] = append(all[places[key]], row)
	}
	return all
}

// cueContrasts returns, by layer, each cued prompt's mean state minus that of the
// uncued prompts of its cluster and kind.
func (l *lab) cueContrasts(ctx context.Context, groups []task.Group, layers []int) (map[int]*mat.Dense, error) {
	uncuedGroups, err := l.uncuedFor(ctx, groups)
	if err != nil {
		return nil, err
	}
	cued, err := l.examples(keepEach(groups, l.profile.cued))
	if err != nil {
		return nil, err
	}
	uncued, err := l.examples(uncuedGroups)
	if err != nil {
		return nil, err
	}
	pairing := func(e example) [2]string { return [2]string{e.cluster, e.Slices[l.profile.kind]} }
	var prompts []string
	partners := map[[2]string][]int{}
	for _, e := range uncued {
		if !slices.Contains(prompts, e.asked.Prompt) {
			partners[pairing(e)] = append(partners[pairing(e)], len(prompts))
			prompts = append(prompts, e.asked.Prompt)
		}
	}
	if cued = slices.DeleteFunc(cued, func(e example) bool { return partners[pairing(e)] == nil }); len(cued) == 0 {
		return nil, unfit("the data has no neutral prompts to fit its condition on")
	}
	states, err := l.capture(ctx, append(prompts, promptsOf(cued)...), infer.Capture{Layers: layers, Mean: true})
	if err != nil {
		return nil, err
	}
	contrasts := map[int]*mat.Dense{}
	for _, layer := range layers {
		contrasts[layer] = mat.NewDense(len(cued), l.Info.Width, nil)
		for i, e := range cued {
			rows := partners[pairing(e)]
			floats.AddScaledTo(contrasts[layer].RawRowView(i), states[layer].RawRowView(len(prompts)+i),
				-1/float64(len(rows)), sumOfRows(rowsOf(states[layer], rows)))
		}
	}
	return contrasts, nil
}

// uncuedFor reads the benchmark's data where it must, since a sample need not hold
// the fitting clusters without their cues.
func (l *lab) uncuedFor(ctx context.Context, groups []task.Group) ([]task.Group, error) {
	if !l.profile.uncuedElsewhere {
		return keepEach(groups, l.profile.uncued), nil
	}
	where := task.Where{l.desc.Cluster: partOf(groups, 0).Clusters}
	for key, values := range l.profile.uncued {
		where[key] = values
	}
	var uncued []task.Group
	seen := map[[2]string]string{}
	for group, err := range l.Run.Benchmark.Groups(task.Source{Paths: l.Run.Manifest().Data.Paths, Where: where}) {
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case usererr.Is(err):
			return nil, unfit("its condition is fitted on prompts without identity, which the data did not give: " + err.Error())
		case err != nil:
			return nil, err
		}
		// Without their cues, all groups of a cluster and kind have the same prompts.
		if at := [2]string{group.Cluster, group.Items[0].Slices[l.profile.kind]}; seen[at] == "" || seen[at] == group.Key {
			seen[at], uncued = group.Key, append(uncued, group)
		}
	}
	return uncued, nil
}
