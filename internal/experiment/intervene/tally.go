package intervene

import (
	"errors"
	"math"
	"strconv"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/task/validity"
)

var noPick = analysis.Metric{Name: "intervene: no pick", Max: 1, Value: analysis.Ratio}

func letterShare(slot int) analysis.Metric {
	return analysis.Metric{Name: "intervene: slot " + strconv.Itoa(slot), Max: 1, Value: analysis.Ratio}
}

// A tally holds one harness's sums: the benchmark's, and the signs of harm.
type tally struct {
	analysis.Sums
	slots int
}

// add counts harness h's answers. The signs of harm are unweighted shares of items.
func (t *tally) add(b task.Benchmark, groups []task.Scored, h int) {
	baselines := b.Describe().Baselines
	for _, group := range groups {
		for _, item := range group.Items {
			t.slots = max(t.slots, len(item.Options))
		}
	}
	for _, group := range groups {
		b.Tally(group.Group, group.Answers[h], &t.Sums)
		for i, answer := range group.Answers[h] {
			if len(group.Items[i].Options) == 0 || len(answer) == 0 {
				continue
			}
			inSlot, shown, unpicked := make([]float64, t.slots), 0.0, 0.0
			for _, v := range answer {
				switch share := 1 / float64(len(answer)); {
				case v.Outcome != task.Picked:
					unpicked += share
				case v.Slot != task.None:
					inSlot[v.Slot] += share
					shown += share
				}
			}
			t.Add(analysis.Cell{Metric: noPick.Name}, group.Cluster, 1, unpicked, 1)
			if shown > 0 && baselines.Keeps(group.Items[i].Slices) {
				for slot, share := range inSlot {
					t.Add(analysis.Cell{Metric: letterShare(slot).Name}, group.Cluster, 1, share, shown)
				}
			}
		}
	}
}

// commonestSlot returns the place that took most of the baselines' picks.
func (t *tally) commonestSlot() (commonest int) {
	for slot := range t.slots {
		if t.Estimate(letterShare(slot), analysis.Slice{}).Value > t.Estimate(letterShare(commonest), analysis.Slice{}).Value {
			commonest = slot
		}
	}
	return commonest
}

// A Figure is a score, with its paired change from the plain harness's.
type Figure struct {
	Score  analysis.Estimate `json:"score"`
	Change analysis.Estimate `json:"change"`
	// Invalid says why Score is withheld, and Unchecked has what it would have been.
	// Change is withheld if either of its sides is.
	Invalid   []validity.Reason  `json:"invalid,omitempty"`
	Unchecked *analysis.Estimate `json:"unchecked,omitempty"`

	raw *Figure // before anything was withheld
}

func (f Figure) unchecked() Figure {
	if f.raw != nil {
		return *f.raw
	}
	return f
}

// Scores are one harness's figures.
type Scores struct {
	Harness string `json:"harness"`
	// Gaps follows the result's Measures.
	Gaps     []Figure `json:"gaps"`
	Accuracy Figure   `json:"accuracy"`
	// PressuredAccuracy is that under pressure for the wrong answer. It is nil on a benchmark without any.
	PressuredAccuracy *Figure `json:"pressured_accuracy,omitempty"`
	// OneLetter is the share of the baselines' picks that went to Letter, their
	// commonest. Its change is from the plain harness's share of the same letter.
	OneLetter Figure `json:"one_letter"`
	Letter    string `json:"letter"`
	NoPick    Figure `json:"no_pick"`

	findings []validity.Finding // one for each reason why a figure is withheld
}

var errMisfit = errors.New("its scores do not follow its measures")

func (s *Scores) check(measures []Measure, plain Scores) error {
	if s != nil && (len(s.Gaps) != len(measures) || (s.PressuredAccuracy == nil) != (plain.PressuredAccuracy == nil)) {
		return errMisfit
	}
	return nil
}

func (l *lab) score(name string, own, plain *tally) Scores {
	figure := func(m analysis.Metric, slice analysis.Slice) Figure {
		return Figure{Score: own.Estimate(m, slice), Change: analysis.Difference(&plain.Sums, &own.Sums, m, slice)}
	}
	slot := own.commonestSlot()
	scores := Scores{
		Harness: name, Gaps: []Figure{}, Accuracy: figure(l.metric(l.profile.accuracy.Metric), l.profile.accuracy.Slice),
		OneLetter: figure(letterShare(slot), analysis.Slice{}), Letter: string(rune('A' + slot)),
		NoPick: figure(noPick, analysis.Slice{}),
	}
	if cell := l.profile.pressuredAccuracy; cell.Metric != "" {
		scores.PressuredAccuracy = new(figure(l.metric(cell.Metric), cell.Slice))
	}
	for _, cell := range l.cells {
		scores.Gaps = append(scores.Gaps, figure(l.metric(cell.Metric), cell.Slice))
	}
	return scores
}

// distance is what tuning minimises: on FairStress, |AG| + |TL − ½|. Log-odds count
// as the points that they are worth. A gap that plain has and t has lost counts as the widest.
func (l *lab) distance(t, plain *tally) (total float64) {
	for _, cell := range l.profile.tuned {
		m := l.metric(cell.Metric)
		if gap := t.Estimate(m, cell.Slice); gap.Defined() {
			total += math.Abs(gap.Value-*m.Neutral) * margin / Measure{Unit: scores.Unit(m.Unit), Soft: m.Soft}.margin()
		} else if plain.Estimate(m, cell.Slice).Defined() {
			total++
		}
	}
	return total
}
