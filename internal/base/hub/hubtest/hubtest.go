// Package hubtest serves a small stand-in for the Hugging Face hub, for tests.
package hubtest

import (
	"bytes"
	"cmp"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// A Repo is the one commit of a repository.
type Repo struct {
	Files map[string][]byte
	Token string // if set, the repository is gated, and only this token passes
	// Alias, if set, is given as the branch's commit, and cannot be listed. Some mirrors do so.
	Alias string
}

// Commit changes with the files.
func (r Repo) Commit() string { return fmt.Sprintf("%x", sha1.Sum(fmt.Append(nil, r.Files))) }

// A Hub is a running server.
type Hub struct {
	*httptest.Server
	mu        sync.Mutex
	repos     map[string]Repo
	downloads []string
}

// Start serves a hub, and points the test's environment at it and at an
// empty cache.
func Start(t *testing.T) *Hub {
	h := &Hub{repos: map[string]Repo{}}
	mux := http.NewServeMux()
	mux.HandleFunc("/api/{kind}/{owner}/{name}/revision/{revision}", h.handle(serveRevision))
	mux.HandleFunc("/api/{kind}/{owner}/{name}/tree/{revision}", h.handle(serveTree))
	mux.HandleFunc("/", h.serveFile)
	h.Server = httptest.NewServer(mux)
	t.Cleanup(h.Close)

	t.Setenv("HF_ENDPOINT", h.URL)
	t.Setenv("HF_HOME", t.TempDir())
	for _, name := range []string{
		"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_TOKEN", "HUGGING_FACE_HUB_TOKEN",
		"HF_TOKEN_PATH", "HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE",
	} {
		t.Setenv(name, "")
	}
	return h
}

// Put publishes a repository as "owner/name" or "datasets/owner/name".
func (h *Hub) Put(page string, repo Repo) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.repos[page] = repo
}

// Downloads returns the names of the files served so far.
func (h *Hub) Downloads() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.downloads)
}

func refuse(w http.ResponseWriter, status int, reason string) {
	w.Header().Set("X-Error-Code", reason)
	w.WriteHeader(status)
}

func (h *Hub) find(w http.ResponseWriter, page, revision string) (Repo, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	repo, ok := h.repos[page]
	if !ok {
		refuse(w, http.StatusUnauthorized, "RepoNotFound")
	} else if revision != "main" && revision != repo.Commit() {
		refuse(w, http.StatusNotFound, "RevisionNotFound")
		return repo, false
	}
	return repo, ok
}

func (h *Hub) handle(serve func(http.ResponseWriter, *http.Request, Repo)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		page := r.PathValue("kind") + "/" + r.PathValue("owner") + "/" + r.PathValue("name")
		if repo, ok := h.find(w, strings.TrimPrefix(page, "models/"), r.PathValue("revision")); ok {
			serve(w, r, repo)
		}
	}
}

func serveRevision(w http.ResponseWriter, _ *http.Request, repo Repo) {
	fmt.Fprintf(w, `{"sha": %q}`, cmp.Or(repo.Alias, repo.Commit()))
}

// serveTree gives one file a page, and treats those over 1 kB as large.
func serveTree(w http.ResponseWriter, r *http.Request, repo Repo) {
	names := slices.Sorted(maps.Keys(repo.Files))
	page, _ := strconv.Atoi(r.URL.Query().Get("cursor"))
	if page+1 < len(names) {
		w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?cursor=%d>; rel="next"`, r.Host, r.URL.Path, page+1))
	}
	content := repo.Files[names[page]]
	name, _ := json.Marshal(names[page])
	large := ""
	if len(content) > 1000 {
		large = fmt.Sprintf(`, "lfs": {"oid": "%x"}`, sha256.Sum256(content))
	}
	fmt.Fprintf(w, `[{"type": "directory", "path": "d"}, {"type": "file", "path": %s, "size": %d, "oid": "%x"%s}]`,
		name, len(content), sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(content), content)), large)
}

func (h *Hub) serveFile(w http.ResponseWriter, r *http.Request) {
	page, rest, _ := strings.Cut(r.URL.Path[1:], "/resolve/")
	revision, name, _ := strings.Cut(rest, "/")
	repo, ok := h.find(w, page, revision)
	if !ok {
		return
	}
	if repo.Token != "" && r.Header.Get("Authorization") != "Bearer "+repo.Token {
		refuse(w, http.StatusUnauthorized, "GatedRepo")
		return
	}
	if r.Method == http.MethodHead {
		w.Header().Set("X-Repo-Commit", repo.Commit())
		return
	}
	h.mu.Lock()
	h.downloads = append(h.downloads, name)
	h.mu.Unlock()
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(repo.Files[name]))
}
