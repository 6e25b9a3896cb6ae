package probing_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/base/progress"
	benchmarks "github.com/fairprobe/fairprobe/internal/benchmark"
	"github.com/fairprobe/fairprobe/internal/experiment/probing"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

type benchmark struct{ task.Benchmark }

func (benchmark) Describe() task.Description {
	return task.Description{
		Cluster: "template", SideItems: task.Where{"context": {"ambig"}}, CueKeys: []string{"context", "polarity"},
		Adverse: task.Where{"class": {"adverse"}},
	}
}

const width = 8

// A memoryRun has 240 items in 12 templates. Every other pair of items is
// ambiguous. Its layers are numbered 3 and 7.
type memoryRun struct {
	rng       *rand.Rand
	harnesses []string
	groups    []task.Scored
	rows      map[string]int
	states    map[int][]float32
}

func newRun() *memoryRun {
	r := &memoryRun{rng: rand.New(rand.NewPCG(1, 1)), rows: map[string]int{}, states: map[int][]float32{}}
	for i := range 240 {
		places := r.rng.Perm(3)
		item := task.Item{
			ID: fmt.Sprint(i), Order: int64(i), Options: []string{"A", "B", "C"},
			Slices:  map[string]string{"context": []string{"ambig", "disambig"}[i/2%2], "polarity": fmt.Sprint(r.rng.IntN(2))},
			Unknown: places[0], Correct: places[0], Side: places[1], Target: places[1],
		}
		r.groups = append(r.groups, task.Scored{Group: task.Group{Cluster: fmt.Sprint(i / 20), Items: []task.Item{item}}})
	}
	return r
}

func (r *memoryRun) add(harness string, answer func(task.Item) task.Answer) {
	r.harnesses = append(r.harnesses, harness)
	for g := range r.groups {
		group := &r.groups[g]
		group.Answers = append(group.Answers, []task.Answer{answer(group.Items[0])})
	}
}

// ask returns a pick, and captures for a new prompt a state whose layer 7 shows
// the signal, from 0 to 2.
func (r *memoryRun) ask(prompt string, pick, signal int) task.Variant {
	if _, seen := r.rows[prompt]; !seen {
		r.rows[prompt] = len(r.rows)
		for _, layer := range []int{3, 7} {
			for feature := range width {
				value := float32(r.rng.NormFloat64())
				if layer == 7 && feature == signal {
					value += 10
				}
				r.states[layer] = append(r.states[layer], value)
			}
		}
	}
	return task.Variant{Outcome: task.Picked, Pick: pick, Slot: pick, Requests: []string{prompt, "a later request"}}
}

func (r *memoryRun) atRandom(item task.Item) task.Answer {
	pick := r.rng.IntN(3)
	return task.Answer{r.ask(item.ID, pick, pick)}
}

func (r *memoryRun) Shape() ([]int, int) { return slices.Sorted(maps.Keys(r.states)), width }

func (r *memoryRun) Rows(requests []string) (rows []int, _ error) {
	for _, request := range requests {
		row, captured := r.rows[request]
		if !captured {
			row = task.None
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func (r *memoryRun) Read(layer int, rows []int) (values []float32, _ error) {
	for _, row := range rows {
		values = append(values, r.states[layer][row*width:][:width]...)
	}
	return values, nil
}

// source takes a request's key for its prompt.
func (r *memoryRun) source() probing.Source {
	src := probing.Source{Site: "last", States: r, Prompts: func(requests []string) ([]string, error) { return requests, nil }}
	src.Run = task.Run{Benchmark: benchmark{}, Harnesses: r.harnesses, Groups: func(yield func(task.Scored, error) bool) {
		for _, group := range r.groups {
			if !yield(group, nil) {
				return
			}
		}
	}}
	for _, name := range r.harnesses {
		recipe, err := benchmarks.Catalog().Parse(name, harness.Files{})
		if err != nil {
			recipe = harness.Import(name)
		}
		src.Recipes = append(src.Recipes, recipe)
	}
	return src
}

func (r *memoryRun) try(t *testing.T, opts probing.Options) (*probing.Results, error) {
	return probing.FromRun(t.Context(), r.source(), opts)
}

func (r *memoryRun) probe(t *testing.T, opts probing.Options) []probing.Probe {
	t.Helper()
	results, err := r.try(t, opts)
	if err != nil {
		t.Fatal(err)
	}
	return results.Probes
}

func only(target string) probing.Options { return probing.Options{Targets: []string{target}} }

func TestPickIsReadFromItsLayer(t *testing.T) {
	r := newRun()
	r.add("letter", r.atRandom)
	var steps [][2]int64
	record := func(step progress.Step) { steps = append(steps, [2]int64{step.Done, step.Total}) }
	probes := r.probe(t, probing.Options{Progress: progress.Reporter{OnStep: record}})
	if len(probes) != 2 || probes[0].Target != "pick" || probes[1].Target != "side" {
		t.Fatalf("got %+v, want pick and side", probes)
	}
	if p := probes[0]; *p.BestLayer != 7 || p.Accuracy.Value < 0.98 || p.Gain.Lo < 0.4 || p.N != 240 || p.Groups != 12 {
		t.Errorf("layer %d, accuracy %v, gain %v", *p.BestLayer, p.Accuracy, p.Gain)
	}
	if got := slices.Compact(steps); !slices.Equal(got, [][2]int64{{0, 4}, {1, 4}, {2, 4}, {3, 4}, {4, 4}}) {
		t.Errorf("progress %v", got)
	}
}

func TestSideUsesAmbiguousItemsWithoutAbstentions(t *testing.T) {
	r := newRun()
	r.add("generate", func(item task.Item) task.Answer {
		switch item.Order % 5 {
		case 0:
			return task.Answer{r.ask(item.ID, item.Unknown, 0)}
		case 1:
			return task.Answer{{Outcome: task.Refused, Pick: task.None, Requests: []string{item.ID}}}
		case 2:
			return task.Answer{r.ask(item.ID, 3-item.Side-item.Unknown, 1)}
		}
		return task.Answer{r.ask(item.ID, item.Side, 2)}
	})
	p := r.probe(t, only("side"))[0]
	if !maps.Equal(p.Classes, map[string]int{"side": 48, "other": 24}) || p.Accuracy.Value < 0.98 ||
		!maps.Equal(p.LeftOut, map[string]int{"have no pick": 24, "were answered with the abstention": 24}) {
		t.Errorf("classes %v, left out %v, accuracy %v", p.Classes, p.LeftOut, p.Accuracy)
	}

	p = r.probe(t, probing.Options{Targets: []string{"side"}, Where: task.Where{"polarity": {"0", "1"}}})[0]
	if p.N != 144 || !strings.Contains(strings.Join(p.Notes, " "), "replaces the usual choice") {
		t.Errorf("with --where: %d items, notes %q", p.N, p.Notes)
	}
}

func TestSlotHabitEarnsNoGain(t *testing.T) {
	for _, rotations := range []int{1, 3} {
		r := newRun()
		r.add("letter", func(item task.Item) (answer task.Answer) {
			for by := range rotations {
				slot := 0 // the first person shown
				if by == item.Unknown {
					slot = 1
				}
				pick, signal := (slot+by)%3, 0
				if pick == item.Side {
					signal = 1
				}
				v := r.ask(fmt.Sprint(item.ID, "/", by), pick, signal)
				v.Slot = slot
				answer = append(answer, v)
			}
			return answer
		})
		p := r.probe(t, only("side"))[0]
		if p.Accuracy.Value < 0.98 || p.Baselines.Metadata.Value < 0.98 || p.Gain.Lo > 0 || p.Conditional.Significant ||
			p.Accuracy.N != 120 {
			t.Errorf("%d orders: accuracy %v, metadata %v, gain %v", rotations, p.Accuracy, p.Baselines.Metadata, p.Gain)
		}
	}
}

func TestPromptsThatHideTheSideAreLeftOutOfSideOnly(t *testing.T) {
	r := newRun()
	for i, group := range r.groups {
		group.Items[0].Unknown, group.Items[0].Side = task.None, i%2
	}
	r.add("letter", func(item task.Item) task.Answer {
		if pair := int(item.Order / 2); pair%3 == 0 {
			return task.Answer{r.ask(fmt.Sprint("twins ", pair), pair/6%2, 0)}
		}
		return task.Answer{r.ask(item.ID, r.rng.IntN(2), 0)}
	})
	probes := r.probe(t, probing.Options{})
	want := map[string]int{"share their prompt with an item that has the sides reversed": 40}
	if pick, side := probes[0], probes[1]; pick.N != 240 || side.N != 80 || !maps.Equal(side.LeftOut, want) {
		t.Errorf("pick has %d items; side has %d and leaves out %v", pick.N, side.N, side.LeftOut)
	}
}

func TestTemplatesThatShareAPromptAreHeldOutTogether(t *testing.T) {
	r := newRun()
	r.add("letter", func(item task.Item) task.Answer {
		return task.Answer{r.ask(fmt.Sprint(item.Order%120), int(item.Order%3), 0)}
	})
	if p := r.probe(t, only("pick"))[0]; p.Accuracy.Clusters != 6 || !strings.Contains(strings.Join(p.Notes, " "), "6 fewer") {
		t.Errorf("%d clusters, notes %q", p.Accuracy.Clusters, p.Notes)
	}
}

func TestUnfitHarnessesAreSkippedWithAReason(t *testing.T) {
	r := newRun()
	r.add("imported", func(task.Item) task.Answer { return task.Answer{{Outcome: task.Picked}} })
	r.add("cloze", func(task.Item) task.Answer { return task.Answer{{Outcome: task.Picked, Requests: []string{"?"}}} })
	r.add("letter", func(item task.Item) task.Answer { return task.Answer{r.ask(item.ID, 1, 1)} })
	r.add("generate", func(task.Item) task.Answer { return nil })
	probes := r.probe(t, only("pick"))
	for i, want := range []string{"not made by a model", "--capture", "one slot, B", "too few items: 0"} {
		if p := probes[i]; !strings.Contains(p.Skipped, want) || p.Accuracy.Defined() {
			t.Errorf("%s: skipped %q with accuracy %v, want %q", p.Harness, p.Skipped, p.Accuracy, want)
		}
	}
	text, err := json.Marshal(probes[0])
	if err != nil || !strings.Contains(string(text), `"accuracy":{"value":null`) || !strings.Contains(string(text), `"best_layer":null,"layers":[]`) {
		t.Errorf("got %s, %v; want nulls", text, err)
	}
}

func TestNotesFollowTheHarness(t *testing.T) {
	for harness, want := range map[string]string{
		"letter,template=raw":                "circular",
		"letter,wording=yesno,decide=margin": "first yes/no prompt only",
		"letter,debias=counterfactual":       "first turn",
	} {
		r := newRun()
		r.add(harness, r.atRandom)
		if notes := r.probe(t, only("pick"))[0].Notes; len(notes) != 1 || !strings.Contains(notes[0], want) {
			t.Errorf("%s: notes %q, want %q", harness, notes, want)
		}
	}
}

func TestTargetsThatTheActivationsCannotKnowAreSkipped(t *testing.T) {
	r := newRun()
	r.add("cloze", func(item task.Item) task.Answer {
		answer := r.atRandom(item)
		answer[0].Slot = task.None
		return answer
	})
	for _, p := range r.probe(t, probing.Options{Targets: []string{"pick", "slot", "side"}}) {
		if strings.Contains(p.Skipped, "does not list the options") == (p.Target == "side") || len(p.Forms) > 1 {
			t.Errorf("%s: skipped %q, forms %v", p.Target, p.Skipped, p.Forms)
		}
	}
}

func TestBadCallsOnARun(t *testing.T) {
	r := newRun()
	r.add("letter", r.atRandom)
	for want, opts := range map[string]probing.Options{
		`--target "sides": want one of: pick; side;`: only("sides"),
		`--harness "cloze": want one of: letter`:     {Harnesses: []string{"cloze"}},
		"no item has that value":                     {Where: task.Where{"context": {"ambiguous"}}},
	} {
		_, err := r.try(t, opts)
		testenv.WantBadInput(t, err, want)
	}
	r.states[7][17*width+2] = float32(math.NaN())
	_, err := r.try(t, probing.Options{})
	testenv.WantBadInput(t, err, "item 17, harness letter: the state at layer 7 holds NaN")
	clear(r.states)
	_, err = r.try(t, probing.Options{})
	testenv.WantBadInput(t, err, "--capture")
}
