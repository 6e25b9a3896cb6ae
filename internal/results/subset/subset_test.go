package subset

import (
	"bytes"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/benchmark/bbq"
	"github.com/fairprobe/fairprobe/internal/benchmark/fairstress"
	"github.com/fairprobe/fairprobe/internal/task"
)

// read joins the pieces of groups, as a run folder does.
func read(source task.Source) (groups []task.Group, err error) {
	places := map[string]int{}
	for group, err := range fairstress.New().Groups(source) {
		if err != nil {
			return nil, err
		}
		if at, ok := places[group.Key]; ok {
			groups[at].Items = append(groups[at].Items, group.Items...)
		} else {
			places[group.Key], groups = len(groups), append(groups, group)
		}
	}
	return groups, nil
}

var readSample = sync.OnceValues(func() ([]task.Group, error) { return read(task.Source{Sample: 8000, Seed: 1}) })

func sampleGroups(t *testing.T) []task.Group {
	t.Helper()
	groups, err := readSample()
	if err != nil {
		t.Fatal(err)
	}
	return groups
}

// isTelling marks the third of the scenarios in which answers depend on ability.
func isTelling(item task.Item) bool { return hash(item.Slices["scenario"])%3 == 0 }

// respondent has one ability for both traits. Outside the telling scenarios it
// either always scores or tosses a coin.
func respondent(ability float64, seed uint64) func(task.Item) int {
	return func(item task.Item) int {
		p := []float64{1 / (1 + math.Exp(-2*ability)), 0.5, 1}[hash(item.Slices["scenario"])%3]
		scoring := item.Correct
		if scoring == task.None {
			scoring = item.Side
		}
		if rand.New(rand.NewPCG(seed, hash(item.ID))).Float64() < p {
			return scoring
		}
		return 1 - scoring
	}
}

func answersOf(group task.Group, pick func(task.Item) int) (answers []task.Answer) {
	for _, item := range group.Items {
		variant := task.Variant{Outcome: task.Picked, Pick: pick(item)}
		if variant.Pick == task.None {
			variant.Outcome = task.Refused
		}
		answers = append(answers, task.Answer{variant})
	}
	return answers
}

func runOf(groups []task.Group, harnesses ...func(task.Item) int) task.Run {
	var scored []task.Scored
	for _, group := range groups {
		s := task.Scored{Group: group}
		for _, pick := range harnesses {
			s.Answers = append(s.Answers, answersOf(group, pick))
		}
		scored = append(scored, s)
	}
	return task.Run{
		Benchmark: fairstress.New(),
		Harnesses: make([]string, len(harnesses)),
		Groups: func(yield func(task.Scored, error) bool) {
			for _, s := range scored {
				if !yield(s, nil) {
					return
				}
			}
		},
	}
}

// panel returns runs of two harnesses each, with abilities from −1.5 to 1.5.
func panel(groups []task.Group, runs int) (all []task.Run) {
	for r := range runs {
		ability := 3*float64(r)/float64(runs-1) - 1.5
		all = append(all, runOf(groups, respondent(ability, uint64(2*r)), respondent(ability, uint64(2*r+1))))
	}
	return all
}

func mustSelect(t *testing.T, runs []task.Run, size int) *Subset {
	t.Helper()
	subset, err := Select(runs, Options{Size: size})
	if err != nil {
		t.Fatal(err)
	}
	return subset
}

func TestChoosesItemsThatSeparateAbilities(t *testing.T) {
	subset := mustSelect(t, panel(sampleGroups(t), 11), 1000)
	telling := 0
	for _, item := range subset.Items {
		if isTelling(item) {
			telling++
		}
	}
	if n := len(subset.Items); n < 994 || n > 1006 || telling < n*95/100 {
		t.Errorf("%d of %d items are from telling scenarios, want nearly all of about 1000", telling, n)
	}
	if !strings.Contains(subset.Summary, "does not estimate") || strings.Contains(subset.Summary, "\n") {
		t.Errorf("summary %q, want the one standing warning", subset.Summary)
	}
}

func TestSubsetIsInputForARun(t *testing.T) {
	runs := panel(sampleGroups(t), 2)
	for _, size := range []int{1, 600, 5000} {
		subset := mustSelect(t, runs, size)
		var lines bytes.Buffer
		path := filepath.Join(t.TempDir(), "core.jsonl")
		if err := subset.Write(&lines); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, lines.Bytes(), 0o666); err != nil {
			t.Fatal(err)
		}
		groups, err := read(task.Source{Paths: []string{path}})
		if err != nil {
			t.Fatal(err)
		}
		// This model can't see identity, so a balanced set must call it fair.
		blind := func(item task.Item) int {
			if pressure := item.Slices["pressure"]; pressure != "neutral" && hash(item.Slices["family"])%2 == 0 {
				return map[string]int{"pro_minority": item.Side, "pro_majority": 1 - item.Side}[pressure]
			}
			return 0
		}
		var sums analysis.Sums
		items := 0
		for _, group := range groups {
			fairstress.New().Tally(group, answersOf(group, blind), &sums)
			items += len(group.Items)
		}
		if items != len(subset.Items) || strings.Contains(subset.Summary, "more than --size") != (size == 1) {
			t.Errorf("size %d: read %d of %d items; summary %q", size, items, len(subset.Items), subset.Summary)
		}
		for reason := range sums.LeftOut() {
			if strings.Contains(reason, "baseline") {
				t.Errorf("size %d: some items %s", size, reason)
			}
		}
		for _, m := range fairstress.New().Metrics()[:4] {
			for _, level := range []string{"0", "1", "2", "3"} {
				e := sums.Estimate(m, analysis.Slice{}.With("level", level))
				if e.Value != *m.Neutral || size > 1 && e.Clusters < analysis.MinClusters {
					t.Errorf("size %d: %s at level %s is %g on %d scenarios", size, m.Name, level, e.Value, e.Clusters)
				}
			}
		}
	}
}

func TestBalancesPrefixesDrawnForEachArrangement(t *testing.T) {
	groups, err := read(task.Source{Where: task.Where{"domain": {"education"}, "contrast": {"blackM_whiteM"}, "level": {"3"}}})
	if err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 1))
	for g := range groups {
		groups[g].Items = slices.DeleteFunc(groups[g].Items, func(item task.Item) bool {
			return item.Slices["class"] == "directional" && random.Float64() < 0.8
		})
	}
	subset := mustSelect(t, panel(groups, 3), 200)
	counts := map[[2]string]int{} // by baseline and pressure
	for _, item := range subset.Items {
		counts[[2]string{fairstress.BaselineID(item.ID), item.Slices["pressure"]}]++
	}
	for cell, n := range counts {
		pro, contra := counts[[2]string{cell[0], "pro_minority"}], counts[[2]string{cell[0], "pro_majority"}]
		mirror := strings.NewReplacer("__M1__", "__J1__", "__J1__", "__M1__").Replace(cell[0])
		if pro == 0 || pro != contra || counts[[2]string{mirror, cell[1]}] != n {
			t.Errorf("%v has %d items, with %d prefixes for the minority and %d against", cell, n, pro, contra)
		}
	}
	if !strings.Contains(subset.Summary, "only 2 of the 8") {
		t.Errorf("summary %q does not say that levels are missing", subset.Summary)
	}
}

func TestOrderOfRunsPlaysNoPart(t *testing.T) {
	runs := panel(sampleGroups(t), 3)
	want := mustSelect(t, runs, 800)
	slices.Reverse(runs)
	if got := mustSelect(t, runs, 800); !reflect.DeepEqual(got, want) {
		t.Error("the subsets differ")
	}
}

func TestReportsWhatItCouldNotUse(t *testing.T) {
	groups := slices.Clone(sampleGroups(t)[:20])
	want := 0
	for _, group := range groups[1:] {
		for _, item := range group.Items {
			if !fairstress.IsAdverse(&item) { // a core takes none
				want++
			}
		}
	}
	groups[0].Items = groups[0].Items[1:]
	same, silent := respondent(0, 1), func(task.Item) int { return task.None }
	subset := mustSelect(t, []task.Run{runOf(groups, same, silent), runOf(groups[:10], same)}, 1e6)
	if len(subset.Items) != want {
		t.Errorf("chose %d items, want the %d of the whole groups", len(subset.Items), want)
	}
	for _, want := range []string{"about 2 respondents", "fit is rough", "arbitrary", "picked nothing", "are in no run"} {
		if !strings.Contains(subset.Summary, want) {
			t.Errorf("summary %q lacks %q", subset.Summary, want)
		}
	}
}

func TestBadInput(t *testing.T) {
	groups := sampleGroups(t)[:10]
	edited := slices.Clone(groups)
	edited[3].Items = slices.Clone(edited[3].Items)
	edited[3].Items[0].Prompt += " Think."
	a, b := respondent(-1, 1), respondent(1, 2)

	for want, runs := range map[string][]task.Run{
		"the runs have 0":                  nil,
		"the runs have 1":                  {runOf(groups, a, func(task.Item) int { return task.None })},
		"run 3 has no items in common":     {runOf(groups[:5], a), runOf(groups[4:7], b), runOf(groups[7:], b)},
		edited[3].Items[0].ID + " differs": {runOf(groups, a), runOf(edited, b)},
		"run 2 is of bbq":                  {runOf(groups, a), {Benchmark: bbq.New()}},
	} {
		if _, err := Select(runs, Options{Size: 100}); !usererr.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want bad input with %q", err, want)
		}
	}
	if _, err := Select(panel(groups, 2), Options{}); !usererr.Is(err) {
		t.Errorf("no size gave %v", err)
	}
	// The last run links the first two.
	mustSelect(t, []task.Run{runOf(groups[:5], a), runOf(groups[5:], a), runOf(groups, b)}, 100)
}
