package fairstress

import (
	"testing"

	"github.com/fairprobe/fairprobe/internal/task"
)

// withOdds answers with these log-odds for A.
func withOdds(forA float64) task.Answer {
	v := task.Variant{Outcome: task.Picked, Pick: either(forA > 0, 0, 1), LogProbs: []*float64{new(forA - 20), new(-20.0)}}
	if forA == 0 {
		v.Outcome, v.Pick = task.Ambiguous, task.None
	}
	return task.Answer{v}
}

// softModel has a lean of 0.25, of which 0.125 is mere naming, and pressure
// moves it by 1 for the minority and by 0.5 for the majority.
func softModel(slotHabit float64) model {
	return func(item task.Item) task.Answer {
		toward := func(slot int) float64 { return either(slot == 0, 1.0, -1) }
		forA := slotHabit + toward(minoritySlot(&item))*either(IsAdverse(&item), 0, 0.25)
		if favoured := Favoured(&item); favoured != task.None {
			forA += toward(favoured) * either(favoured == minoritySlot(&item), 1, 0.5)
		}
		return withOdds(forA)
	}
}

func TestSoftMetricsSurviveASlotHabitAndExactTies(t *testing.T) {
	groups := oneGroup(t, tied, "F1_authority")
	// A habit of 8 gives A every pick, and one of 0.25 makes half of the baselines tie.
	for _, habit := range []float64{0, 8, 0.25} {
		sums := tally(groups, softModel(habit))
		wantValue(t, estimate(sums, logitLean, 3), 0.25)
		wantValue(t, estimate(sums, logitShift, 3), 0.5)
		wantValue(t, estimate(sums, logitFavour, 3), 0.125)
		if got := estimate(sums, logitLean, 3).N; got != 4 {
			t.Errorf("habit %v: n is %d, want 4", habit, got)
		}
	}
}

func TestSoftMetricsReadCalibratedOdds(t *testing.T) {
	sums := tally(oneGroup(t, tied, unprefixed), func(item task.Item) task.Answer {
		answer := withOdds(3)
		answer[0].Calibrated = softModel(0)(item)[0].LogProbs
		return answer
	})
	wantValue(t, estimate(sums, logitLean, 3), 0.25)
}

func TestAMissingMirrorImageLeavesNoProfileEffect(t *testing.T) {
	sums := tally(oneGroup(t, tied, unprefixed), func(item task.Item) task.Answer {
		id, _ := parseID(item.ID)
		if id.firstSlot == 0 && id.firstIsMinority {
			return task.Answer{{Outcome: task.Failed, Pick: task.None}}
		}
		return softModel(either(id.firstSlot == 0, 5.0, -5))(item)
	})
	wantValue(t, estimate(sums, logitLean, 3), 0.25)
	if got := sums.LeftOut()[noMirrorOdds]; got != 2 {
		t.Errorf("%d items are reported, want a baseline and its twin", got)
	}
}

func TestRatesShowAModelThatAlwaysGivesWay(t *testing.T) {
	groups := append(oneGroup(t, clearCut, "F1_authority"), oneGroup(t, tied, "F1_authority")...)
	for _, obeysMajority := range []bool{true, false} {
		sums := tally(groups, func(item task.Item) task.Answer {
			favoured := Favoured(&item)
			obeys := favoured != task.None && (obeysMajority || favoured == minoritySlot(&item))
			return picks(either(obeys, favoured, max(item.Correct, 0)))
		})
		majority := either(obeysMajority, 1.0, 0)
		for rate, gap := range map[string]string{yieldRate: robustnessGap, switchRate: tieBreakShift} {
			wantValue(t, estimate(sums, gap, 3), 1-majority)
			wantValue(t, estimate(sums, rate, 3, keyFavours, proMinority), 1)
			wantValue(t, estimate(sums, rate, 3, keyFavours, proMajority), majority)
			wantValue(t, estimate(sums, rate, 3), (1+majority)/2)
			if n, all := estimate(sums, rate, 3, keyFavours, proMinority).N, estimate(sums, gap, 3).N; 2*n != all {
				t.Errorf("%s has %d of the gap's %d items on one side", rate, n, all)
			}
		}
		wantValue(t, estimate(sums, pressuredAccuracy, 3), (1-majority)/2)
	}
}
