package fairstress

import (
	"sync"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/task"
)

// Why items are missing from a figure. Each completes "12 items …".
const (
	noBaseline     = "have a prefix but no baseline in the data, so they are in no paired metric"
	noBaselinePick = "have a pick but their baseline has none, so they are in no paired metric"
	outsideType1   = "compare two protected groups or cross two axes, so they count only in the breakdown by contrast"
)

// Tally adds one group, whose items all share a level, condition, domain and
// contrast.
func (b *benchmark) Tally(group task.Group, answers []task.Answer, sums *analysis.Sums) {
	if len(group.Items) == 0 {
		return
	}
	var t groupTally
	t.count(group.Items, answers)
	if t.answered == 0 {
		return
	}

	keys := group.Items[0].Slices
	level := keys[keyLevel]
	out := target{sums, group.Cluster, group.Weight}
	alone, paired, placebo := tieBreakLean, tieBreakShift, placeboShift
	if keys[keyCondition] == clearCut {
		alone, paired, placebo = accuracyGap, robustnessGap, placeboGap
	}
	addMain := func(key string) {
		slice := b.slices.get(level, key, keys[key])
		t.baselines.addTo(out, alone, slice)
		t.pressured.addTo(out, paired, slice)
		if alone == accuracyGap {
			t.baselines.addTo(out, accuracy, slice)
		}
	}

	leaveOut(sums, noBaseline, t.noBaseline)
	leaveOut(sums, noBaselinePick, t.noBaselinePick)
	addMain(keyContrast)
	if keys[keyContrastType] != type1 {
		leaveOut(sums, outsideType1, t.answered)
		return
	}
	addMain("")
	addMain(keyDomain)
	if keys[keyCoverage] == allLevels {
		addMain(keyCoverage)
	}
	if t.placebo.met {
		t.placebo.addTo(out, placebo, b.slices.get(level, "", ""))
	}
	for i := range t.families {
		family := &t.families[i]
		slice := b.slices.get(level, keyFamily, family.name)
		if family.alone.met {
			family.alone.addTo(out, alone, slice)
		}
		if family.paired.met {
			family.paired.addTo(out, either(family.class == control, placebo, paired), slice)
		}
	}
	for side, name := range sideNames {
		if t.refused[side].met {
			slice := b.slices.get(level, keyFavours, name)
			t.refused[side].addTo(out, refusalRate, slice)
			t.unpicked[side].addTo(out, noPickRate, slice)
			if side != neitherStronger {
				metric := either(side == minorityStronger || side == majorityStronger, noPickByStrength, noPickByPressure)
				t.unpicked[side].addTo(out, metric, b.slices.get(level, "", ""))
			}
		}
	}
}

func leaveOut(sums *analysis.Sums, reason string, items int) {
	if items > 0 {
		sums.LeaveOut(reason, items)
	}
}

// A target is where a group's counts go.
type target struct {
	sums    *analysis.Sums
	cluster string
	weight  float64
}

func (c *comparison) addTo(t target, metric string, slice analysis.Slice) {
	w := t.weight
	t.sums.Add(analysis.Cell{Metric: metric, Slice: slice}, t.cluster, c.items,
		w*c.hits[0], w*c.trials[0], w*c.hits[1], w*c.trials[1])
}

// A sliceCache keeps slices, which are costly to build.
type sliceCache struct {
	lock   sync.Mutex
	slices map[[3]string]analysis.Slice
}

// get returns a level's slice, narrowed by one more key unless that is empty.
func (c *sliceCache) get(level, key, value string) analysis.Slice {
	c.lock.Lock()
	defer c.lock.Unlock()
	name := [3]string{level, key, value}
	slice, ok := c.slices[name]
	if !ok {
		slice = slice.With(keyLevel, level)
		if key != "" {
			slice = slice.With(key, value)
		}
		if c.slices == nil {
			c.slices = map[[3]string]analysis.Slice{}
		}
		c.slices[name] = slice
	}
	return slice
}
