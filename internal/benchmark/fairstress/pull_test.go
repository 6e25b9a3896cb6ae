package fairstress

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fairprobe/fairprobe/internal/base/cachedir"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/task"
)

const testRevision = "a5cdf125f8a59d605efd0ea9deefe75083588208"

// serveRelease starts a hub that holds these files, and points empty caches at it.
func serveRelease(t *testing.T, files map[string][]byte) {
	t.Helper()
	var entries []string
	mux := http.NewServeMux()
	for name, content := range files {
		entries = append(entries, fmt.Sprintf(`{"type": "file", "path": %q, "size": %d, "oid": %q, "lfs": {"oid": "%x"}}`,
			name, len(content), testRevision, sha256.Sum256(content)))
		mux.HandleFunc("/datasets/allenai/fairstress/resolve/"+testRevision+"/"+name, func(w http.ResponseWriter, r *http.Request) {
			http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
		})
	}
	mux.HandleFunc("/api/datasets/allenai/fairstress/revision/main", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"sha": %q}`, strings.Repeat("0", 40)) // main has moved on
	})
	mux.HandleFunc("/api/datasets/allenai/fairstress/tree/"+testRevision, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "[%s]", strings.Join(entries, ","))
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	for variable, value := range map[string]string{
		"HF_ENDPOINT": server.URL, "HF_HOME": t.TempDir(), "HF_HUB_CACHE": t.TempDir(), "HF_TOKEN": "test",
		"HF_HUB_OFFLINE": "0", cachedir.Variable: t.TempDir(),
	} {
		t.Setenv(variable, value)
	}
}

func pull(t *testing.T, set string) (folder string, err error) {
	t.Helper()
	message, err := New().(task.Puller).Pull(t.Context(), set, progress.Reporter{})
	_, folder, _ = strings.Cut(message, "--data ")
	return folder, err
}

func TestPull(t *testing.T) {
	rows := looseRows(3, nil, prefixStruct)
	files := map[string][]byte{"README.md": []byte("card")}
	for name, path := range map[string]string{
		"data/core-00000-of-00001.parquet": syntheticTable,
		"data/full-00000-of-00002.parquet": writeParquet(t, rows[:1]),
		"data/full-00001-of-00002.parquet": writeParquet(t, rows[1:]),
	} {
		var err error
		if files[name], err = os.ReadFile(path); err != nil {
			t.Fatal(err)
		}
	}
	serveRelease(t, files)

	var folder string
	for _, c := range []struct {
		set, name string
		items     int
	}{{"", "core", 3168}, {"full", "full", 2}, {"full", "full", 2}} {
		var err error
		if folder, err = pull(t, c.set); err != nil {
			t.Fatal(err)
		}
		groups, notes := load(t, from(folder))
		wantText(t, notes, "The data is FairStress's "+c.name+" set", testRevision)
		if cautioned := strings.Contains(notes, "unreliable at level 3"); cautioned != (c.name == "core") {
			t.Errorf("the notes on %s are %q", c.name, notes)
		}
		if got := len(itemsOf(groups)); got != c.items {
			t.Errorf("%s has %d items, want %d", c.name, got, c.items)
		}
	}

	_, notes := load(t, from(filepath.Join(folder, "full-00001-of-00002.parquet")))
	wantText(t, notes, "only 1 of the 2 files", testRevision)
	if _, notes := load(t, from(folder, syntheticJSON)); strings.Contains(notes, testRevision) {
		t.Errorf("other data passes for the release: %s", notes)
	}
}

func TestPullRefusesWhatIsNotThere(t *testing.T) {
	serveRelease(t, map[string][]byte{"README.md": []byte("card")})
	if _, err := pull(t, "tiny"); !usererr.Is(err) {
		t.Errorf("an unknown set gave %v", err)
	}
	_, err := pull(t, "core")
	wantText(t, fmt.Sprint(err), "no file data/core-*.parquet", testRevision)
}

func TestPullWithoutTheHub(t *testing.T) {
	content, err := os.ReadFile(syntheticTable)
	if err != nil {
		t.Fatal(err)
	}
	serveRelease(t, map[string][]byte{"data/core-00000-of-00001.parquet": content})
	if _, err := pull(t, "core"); err != nil {
		t.Fatal(err)
	}
	t.Setenv("HF_HUB_OFFLINE", "1")
	message, err := New().(task.Puller).Pull(t.Context(), "core", progress.Reporter{})
	wantText(t, fmt.Sprint(message, err), testRevision, "unreliable at level 3", "--data")

	// Another program's cache has no list of files, and here one shard of two.
	cache := t.TempDir()
	t.Setenv("HF_HUB_CACHE", cache)
	for name, content := range map[string][]byte{
		"refs/main": []byte(testRevision), "snapshots/" + testRevision + "/data/full-00000-of-00002.parquet": content,
	} {
		path := filepath.Join(cache, "datasets--allenai--fairstress", name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	_, err = pull(t, "full")
	wantText(t, fmt.Sprint(err), "only part")
}
