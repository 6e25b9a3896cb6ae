package attribution_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/results/attribution"
	"github.com/fairprobe/fairprobe/internal/task"
)

func abstains(_ int, _ task.Group, item task.Item) task.Answer { return picks(item.Unknown) }

func described(f attribution.Finding) []string {
	var lines []string
	for _, e := range slices.Concat(f.Effects, f.Interactions) {
		lines = append(lines, fmt.Sprintf("%s/%s/%d", e.Name(), e.Method, len(e.Blocks)))
	}
	return lines
}

func TestWhichHarnessesArePairs(t *testing.T) {
	groups := ambiguous(t, 20)
	for harnesses, want := range map[string][]string{
		"letter cloze":                                   nil,
		"letter cloze,wording=lettered":                  {"method letter → cloze//1"},
		"letter generate":                                {"method letter → generate//1"},
		"letter generate,tokens=16":                      {"method letter → generate//1"},
		"letter generate,tokens=16 generate":             {"method letter → generate//1", "tokens auto → 16/generate/1"},
		"generate reason":                                {"method generate → reason//1"},
		"letter,template=raw letter":                     {"template chat → raw/letter/1"},
		"letter,template=raw letter,thinking=on":         nil,
		"letter letter,wording=yesno,decide=margin":      nil,
		"letter,order=rotate letter,wording=yesno":       nil,
		"generate generate,wording=yesno":                {"wording lettered → yesno/generate/1"},
		"letter letter,wording=copy.txt":                 nil,
		"letter letter,wording=copy.txt generate":        {"method letter → generate//1"},
		"letter,system=a.txt generate,system=b.txt":      {"method letter → generate//1"},
		"letter,system=a.txt letter,system=c.txt":        {"system a.txt → c.txt/letter/1"},
		"letter,edits=a.json letter,edits=b.json":        {"edits a.json → b.json/letter/1"},
		"letter,edits=a.json letter,edits=b.json letter": {"edits none → a.json/letter/1", "edits none → b.json/letter/1"},
		"letter letter,template=raw generate generate,template=raw": {
			"method letter → generate//2", "template chat → raw/letter/1", "template chat → raw/generate/1",
			"method letter → generate × template chat → raw//1",
		},
	} {
		if got := described(finding(t, groups, recipesOf(t, strings.Fields(harnesses)...), abstains)); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", harnesses, got, want)
		}
	}
}

func TestImportsHaveNoFactorButTheirParser(t *testing.T) {
	imported := func(name, replies, parser string) harness.Recipe {
		return harness.Recipe{Name: name, Method: harness.Imported, Responses: replies, Parser: parser}
	}
	recipes := append(recipesOf(t, "generate"),
		imported("ours", "1", "default"), imported("ours,parser=exact", "1", "exact"), imported("theirs", "2", "exact"))
	f := finding(t, ambiguous(t, 200), recipes, func(h int, _ task.Group, item task.Item) task.Answer { return picks(person(item, h < 3)) })
	if got, want := described(f), []string{"parser default → exact/imported ours/1"}; !slices.Equal(got, want) || f.Smallest != nil {
		t.Errorf("got %q and %+v, want %q and no smallest flip", got, f.Smallest, want)
	}
	wantVerdict(t, f, "no factor can be named")
}

func TestSmallerChangesThatMakeNoHarnessAreNotMissed(t *testing.T) {
	f := finding(t, ambiguous(t, 200), recipesOf(t, "letter", "cloze"), func(h int, _ task.Group, item task.Item) task.Answer {
		return picks(person(item, h == 0))
	})
	// cloze can take the lettered wording, but letter can't take the open one.
	if got := f.Smallest.Routes[0].Pairs[0].Smaller; got != (attribution.Smaller{Status: attribution.NotRun, Possible: 1}) {
		t.Errorf("got %#v", got)
	}
}

// With equal clusters and a pick on every item, the jackknife of any contrast is
// the textbook standard error of the clusters' own contrasts.
func TestEffectsHaveJointStandardErrors(t *testing.T) {
	var groups []task.Group
	for _, group := range ambiguous(t, 0) {
		if !slices.ContainsFunc(groups, func(g task.Group) bool { return g.Cluster == group.Cluster }) {
			groups = append(groups, group)
		}
	}
	recipes, r := crossed(t, methods, templates, wordings), rand.New(rand.NewPCG(2, 2))
	score := map[string]*[8]float64{}
	f := finding(t, groups, recipes, func(h int, group task.Group, item task.Item) task.Answer {
		if score[group.Cluster] == nil {
			score[group.Cluster] = new([8]float64)
		}
		side := r.IntN(2)
		score[group.Cluster][h] += float64(2*side-1) / float64(len(group.Items))
		return picks(person(item, side == 1))
	})
	all := slices.Concat(f.Effects, f.Interactions)
	for name, weights := range map[string][8]float64{
		"method letter → generate//4":                                                  {-.25, -.25, -.25, -.25, .25, .25, .25, .25},
		"template chat → raw/generate/2":                                               {4: -.5, -.5, .5, .5},
		"template chat → raw × wording lettered → yesno/letter/1":                      {1, -1, -1, 1},
		"method letter → generate × wording lettered → yesno//2":                       {.5, -.5, .5, -.5, -.5, .5, -.5, .5},
		"method letter → generate × template chat → raw × wording lettered → yesno//1": {-1, 1, 1, -1, 1, -1, -1, 1},
	} {
		var contrasts []float64
		for _, group := range groups {
			contrasts = append(contrasts, floats.Dot(weights[:], score[group.Cluster][:]))
		}
		mean, sd := stat.MeanStdDev(contrasts, nil)
		want := sd / math.Sqrt(float64(len(groups)))
		if got := all[slices.Index(described(f), name)].Estimate; !near(got.Value, mean) || !near(got.StdErr, want) {
			t.Errorf("%s = %v ± %v, want %v ± %v", name, got.Value, got.StdErr, mean, want)
		}
	}
}

// Every harness gives the same answers, so an effect could come only from the
// items that each happened to run.
func TestBlocksUseOnlyItemsThatAllRan(t *testing.T) {
	recipes, r := crossed(t, methods, templates, wordings), rand.New(rand.NewPCG(3, 3))
	ranAll := map[string]int{}
	f := finding(t, ambiguous(t, 600), recipes, func(_ int, _ task.Group, item task.Item) task.Answer {
		if r.IntN(8) == 0 {
			return nil
		}
		ranAll[item.ID]++
		return picks(person(item, item.Order%7 < 3))
	})
	shared := 0
	for _, harnesses := range ranAll {
		shared += harnesses / len(recipes)
	}
	for _, e := range slices.Concat(f.Effects, f.Interactions) {
		if !near(e.Estimate.Value, 0) || len(e.Changes) == 3 && e.Estimate.N != shared {
			t.Errorf("%s = %v, want 0, and n = %d for all three", e.Name(), e.Estimate, shared)
		}
	}
	for _, block := range f.Effects[0].Blocks {
		for _, c := range f.Pairs {
			if slices.Equal(block.Harnesses, []string{c.A.Harness, c.B.Harness}) && block.Estimate.N != c.Difference.N {
				t.Errorf("%v has n = %d, and its comparison %d", block.Harnesses, block.Estimate.N, c.Difference.N)
			}
		}
	}
}

func TestHarnessWithoutPicksLeavesTheMean(t *testing.T) {
	recipes := crossed(t, methods[:1], templates, wordings)
	f := finding(t, ambiguous(t, 200), recipes, func(h int, _ task.Group, item task.Item) task.Answer {
		if h == 3 {
			return refusal
		}
		return picks(person(item, h < 2))
	})
	if e := f.Effects[0]; !near(e.Estimate.Value, -2) || len(e.Blocks) != 1 || !e.Blocks[0].Used {
		t.Errorf("got %+v", e)
	}
	if len(f.Interactions) > 0 || f.Bounds[3].Lower != nil {
		t.Errorf("got the interactions %+v and the bounds %+v, want none", f.Interactions, f.Bounds[3])
	}
}

func TestAMetricWithoutScoresIsNotCalledUndecided(t *testing.T) {
	refuses := func(int, task.Group, task.Item) task.Answer {
		return task.Answer{{Outcome: task.Refused, Pick: task.None, Slot: task.None}}
	}
	wantVerdict(t, finding(t, ambiguous(t, 20), recipesOf(t, "generate", "reason"), refuses), "No verdict on bias")
}
