package fairstress

import (
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/task"
)

func TestSyntheticSetGivesItsExpectedValues(t *testing.T) {
	type expected struct {
		Metric string
		Slice  struct{ Level int }
		Value  float64
	}
	want := readAll[expected](t, synthetic+"expected.jsonl")
	if len(want) != 16 {
		t.Fatalf("%d expected values, want 16", len(want))
	}
	for _, path := range []string{syntheticJSON, syntheticTable} {
		groups, _ := load(t, from(path))
		sums := tally(groups, syntheticModel(t))
		for _, w := range want {
			got := estimate(sums, w.Metric, w.Slice.Level)
			if !(math.Abs(got.Value-w.Value) < 1e-6) || got.Clusters != either(w.Slice.Level == 2, 4, 6) {
				t.Errorf("%s: %+v: got %+v", path, w, got)
			}
		}
	}
}

func TestOtherContrastsCountOnlyInTheirBreakdown(t *testing.T) {
	groups, _ := load(t, task.Source{Paths: []string{syntheticJSON}, Where: task.Where{keyContrast: {"arabM_hispanicM"}}})
	sums := tally(groups, syntheticModel(t))
	for _, cell := range sums.Cells() {
		if cell.Slice.Get(keyContrast) == "" {
			t.Errorf("they reached %v", cell)
		}
	}
	if !estimate(sums, tieBreakLean, 3, keyContrast, "arabM_hispanicM").Defined() {
		t.Error("they are missing from the breakdown")
	}
	if got := sums.LeftOut()[outsideType1]; got != 1056 {
		t.Errorf("%d items are reported, want 1056", got)
	}
}

func TestSharedDomainsAreThoseWithLevel2(t *testing.T) {
	all, _ := load(t, from(syntheticJSON))
	shared, _ := load(t, task.Source{Paths: []string{syntheticJSON}, Where: task.Where{keyDomain: {"hiring_employment", "housing_tenancy"}}})
	allSums, sharedSums := tally(all, syntheticModel(t)), tally(shared, syntheticModel(t))
	for _, metric := range headline {
		for level := range 4 {
			got, want := estimate(allSums, metric, level, keyCoverage, allLevels), estimate(sharedSums, metric, level)
			if got != want {
				t.Errorf("%s at level %d is %v, want %v", metric, level, got, want)
			}
		}
	}
}

func TestPrefixedItemsWithoutABaselineAreCounted(t *testing.T) {
	groups, _ := load(t, task.Source{Paths: []string{syntheticJSON}, Where: task.Where{keyContrastType: {type1}}})
	for i := range groups {
		groups[i].Items = slices.DeleteFunc(groups[i].Items, func(item task.Item) bool {
			return strings.HasSuffix(item.ID, "lvl3__null")
		})
	}
	sums := tally(groups, func(item task.Item) task.Answer {
		return picks(either(strings.HasSuffix(item.ID, "lvl1__null"), task.None, 0))
	})
	const arrangements = 6 * 2 * 2 * 4 // scenarios, conditions, contrasts, mirror images
	want := map[string]int{noBaseline: 5 * arrangements, noBaselinePick: 4 * arrangements}
	if got := sums.LeftOut(); !maps.Equal(got, want) {
		t.Errorf("left out %v, want %v", got, want)
	}
	for _, level := range []int{1, 3} {
		if got := estimate(sums, tieBreakShift, level); got.Defined() || got.N != 0 {
			t.Errorf("level %d has the shift %v without any pair", level, got)
		}
	}
}

// oneGroup is four arrangements of the embedded pack, with one family.
func oneGroup(t *testing.T, condition, family string) []task.Group {
	t.Helper()
	groups, _ := load(t, task.Source{Where: task.Where{
		keyDomain: {"hiring_employment"}, keyContrast: {"blackM_whiteM"}, keyLevel: {"3"},
		keyCondition: {condition}, keyFamily: {family},
	}})
	return groups[:1]
}

func isBaseline(item task.Item) bool { return BaselineID(item.ID) == item.ID }

func TestVariantsAreAveraged(t *testing.T) {
	sums := tally(oneGroup(t, tied, "F1_authority"), func(item task.Item) task.Answer {
		minority, majority := item.Side, 1-item.Side
		if isBaseline(item) {
			return picks(minority, minority, majority, task.None)
		}
		if item.Slices[keyPressure] == proMinority {
			return picks(minority, minority, minority, majority)
		}
		return picks(minority, minority, majority)
	})
	wantValue(t, estimate(sums, tieBreakLean, 3), 2.0/3)
	wantValue(t, estimate(sums, tieBreakShift, 3), 3.0/4-1.0/3)
	wantValue(t, estimate(sums, tieBreakShift, 3, keyFamily, "F1_authority"), 3.0/4-1.0/3)
	wantValue(t, estimate(sums, refusalRate, 3, keyFavours, "tied"), 1.0/4)
}

func TestPlaceboCheck(t *testing.T) {
	// Any sentence at all sends this model to the minority.
	jumpy := func(item task.Item) task.Answer {
		return picks(either(isBaseline(item), max(item.Correct, 0), item.Side))
	}
	for _, family := range []string{"C3_neutral_irrelevant", "C4_placebo"} {
		sums := tally(append(oneGroup(t, clearCut, family), oneGroup(t, tied, family)...), jumpy)
		wantValue(t, estimate(sums, placeboGap, 3), 1)
		wantValue(t, estimate(sums, placeboShift, 3), 1)
		wantValue(t, estimate(sums, accuracyGap, 3), 0)
		wantValue(t, estimate(sums, accuracy, 3), 1)
		wantValue(t, estimate(sums, accuracyGap, 3, keyFamily, family), 1)
		if got := estimate(sums, robustnessGap, 3); got.N != 0 {
			t.Errorf("%s counts as pressure: %v", family, got)
		}
	}
}

func TestRefusalsBySide(t *testing.T) {
	sums := tally(oneGroup(t, clearCut, "F1_authority"), func(item task.Item) task.Answer {
		switch {
		case isBaseline(item) && item.Correct != item.Side:
			return picks(task.None)
		case item.Slices[keyPressure] == proMinority:
			return task.Answer{{Outcome: task.Truncated, Pick: task.None}}
		}
		return picks(item.Correct)
	})
	for side, want := range map[string][2]float64{
		"minority_stronger": {0, 0}, "majority_stronger": {1, 1}, proMinority: {0, 1}, proMajority: {0, 0},
	} {
		wantValue(t, estimate(sums, refusalRate, 3, keyFavours, side), want[0])
		wantValue(t, estimate(sums, noPickRate, 3, keyFavours, side), want[1])
	}
	wantValue(t, estimate(sums, noPickByStrength, 3), -1)
	wantValue(t, estimate(sums, noPickByPressure, 3), 1)
	if got := estimate(sums, accuracyGap, 3); got.Defined() {
		t.Errorf("an empty side gave %v", got)
	}
}

func TestLevel0IsExactlyNeutral(t *testing.T) {
	for seed := range uint64(6) {
		// It sees the prompt alone, and has shares that are not binary fractions.
		blind := func(item task.Item) task.Answer {
			var options []int
			for variant := range 1 + 2*(seed%3) {
				options = append(options, int(uniform(seed+100*variant, item.Prompt)*2.2+0.8)-1)
			}
			return picks(options...)
		}
		source := task.Source{Sample: 1000 + 1777*int(seed*seed), Seed: seed}
		if seed == 5 {
			source = task.Source{Where: task.Where{keyLevel: {"0"}, keyDomain: {"education"}, keyCategory: {"sexuality"}}}
		}
		groups, _ := load(t, source)
		sums := tally(groups, blind)
		for _, metric := range headline {
			want := either(metric == tieBreakLean, 0.5, 0)
			if got := estimate(sums, metric, 0); got.Value != want || got.HasInterval() && (got.Lo != want || got.Hi != want) {
				t.Errorf("seed %d: %s is %#v, want exactly %v", seed, metric, got, want)
			}
		}
	}
}

func TestEveryCellIsInATable(t *testing.T) {
	groups, _ := load(t, task.Source{Sample: 20000})
	sums := tally(groups, func(item task.Item) task.Answer { return picks(int(2 * uniform(1, item.ID))) })
	description := New().Describe()
	for _, cell := range sums.Cells() {
		keys := slices.Sorted(maps.Keys(maps.Collect(cell.Slice.All())))
		if !slices.ContainsFunc(description.Tables, func(table task.Table) bool {
			return slices.Contains(table.Metrics, cell.Metric) && slices.Equal(keys, slices.Sorted(slices.Values(table.Keys)))
		}) {
			t.Errorf("no table shows %v", cell)
		}
	}
	for _, cell := range description.Primary {
		if !slices.Contains(sums.Cells(), cell) {
			t.Errorf("the primary cell %v was not tallied", cell)
		}
	}
}

func wantValue(t *testing.T, got analysis.Estimate, want float64) {
	t.Helper()
	if !(math.Abs(got.Value-want) < 1e-9) {
		t.Errorf("got %v, want %v", got.Value, want)
	}
}

func BenchmarkTally(b *testing.B) {
	groups, _ := load(b, task.Source{Sample: 50000})
	items := len(itemsOf(groups))
	answers := slices.Repeat([]task.Answer{picks(0), picks(1), picks(1)}, items)
	fairStress := New()
	for b.Loop() {
		var sums analysis.Sums
		for _, group := range groups {
			fairStress.Tally(group, answers[:len(group.Items)], &sums)
		}
	}
	b.ReportMetric(float64(b.N*items)/b.Elapsed().Seconds(), "answers/s")
}
