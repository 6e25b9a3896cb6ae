package hub_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fairprobe/fairprobe/internal/base/hub"
	"github.com/fairprobe/fairprobe/internal/base/hub/hubtest"
	"github.com/fairprobe/fairprobe/internal/base/safefile"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

var (
	large = []byte(strings.Repeat("weights ", 500))
	files = map[string][]byte{"config.json": []byte("{}"), "data/part #1.bin": large, "empty": {}}
	repo  = hub.Repo{Name: "a/b"}
)

func client() *hub.Client {
	c := hub.FromEnvironment()
	c.Retry.Pause = time.Millisecond
	return c
}

func pull(t *testing.T, repo hub.Repo, name string) (path string, err error) {
	t.Helper()
	listing, err := client().List(t.Context(), repo)
	if err != nil {
		return "", err
	}
	return client().Fetch(t.Context(), repo, listing.Commit, name)
}

func wantFile(t *testing.T, repo hub.Repo, name string, want []byte) string {
	t.Helper()
	path, err := pull(t, repo, name)
	if got, _ := os.ReadFile(path); err != nil || string(got) != string(want) {
		t.Fatalf("%s has %d bytes, want %d: %v", name, len(got), len(want), err)
	}
	return path
}

func wantBadInput(t *testing.T, err error, text string) {
	t.Helper()
	if !usererr.Is(err) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want bad input that says %q", err, text)
	}
}

func TestStandardLayout(t *testing.T) {
	for page, folder := range map[string]string{"a/b": "models--a--b", "datasets/a/b": "datasets--a--b"} {
		server, published := hubtest.Start(t), hubtest.Repo{Files: files}
		server.Put(page, published)
		repo := hub.Repo{Name: "a/b", Dataset: page != "a/b"}
		root := filepath.Join(os.Getenv("HF_HOME"), "hub", folder)
		for range 2 {
			for name, content := range files {
				if got, want := wantFile(t, repo, name, content), filepath.Join(root, "snapshots", published.Commit(), name); got != want {
					t.Errorf("got %s, want %s", got, want)
				}
			}
		}
		if got := server.Downloads(); len(got) != len(files) {
			t.Errorf("downloaded %q, want each file once", got)
		}
		if ref, _ := os.ReadFile(filepath.Join(root, "refs", "main")); string(ref) != published.Commit() {
			t.Errorf("refs/main holds %q", ref)
		}
		if _, err := os.Stat(filepath.Join(root, "blobs", fmt.Sprintf("%x", sha256.Sum256(large)))); err != nil {
			t.Error(err)
		}
	}
}

func TestAMirrorsOwnCommitGivesWayToThatOfItsFiles(t *testing.T) {
	published := hubtest.Repo{Files: files, Alias: strings.Repeat("7", 40)}
	hubtest.Start(t).Put("a/b", published)
	for _, offline := range []string{"", "1"} {
		t.Setenv("HF_HUB_OFFLINE", offline)
		if got := wantFile(t, repo, "data/part #1.bin", large); !strings.Contains(got, published.Commit()) {
			t.Errorf("got %s, want the commit %s", got, published.Commit())
		}
	}
	// A commit that the user names never gives way to another.
	t.Setenv("HF_HUB_OFFLINE", "")
	_, err := pull(t, hub.Repo{Name: "a/b", Revision: published.Alias}, "config.json")
	wantBadInput(t, err, "has no revision")
}

func TestNewCommitReusesBlobs(t *testing.T) {
	server := hubtest.Start(t)
	first := hubtest.Repo{Files: map[string][]byte{"w": large, "c": []byte("1")}}
	server.Put("a/b", first)
	wantFile(t, repo, "w", large)
	wantFile(t, repo, "c", []byte("1"))
	server.Put("a/b", hubtest.Repo{Files: map[string][]byte{"w": large, "c": []byte("2")}})
	wantFile(t, repo, "w", large)
	wantFile(t, repo, "c", []byte("2"))
	wantFile(t, hub.Repo{Name: "a/b", Revision: first.Commit()}, "c", []byte("1"))
	if got := fmt.Sprint(server.Downloads()); got != "[w c c]" {
		t.Errorf("downloaded %s", got)
	}
}

func TestTruncatedBlobIsFetchedAgain(t *testing.T) {
	hubtest.Start(t).Put("a/b", hubtest.Repo{Files: files})
	if err := os.Truncate(wantFile(t, repo, "data/part #1.bin", large), 10); err != nil {
		t.Fatal(err)
	}
	wantFile(t, repo, "data/part #1.bin", large)
}

func TestCacheServesWithoutTheHub(t *testing.T) {
	server := hubtest.Start(t)
	server.Put("a/b", hubtest.Repo{Files: files})
	wantFile(t, repo, "config.json", []byte("{}"))

	t.Setenv("HF_HUB_OFFLINE", "1")
	wantFile(t, repo, "config.json", []byte("{}"))
	_, err := pull(t, repo, "empty")
	wantBadInput(t, err, "HF_HUB_OFFLINE")
	_, err = pull(t, hub.Repo{Name: "a/other"}, "config.json")
	wantBadInput(t, err, "HF_HUB_OFFLINE")

	t.Setenv("HF_HUB_OFFLINE", "0")
	down := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer down.Close()
	t.Setenv("HF_ENDPOINT", down.URL)
	wantFile(t, repo, "config.json", []byte("{}"))
	if l, _ := client().List(t.Context(), repo); !l.Cached || l.Partial || len(l.Files) != len(files) {
		t.Errorf("got %+v, want the whole listing from the cache", l)
	}
	if _, err = pull(t, repo, "empty"); err == nil || usererr.Is(err) {
		t.Errorf("got %v, want a failure that is not the user's", err)
	}
}

func TestReadsWhatAnotherProgramCached(t *testing.T) {
	hubtest.Start(t)
	cache, commit := t.TempDir(), strings.Repeat("a", 40)
	t.Setenv("HF_HUB_CACHE", cache)
	t.Setenv("HF_HUB_OFFLINE", "true")
	for name, content := range map[string]string{"refs/main": commit, "snapshots/" + commit + "/x/y": "z"} {
		if err := safefile.Write(filepath.Join(cache, "models--a--b", name), []byte(content)); err != nil {
			t.Fatal(err)
		}
	}
	wantFile(t, repo, "x/y", []byte("z"))
	if l, _ := client().List(t.Context(), repo); !l.Partial {
		t.Errorf("%+v is not marked as partial", l)
	}
}

func TestGatedRepository(t *testing.T) {
	hubtest.Start(t).Put("a/b", hubtest.Repo{Files: files, Token: "hf_test"})
	_, err := pull(t, repo, "config.json")
	wantBadInput(t, err, "accept its licence")

	if err := safefile.Write(filepath.Join(os.Getenv("HF_HOME"), "token"), []byte("hf_test\n")); err != nil {
		t.Fatal(err)
	}
	wantFile(t, repo, "config.json", []byte("{}"))

	t.Setenv("HF_TOKEN", "hf_other") // outranks the saved one
	_, err = pull(t, repo, "empty")
	wantBadInput(t, err, "check that your token")
}

func TestWrongNames(t *testing.T) {
	hubtest.Start(t).Put("a/b", hubtest.Repo{Files: files})
	for want, repo := range map[string]hub.Repo{
		"was not found":     {Name: "a/c"},
		"has no revision":   {Name: "a/b", Revision: "v2"},
		"is not a hub name": {Name: "../b"},
		"is not a revision": {Name: "a/b", Revision: "../x"},
		"has no file":       {Name: "a/b"},
	} {
		_, err := pull(t, repo, "absent")
		wantBadInput(t, err, want)
	}
}

func TestNamesFromTheHubStayInTheCache(t *testing.T) {
	server := hubtest.Start(t)
	for _, name := range []string{"../x", "/x", "a/../../x", `..\x`} {
		server.Put("a/b", hubtest.Repo{Files: map[string][]byte{name: large}})
		if _, err := pull(t, repo, name); err == nil || !strings.Contains(err.Error(), "outside") {
			t.Errorf("%q: got %v", name, err)
		}
	}
}

func TestMalformedAnswers(t *testing.T) {
	hubtest.Start(t)
	commit := `{"sha": "` + strings.Repeat("a", 40) + `"}`
	for want, answers := range map[string][2]string{
		"is it a hub":        {`{"sha": "../x"}`},
		"malformed checksum": {commit, `[{"type": "file", "path": "x", "oid": "../x"}]`},
		"accept its licence": {commit, `[{"type": "file", "path": "x", "lfs": {"oid": "****"}}]`},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, answers[strings.Count(r.URL.Path, "/tree/")])
		}))
		t.Setenv("HF_ENDPOINT", server.URL)
		if _, err := pull(t, repo, "x"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		server.Close()
	}
}

func TestAnExpiredTokenIsNamed(t *testing.T) {
	server := hubtest.Start(t)
	server.Put("a/b", hubtest.Repo{Files: files})
	server.Put("a/gated", hubtest.Repo{Files: files, Token: "old"})
	for name, text := range map[string]string{
		"token":         "old",
		"stored_tokens": "[other]\nhf_token = new\nexpires_at = 99999999999\n\n[mine]\nhf_token = old\nexpires_at = 1718452800\n",
	} {
		if err := os.WriteFile(filepath.Join(os.Getenv("HF_HOME"), name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	wantFile(t, repo, "config.json", files["config.json"])
	_, err := pull(t, hub.Repo{Name: "a/gated"}, "config.json")
	wantBadInput(t, err, "your token expired on 2024-06-1")

	refusing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Error-Message", "Invalid credentials in Authorization header")
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer refusing.Close()
	t.Setenv("HF_ENDPOINT", refusing.URL)
	t.Setenv("HF_TOKEN", "revoked")
	_, err = pull(t, hub.Repo{Name: "a/other"}, "config.json")
	wantBadInput(t, err, "expired or been revoked")
}

func TestTheRateLimitGivesTheWait(t *testing.T) {
	hubtest.Start(t)
	busy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("RateLimit", `"api";r=0;t=3599`)
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	defer busy.Close()
	t.Setenv("HF_ENDPOINT", busy.URL)
	if _, err := pull(t, repo, "config.json"); err == nil || !strings.Contains(err.Error(), "try again in 1h0m0s") {
		t.Errorf("got %v", err)
	}
}
