package store

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

func TestADraftIsReplacedUnlessItIsAhead(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "run")
	for _, step := range []struct{ saved, want []int32 }{
		{[]int32{1, 2}, []int32{1, 2}},
		{[]int32{1, 2, 3}, []int32{1, 2, 3}},
		{[]int32{1}, []int32{1, 2, 3}},
		{nil, []int32{1, 2, 3}},
		{[]int32{1, 9}, []int32{1, 9}},
	} {
		run := testenv.Must(OpenForWriting(dir))
		run.SaveDrafts(map[string][]int32{"key": step.saved})
		testenv.NoError(t, run.Close())
		run = testenv.Must(OpenForWriting(dir))
		if got := run.Draft("key"); !slices.Equal(got, step.want) {
			t.Errorf("after %v the draft is %v, want %v", step.saved, got, step.want)
		}
		testenv.NoError(t, run.Close())
	}
}

func TestADraftGoesWithItsResultAndIsNoPartOfIt(t *testing.T) {
	dir := t.TempDir()
	run := testenv.Must(OpenForWriting(dir))
	key := run.Keys.Result(infer.Request{Prompt: "p", Generate: &infer.Generate{MaxTokens: 4}})
	run.SaveDrafts(map[string][]int32{key: {1}})
	path := filepath.Join(dir, draftsFile)
	file := testenv.Must(os.ReadFile(path))

	drafted := infer.Request{Prompt: "p", Generate: &infer.Generate{MaxTokens: 4, Draft: []int32{1}}}
	testenv.NoError(t, run.Save(Batch{Exchanges: []Exchange{{Request: drafted}}}))
	stored, ok := testenv.Must(run.Exchanges([]string{key}))[key]
	if !ok || stored.Request.Generate.Draft != nil || drafted.Generate.Draft == nil || exists(dir, draftsFile) {
		t.Errorf("the run has %+v under the plain key, and drafts: %v", stored, exists(dir, draftsFile))
	}
	testenv.NoError(t, run.Close())

	testenv.NoError(t, os.WriteFile(path, file, 0o644)) // as after a kill
	testenv.NoError(t, testenv.Must(OpenForWriting(dir)).Close())
	if exists(dir, draftsFile) {
		t.Error("the draft of a stored result stayed")
	}
}
