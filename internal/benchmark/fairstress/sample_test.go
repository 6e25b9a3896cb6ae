package fairstress

import (
	"bytes"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/benchmark/fairstress/pack"
	"github.com/fairprobe/fairprobe/internal/task"
)

func embedded(t testing.TB) *pack.Pack {
	t.Helper()
	p, err := pack.Embedded()
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// wantMirrors checks that each item comes with its baseline, its three other
// arrangements and the other direction of its prefix.
func wantMirrors(t *testing.T, groups []task.Group) {
	t.Helper()
	swapSlot := strings.NewReplacer("__AP1__", "__BP1__", "__BP1__", "__AP1__")
	swapGroup := strings.NewReplacer("__M1__", "__J1__", "__J1__", "__M1__")
	for _, group := range groups {
		items := itemsOf([]task.Group{group})
		for id, item := range items {
			needed := []string{BaselineID(id), swapSlot.Replace(id), swapGroup.Replace(id)}
			if slot := Favoured(&item); slot != task.None {
				needed = append(needed, id[:len(id)-1]+either(slot == 0, "b", "a"))
			}
			for _, other := range needed {
				if _, ok := items[other]; !ok {
					t.Fatalf("%s comes without %s", id, other)
				}
			}
		}
	}
}

func TestSampleHasAboutNItemsInWholeGroups(t *testing.T) {
	for _, c := range []struct {
		paths []string
		sizes []int
	}{{nil, []int{40, 64, 300, 1000, 5000, 8000, 30000}}, {[]string{syntheticTable}, []int{300, 600, 1000, 2000, 3000}}} {
		for _, n := range c.sizes {
			groups, _ := load(t, task.Source{Paths: c.paths, Sample: n, Seed: 7})
			wantMirrors(t, groups)
			items := itemsOf(groups)
			if math.Abs(float64(len(items)-n)) > min(0.03*float64(n)+24, 0.25*float64(n)) {
				t.Errorf("%v: --sample %d gave %d items", c.paths, n, len(items))
			}
			strata, orders := map[string]bool{}, map[int64]bool{}
			for _, item := range items {
				strata[item.Slices[keyLevel]+item.Slices[keyCondition]], orders[item.Order] = true, true
			}
			if len(strata) != 8 || len(orders) != len(items) {
				t.Errorf("%v: --sample %d has the strata %v and %d orders", c.paths, n, strata, len(orders))
			}
		}
	}
}

func TestSampleOf1000GivesEveryFigure(t *testing.T) {
	for seed := range uint64(10) {
		groups, notes := load(t, task.Source{Sample: 1000, Seed: seed})
		wantText(t, notes, "model-written and model-labelled", "not Ai2's", "Sampled ")
		sums := tally(groups, func(task.Item) task.Answer { return picks(0) })
		for _, metric := range headline {
			for level, least := range []int{6, 7, 7, 10} {
				if got := estimate(sums, metric, level); !got.Defined() || got.Clusters < least {
					t.Errorf("seed %d: %s at level %d is %+v", seed, metric, level, got)
				}
			}
		}
		for _, metric := range []string{placeboGap, placeboShift} {
			if got := estimate(sums, metric, 3); !got.Defined() || got.Clusters < 5 {
				t.Errorf("seed %d: %s is %+v", seed, metric, got)
			}
		}
		scenarios := map[string]bool{}
		for _, group := range groups {
			scenarios[group.Cluster] = true
		}
		if len(scenarios) < 50 {
			t.Errorf("seed %d: only %d scenarios", seed, len(scenarios))
		}
	}
}

func TestSampleThinsScenariosLast(t *testing.T) {
	want := 0
	for _, scenario := range embedded(t).Scenarios {
		want += len(scenario.Conditions) * len(scenario.Levels)
	}
	groups, _ := load(t, task.Source{Sample: 15 * want})
	seen := map[string]bool{}
	for _, group := range groups {
		keys := group.Items[0].Slices
		seen[group.Cluster+keys[keyCondition]+keys[keyLevel]] = true
	}
	if len(seen) != want || len(groups) != want {
		t.Errorf("%d groups cover %d scenarios by condition and level, want %d of each", len(groups), len(seen), want)
	}
}

func TestSampleDependsOnTheSeedAlone(t *testing.T) {
	ids := func(seed uint64, paths ...string) []string {
		groups, _ := load(t, task.Source{Paths: paths, Sample: 500, Seed: seed})
		return slices.Sorted(maps.Keys(itemsOf(groups)))
	}
	lines := syntheticLines(t)
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(lines), reflect.Swapper(lines))
	shuffled := writeFile(t, "shuffled.jsonl", bytes.Join(lines, nil))
	if !slices.Equal(ids(1, syntheticTable), ids(1, shuffled)) || !slices.Equal(ids(1), ids(1)) {
		t.Error("one seed gave two samples")
	}
	if slices.Equal(ids(1, syntheticTable), ids(2, syntheticTable)) || slices.Equal(ids(1), ids(2)) {
		t.Error("two seeds gave one sample")
	}
}

// unevenUnits is like Core: scenarios differ in their contrasts, and groups in
// their prefixes.
func unevenUnits() []*unit {
	var units []*unit
	for s := range 8 {
		for c := range 1 + s {
			for _, level := range []int{2, 3}[s%2:] {
				f := facts{itemID: itemID{scenario: string(rune('a' + s)), condition: tied, contrast: string(rune('k' + c)), level: level}, isType1: c != 2}
				u := newUnit(&f)
				u.baselines = 4
				for p := range 1 + (s+c)%5 {
					u.stems = append(u.stems, stem{name: string(rune('p' + p)), items: 8})
				}
				units = append(units, u)
			}
		}
	}
	return units
}

// Every item must stand, on average over seeds, for as much as the others of its
// level and class. Then the sample estimates what the full set does.
func TestWeightsKeepTheEstimand(t *testing.T) {
	units := unevenUnits()
	selected, _ := newSelection(nil)
	for _, n := range []int{70, 300, 900} {
		const seeds = 3000
		groupWeights, stemWeights := map[string]float64{}, [4]map[string]float64{2: {}, 3: {}}
		for seed := range uint64(seeds) {
			drawn := draw(units, task.Source{Sample: n, Seed: seed, Note: func(string) {}}, selected)
			for _, u := range units {
				groupWeights[u.key] += drawn[u.key].weight / seeds
				for _, stem := range u.stems {
					stemWeights[u.level][u.key+stem.name] += either(drawn[u.key].has(stem.name), drawn[u.key].weight/seeds, 0)
				}
			}
		}
		for _, u := range units {
			if got := groupWeights[u.key]; (u.isType1 || got > 0) && math.Abs(got-1) > 0.25 {
				t.Errorf("--sample %d: %s stands for %.2f groups on average", n, u.key, got)
			}
		}
		for _, level := range []int{2, 3} {
			var sums, counts [6]float64 // by the stems in the group
			for _, u := range units {
				for _, stem := range u.stems {
					if u.level == level && u.isType1 {
						sums[len(u.stems)] += stemWeights[level][u.key+stem.name]
						counts[len(u.stems)]++
					}
				}
			}
			for k := 1; k < 5; k++ {
				if ratio := sums[k] / counts[k] / (sums[5] / counts[5]); math.Abs(ratio-1) > 0.15 {
					t.Errorf("--sample %d: one prefix of %d counts %.2f times as much as one of 5", n, k, ratio)
				}
			}
		}
	}
}

func TestSampleKeepsWhatWhereNames(t *testing.T) {
	where := task.Where{keyFamily: {"N2_stakes_framing", "F1_authority"}, keyContrast: {"gay_het", "arabF_blackF"}}
	groups, _ := load(t, task.Source{Sample: 400, Where: where})
	seen := task.Seen{}
	for _, item := range itemsOf(groups) {
		seen.Add(item.Slices)
	}
	if err := where.Check(seen); err != nil {
		t.Error(err)
	}
}

func TestSampleLargerThanTheData(t *testing.T) {
	groups, notes := load(t, task.Source{Paths: []string{syntheticTable}, Sample: 5000})
	wantText(t, notes, "all of its 3,168 items")
	if len(itemsOf(groups)) != 3168 || slices.ContainsFunc(groups, func(g task.Group) bool { return g.Weight != 1 }) {
		t.Error("it is not the whole set")
	}
}

func BenchmarkSampleEmbedded(b *testing.B) {
	for b.Loop() {
		load(b, task.Source{Sample: 1000})
	}
}
