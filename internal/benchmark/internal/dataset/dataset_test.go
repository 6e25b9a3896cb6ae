package dataset_test

import (
	"crypto/sha256"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fairprobe/fairprobe/internal/base/cachedir"
	"github.com/fairprobe/fairprobe/internal/base/hub/hubtest"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/base/textfile"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/benchmark/internal/dataset"
	"github.com/fairprobe/fairprobe/internal/task"
)

var release = dataset.Release{
	Name: "toy-set", Revision: "1", Files: []dataset.File{{Path: "data/toy.txt", Items: 3}}, Extensions: []string{".txt"},
	// Each word is an item, whose first letter is its cluster.
	Read: func(path string, into *dataset.Set) error {
		text, err := textfile.Read(path)
		if strings.HasPrefix(string(text), "#") {
			return dataset.Foreign(usererr.Errorf("a comment"))
		}
		for id := range strings.FieldsSeq(string(text)) {
			if err == nil {
				err = into.Add(records.Pos{File: path}, dataset.Entry{Item: task.Item{ID: id, Slices: map[string]string{"k": id[:1]}}, Cluster: id[:1]})
			}
		}
		return err
	},
}

func TestPullCountsOnlyWhenTheFileIsWhole(t *testing.T) {
	var content atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, content.Load()) }))
	defer server.Close()
	t.Setenv(cachedir.Variable, t.TempDir())
	t.Setenv("FAIRPROBE_TOY_SET_URL", server.URL)

	content.Store("a1 a2")
	if _, err := release.Pull(t.Context(), "", progress.Reporter{}); err == nil || usererr.Is(err) {
		t.Errorf("a short file gives %v, want the server's fault", err)
	}
	if _, err := release.Load(task.Source{}); !usererr.Is(err) || !strings.Contains(err.Error(), "fairprobe pull toy-set") {
		t.Errorf("without data: %v", err)
	}
	content.Store("a1 a2 b1")
	if _, err := release.Pull(t.Context(), "", progress.Reporter{}); err != nil {
		t.Fatal(err)
	}
	if set, err := release.Load(task.Source{}); err != nil || len(set.Entries) != 3 {
		t.Errorf("got %v, %v", set, err)
	}
}

func TestFolderIsSelectedAndSampled(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{"a.txt": "a1 a2 a3 a4 a5 a6 b1 b2 c1", "b.txt": "c1", "c.txt": "# notes"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	set, err := release.Load(task.Source{Paths: []string{dir}})
	if err != nil {
		t.Fatal(err)
	}
	var notes []string
	groups, err := set.Select(task.Source{Sample: 4, Note: func(note string) { notes = append(notes, note) }}, "letter")
	weights := map[string]float64{}
	for _, group := range groups {
		weights[group.Cluster] += group.Weight
	}
	if err != nil || len(groups) != 4 || math.Abs(weights["a"]-6)+math.Abs(weights["b"]-2)+math.Abs(weights["c"]-1) > 1e-12 {
		t.Errorf("%d groups weigh %v (%v)", len(groups), weights, err)
	}
	for i, want := range []string{"c.txt was not read", "count once (1 of them)", "4 of 9 items, from 3 of 3 letters"} {
		if len(notes) != 3 || !strings.Contains(notes[i], want) {
			t.Errorf("the notes %q lack %q", notes, want)
		}
	}
	if _, err := set.Select(task.Source{Where: task.Where{"k": {"z"}}}, "letter"); !usererr.Is(err) {
		t.Errorf("an unknown value gives %v", err)
	}
	if _, err := release.Load(task.Source{Paths: []string{dir, filepath.Join(dir, "c.txt")}}); !usererr.Is(err) {
		t.Errorf("a foreign file that is named gives %v", err)
	}
}

func TestPullFromTheHubSendsTheTokenAndChecksThePin(t *testing.T) {
	server := hubtest.Start(t)
	t.Setenv(cachedir.Variable, t.TempDir())
	t.Setenv("HF_TOKEN", "secret")
	content := []byte("a1 a2 b1")
	server.Put("datasets/owner/toy", hubtest.Repo{Files: map[string][]byte{release.Files[0].Path: content}, Token: "secret"})
	onHub := release
	onHub.URL, onHub.Repository, onHub.Revision, onHub.Files = "", "owner/toy", "main", slices.Clone(release.Files)

	onHub.Files[0].SHA256 = strings.Repeat("0", 64)
	if _, err := onHub.Pull(t.Context(), "", progress.Reporter{}); err == nil || !strings.Contains(err.Error(), "SHA-256") {
		t.Errorf("a file with another checksum gives %v", err)
	}
	onHub.Files[0].SHA256 = fmt.Sprintf("%x", sha256.Sum256(content))
	if _, err := onHub.Pull(t.Context(), "", progress.Reporter{}); err != nil {
		t.Fatal(err)
	}
	if set, err := onHub.Load(task.Source{}); err != nil || len(set.Entries) != 3 || len(server.Downloads()) != 1 {
		t.Errorf("got %v, %v, after the downloads %v", set, err, server.Downloads())
	}
}
