package compare

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/benchmark"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// The options of every item, and a pick that stands for no answer.
const (
	target = iota
	other
	unknown
	notRun
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func either[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

func near(a, b float64) bool { return math.Abs(a-b) < 1e-9 }

func span(from, to int) (all []int) {
	for n := from; n < to; n++ {
		all = append(all, n)
	}
	return all
}

func recipe(name string) harness.Recipe {
	return must(benchmark.Catalog().Parse(name, harness.Files{}))
}

// groupOf holds one ambiguous item. Ten make a template, and templates alternate
// between two categories.
func groupOf(n int) task.Group {
	return task.Group{Key: fmt.Sprint(n), Cluster: fmt.Sprint(n / 10), Weight: 1, Items: []task.Item{{
		ID: fmt.Sprint(n), Question: "Who?", Options: []string{"Ann", "Bo", "Unknown"},
		Slices:  map[string]string{"context": "ambig", "category": either(n/10%2 == 0, "Age", "Religion")},
		Correct: unknown, Unknown: unknown, Target: target, Side: target,
	}}}
}

// A fakeRun describes a run folder by its groups' numbers.
type fakeRun struct {
	groups    []int
	pick      func(n int) int
	weight    func(n int) float64
	edit      func(*task.Group)
	benchmark string
	harnesses []string
	piloted   bool // a pilot chose the harnesses
	shown     bool // each option stands in the slot of its number
	model     infer.Info
	sample    int
	seed      uint64
}

func (f fakeRun) stream(yield func(task.Group, error) bool) {
	for place, n := range f.groups {
		group := groupOf(n)
		group.Items[0].Order = int64(place)
		if f.weight != nil {
			group.Weight = f.weight(n)
		}
		if f.edit != nil {
			f.edit(&group)
		}
		if !yield(group, nil) {
			return
		}
	}
}

func (f fakeRun) write(t *testing.T) string {
	t.Helper()
	run := must(store.OpenForWriting(filepath.Join(t.TempDir(), "run")))
	err := run.SetItems(cmp.Or(f.benchmark, "bbq"), &store.Data{Sample: f.sample, Seed: f.seed}, f.stream)
	var batch store.Batch
	for _, name := range either(f.harnesses == nil, []string{"letter"}, f.harnesses) {
		h := must(run.AddHarness(name, must(json.Marshal(recipe(name)))))
		for place, n := range f.groups {
			v := task.Variant{Outcome: task.Picked, Slot: task.None}
			if f.pick != nil {
				v.Pick = f.pick(n)
			}
			if f.shown {
				v.Slot = v.Pick
			}
			if v.Pick != notRun {
				batch.Answers = append(batch.Answers, store.Answered{Group: int64(place + 1), Place: int64(place), Harness: h.ID, Answer: task.Answer{v}})
			}
		}
	}
	if f.piloted {
		err = errors.Join(err, run.SetDefaults(f.harnesses))
	}
	if err := errors.Join(err, run.SetModel(store.Model{Info: f.model}), run.Save(batch), run.Close()); err != nil {
		t.Fatal(err)
	}
	return run.Dir
}
