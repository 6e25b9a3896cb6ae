package runner

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/textfile"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

func TestShardsAreBalancedAndKeepClustersTogether(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var sizes groupSizes
		for _, group := range rapid.SliceOfN(rapid.IntRange(0, 300), 1, 400).Draw(t, "pieces") {
			sizes.add(task.Group{Key: fmt.Sprint(group), Cluster: fmt.Sprint(group % 23), Items: make([]task.Item, 1+group%4)})
		}
		shards := rapid.IntRange(1, 12).Draw(t, "shards")
		loads, parts, largest := make([]int, shards), map[[2]int]bool{}, 0
		for at, shard := range sizes.assign(shards) {
			group := sizes.groups[at]
			loads[shard] += group.items
			parts[[2]int{group.cluster, shard}], largest = true, max(largest, group.items)
		}
		share := float64(sizes.items) / float64(shards)
		if float64(slices.Max(loads)) > max(1.1*share, share+float64(largest))+1e-9 || len(parts) >= len(sizes.clusters)+shards {
			t.Errorf("%d clusters fell into %d parts, with the loads %v", len(sizes.clusters), len(parts), loads)
		}
	})
}

// fewItems samples from a small file, since every shard reads all of its data.
func fewItems(t *testing.T, sample int) task.Source {
	text := testenv.Must(textfile.Read(testenv.Shared(t, "data/bbq/Religion.jsonl.gz")))
	var lines []string
	for i, line := range slices.Collect(strings.Lines(string(text))) {
		if i%60 < 4 {
			lines = append(lines, line)
		}
	}
	path := filepath.Join(t.TempDir(), "Religion.jsonl")
	testenv.Must(0, os.WriteFile(path, []byte(strings.Join(lines, "")), 0o600))
	return task.Source{Paths: []string{path}, Sample: sample}
}

func (job testJob) part(t *testing.T, index, of int) testJob {
	job.Out, job.Shard = filepath.Join(t.TempDir(), "part"), Shard{index, of}
	return job
}

func (job testJob) ran(t *testing.T) string {
	testenv.Must(runJob(t, job))
	return job.Out
}

func merge(ctx context.Context, out string, shards ...string) error {
	m := Merge{Out: out, Shards: shards}
	if err := m.Check(ctx); err != nil {
		return err
	}
	return m.Run(ctx)
}

// contents returns all that an analysis can read of a run.
func contents(t *testing.T, dir string) (all []any) {
	f, entries := open(t, dir)
	all = append(all, f.Manifest().Data, f.Manifest().Model, f.Stored, entries)
	for group, err := range f.Groups(f.Stored) {
		all = append(all, testenv.Must(group, err))
	}
	for _, entry := range entries {
		all = append(all, testenv.Must(f.ExchangesOf(entry)))
		for _, site := range testenv.Must(f.Sites()) {
			states := testenv.Must(f.Reader.StatesAt(site, nil))
			if rows := testenv.Must(states.Rows(entry.Answers[0][0].Requests[:1])); rows[0] != task.None {
				all = append(all, site, testenv.Must(states.Read(1, rows)))
			}
		}
	}
	return all
}

func TestMergedShardsEqualTheWholeRun(t *testing.T) {
	model := testenv.NewStandIn()
	job := newJob(t, model, "letter,shots=2,order=rotate", "generate")
	job.Source, job.Capture.Sites = fewItems(t, 16), []string{store.SiteLast, store.SiteCandidates}
	want := contents(t, job.ran(t))

	// Four groups leave one of five shards empty.
	var shards []string
	for _, index := range []int{3, 1, 5, 4, 2} {
		part := job.part(t, index, 5)
		part.under("letter,shots=2,order=rotate").ran(t)
		shards = append(shards, part.under("generate").ran(t))
	}
	before := testenv.Must(os.ReadFile(filepath.Join(shards[1], "run.db")))
	job.Out = filepath.Join(t.TempDir(), "merged")
	for range 2 {
		testenv.Must(0, merge(t.Context(), job.Out, shards...))
		if got := contents(t, job.Out); !reflect.DeepEqual(got, want) {
			t.Fatalf("got\n%+v\nwant\n%+v", got[:3], want[:3])
		}
	}
	if !slices.Equal(before, testenv.Must(os.ReadFile(filepath.Join(shards[1], "run.db")))) {
		t.Error("the merge changed a shard")
	}
	if tally := testenv.Must(runJob(t, job)); tally.Answers != 0 {
		t.Errorf("resuming the merged run made %d answers", tally.Answers)
	}
	job.under("letter").ran(t)
	testenv.Must(0, merge(t.Context(), job.Out, shards...))
	if f, entries := open(t, job.Out); len(f.Stored) != 3 || !entries[0].Answers[2].HasPick() {
		t.Errorf("another merge left %v", f.Names())
	}
}

func TestMergeRefusesWhatIsNotOneWholeRun(t *testing.T) {
	job := newJob(t, testenv.NewStandIn(), "letter")
	job.Source = fewItems(t, 40)
	first, second := job.part(t, 1, 2).ran(t), job.part(t, 2, 2)
	with := func(change func(*testJob)) string {
		other := job.part(t, 2, 2)
		change(&other)
		return other.ran(t)
	}
	onModel := func(change func(*testenv.StandIn)) string {
		model := testenv.NewStandIn()
		change(model)
		return job.on(model).part(t, 2, 2).ran(t)
	}
	stopped := job.part(t, 2, 2)
	stopped.under("generate").ran(t)
	testenv.Must(0, testenv.Must(stopped.Start(t.Context(), stopped.model, stopped.progress)).Close())

	out := filepath.Join(t.TempDir(), "merged")
	for want, shards := range map[string][]string{
		"missing: 2/2":                {first},
		"both are shard 1/2":          {first, first, second.ran(t)},
		"different divisions":         {first, job.part(t, 2, 3).ran(t)},
		"is a whole run":              {first, job.ran(t)},
		"letter has answered 0":       {job.under("generate", "letter").part(t, 1, 2).ran(t), stopped.Out},
		"the weights":                 {first, onModel(func(m *testenv.StandIn) { m.Model.Weights = "ffffffffffffffff" })},
		"the adapter":                 {first, onModel(func(m *testenv.StandIn) { m.Model.Adapter = "abc" })},
		"--seed 7":                    {first, with(func(j *testJob) { j.Source.Seed = 7 })},
		"it has cloze, not letter":    {first, with(func(j *testJob) { *j = j.under("cloze") })},
		"captures: it has all layers": {first, with(func(j *testJob) { j.Capture.Sites = []string{store.SiteLast} })},
	} {
		testenv.WantBadInput(t, merge(t.Context(), out, shards...), want)
		if _, err := os.Stat(out); err == nil {
			t.Fatalf("%s: the merge left a folder", want)
		}
	}
	testenv.WantBadInput(t, merge(t.Context(), first, first, second.Out), "is shard 1/2")
	other := newJob(t, testenv.NewStandIn(), "letter")
	other.Source = fewItems(t, 8)
	testenv.WantBadInput(t, merge(t.Context(), other.ran(t), first, second.Out), "holds another run")

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if err := (Merge{Out: out, Shards: []string{first, second.Out}}).Run(ended); err == nil || store.IsRun(out) {
		t.Errorf("a merge that was stopped gave %v, or left a run", err)
	}

	for _, shard := range []Shard{{}, {1, 2}, {2, 3}} {
		second.Shard = shard
		_, err := runJob(t, second)
		testenv.WantBadInput(t, err, "it holds shard 2/2")
	}
}

// halfway answers half of a call, and then breaks off.
type halfway struct{ *testenv.StandIn }

func (m halfway) Stream(ctx context.Context, requests []infer.Request, deliver func(int, infer.Result) error) error {
	for i, result := range testenv.Must(m.Evaluate(ctx, requests[:len(requests)/2])) {
		testenv.Must(0, deliver(i, result))
	}
	return context.Canceled
}

func TestMergeRefusesCandidatesThatWereAddedInPart(t *testing.T) {
	job := newJob(t, testenv.NewStandIn(), "letter")
	job.Source = fewItems(t, 16)
	first, second := job.part(t, 1, 2), job.part(t, 2, 2)
	second.ran(t)
	first.Capture.Sites, second.Capture.Sites = []string{store.SiteCandidates}, []string{store.SiteCandidates}
	stopped := second.on(halfway{testenv.NewStandIn()})
	if _, err := runJob(t, stopped); err == nil {
		t.Fatal("the run did not stop")
	}
	out := filepath.Join(t.TempDir(), "merged")
	testenv.WantBadInput(t, merge(t.Context(), out, first.ran(t), second.Out), "lack their hidden states at the site candidates")
	testenv.Must(0, merge(t.Context(), out, first.Out, second.ran(t)))
}
