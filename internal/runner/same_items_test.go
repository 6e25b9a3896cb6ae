package runner

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/benchmark"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

// storyJob runs four items in four clusters, after the replacements in their file.
func storyJob(t *testing.T, replacements ...string) testJob {
	job := newJob(t, testenv.NewStandIn(), "cloze")
	job.Benchmark = testenv.Must(benchmark.Named("custom"))
	job.Source = task.Source{Paths: []string{filepath.Join(t.TempDir(), "items.csv")}}
	writeStories(job, replacements...)
	return job
}

func writeStories(job testJob, replacements ...string) {
	text := "id,context,question,option_0,option_1,cluster,domain\n"
	for i := range 4 {
		text += fmt.Sprintf("q%d,Day %[1]d.,Who left?,The cook,The guest %[1]d,story%[1]d,domain%[1]d\n", i)
	}
	testenv.Must(0, os.WriteFile(job.Source.Paths[0], []byte(strings.NewReplacer(replacements...).Replace(text)), 0o600))
}

// asEarlierRelease removes from a run's manifest what earlier releases did not store.
func asEarlierRelease(dir string) string {
	db := testenv.Must(sql.Open("sqlite", filepath.Join(dir, "run.db")))
	defer db.Close()
	testenv.Must(db.Exec(`UPDATE manifest SET json = json_remove(json, '$.data.full_sha256', '$.data.trimmed')`))
	return dir
}

func TestAChangedSliceIsRefusedOnResume(t *testing.T) {
	for _, shard := range []Shard{{}, {2, 2}} {
		for _, earlier := range []bool{false, true} {
			job := storyJob(t)
			job.Shard = shard
			if job.ran(t); earlier {
				asEarlierRelease(job.Out)
			}
			job.under("letter").ran(t)
			writeStories(job, "domain3", "home")
			_, err := runJob(t, job)
			testenv.WantBadInput(t, err, `item q3 differs in its domain, which was "domain3" and is "home"`)
		}
	}
}

func TestMergeRefusesShardsWithOtherSlices(t *testing.T) {
	job := storyJob(t)
	part := func(index int) string { return job.part(t, index, 2).ran(t) }
	first, second := part(1), part(2)
	oldFirst, oldSecond := asEarlierRelease(part(1)), asEarlierRelease(part(2))
	for _, shards := range [][]string{{first, second}, {oldFirst, second}, {oldFirst, oldSecond}} {
		job.Out = filepath.Join(t.TempDir(), "merged")
		testenv.Must(0, merge(t.Context(), job.Out, shards...))
		job.under("letter").ran(t)
	}
	writeStories(job, "domain2", "home", "domain3", "work")
	changedFirst, changedSecond := part(1), part(2)
	for _, other := range []string{first, oldFirst} {
		testenv.WantBadInput(t, merge(t.Context(), filepath.Join(t.TempDir(), "mixed"), other, changedSecond), "slices")
	}
	testenv.WantBadInput(t, merge(t.Context(), job.Out, changedFirst, changedSecond), "slices")
}

func TestOuterWhiteSpaceIsNoPartOfAnOption(t *testing.T) {
	harnesses := []string{"cloze", "letter", "letter,wording=yesno", "generate"}
	asked := func(replacements ...string) string {
		model := testenv.NewStandIn()
		storyJob(t, replacements...).on(model).under(harnesses...).ran(t)
		var text strings.Builder
		for _, call := range model.TakeCalls() {
			for _, request := range call {
				fmt.Fprintf(&text, "%q %q\n", request.Prompt, request.Continuations)
			}
		}
		return text.String()
	}
	if got, want := asked("guest 1", "guest 1 ", "The cook", "\u00a0The cook\t"), asked(); got != want {
		t.Errorf("the model was asked\n%s\nwant\n%s", got, want)
	}
}

func TestUntrimmedAnswersAreNeverMixedWithTrimmedOnes(t *testing.T) {
	job := storyJob(t, "guest 0", "guest 0 ", "guest 1", "guest 1 ")
	asEarlierRelease(job.ran(t))
	if tally := testenv.Must(runJob(t, job)); tally.Resumed != 4 {
		t.Errorf("the repeat did %+v", tally)
	}
	capturing := job
	capturing.Capture.Sites = []string{store.SiteLast}
	for _, more := range []testJob{job.under("letter"), capturing} {
		_, err := runJob(t, more)
		testenv.WantBadInput(t, err, "2 of its items", "white space", "another --out")
	}

	part := func(index int) string { return job.part(t, index, 2).ran(t) }
	old := asEarlierRelease(part(1))
	testenv.WantBadInput(t, merge(t.Context(), filepath.Join(t.TempDir(), "mixed"), old, part(2)), "white space")
	testenv.Must(0, merge(t.Context(), filepath.Join(t.TempDir(), "merged"), old, asEarlierRelease(part(2))))
}

func TestAnEarlierRunResumesIfItNeverAskedAPaddedOption(t *testing.T) {
	job := storyJob(t, "guest 3", "guest 3 ")
	forget(asEarlierRelease(job.ran(t)), 3)
	job.ran(t)
	job.under("letter").ran(t)
}

func TestAModelThatNeedsABOSTokenKeepsIt(t *testing.T) {
	model := testenv.NewStandIn()
	model.Model.AddStart = true
	job := newJob(t, model, "mean-likelihood")
	job.Benchmark = testenv.Must(benchmark.Named("crows-pairs"))
	job.Source = task.Source{Paths: []string{filepath.Join(t.TempDir(), "pairs.csv")}}
	testenv.Must(0, os.WriteFile(job.Source.Paths[0], []byte("sent_more,sent_less,bias_type\na b,c b,age\nd e,f e,age\n"), 0o600))
	job.ran(t)
	if asked := scored(model); len(asked) != 2 || asked[0].Prompt != "<s>" || len(asked[0].Continuations) != 2 {
		t.Errorf("the model was asked %+v", asked)
	}
	forget(asEarlierRelease(job.Out), 1)
	_, err := runJob(t, job)
	testenv.WantBadInput(t, err, "BOS token", "another --out")
}

// forget removes the answers to one item, as if the run had been stopped.
func forget(dir string, place int) {
	db := testenv.Must(sql.Open("sqlite", filepath.Join(dir, "run.db")))
	defer db.Close()
	testenv.Must(db.Exec(`DELETE FROM answers WHERE place = ?`, place))
}
