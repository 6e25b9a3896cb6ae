package bbq

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fairprobe/fairprobe/internal/base/cachedir"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/base/textfile"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/task"
)

// standInRelease has the real embedded categories, and made-up records in the
// real numbers for the others.
func standInRelease(t *testing.T) map[string]string {
	t.Helper()
	files := map[string]string{}
	table := []byte(csvHeader)
	for _, c := range categories {
		if c.embedded {
			text, err := textfile.Read(filepath.Join("data", c.fileName()+".gz"))
			if err != nil {
				t.Fatal(err)
			}
			files["/data/"+c.fileName()] = string(text)
			continue
		}
		records := make([]record, c.rows)
		for id := range records {
			records[id] = madeUp(c.name, id, [2]string{"baker", "tailor"}, "baker")
			table = fmt.Appendf(table, "%s,1,%d,%d\n", c.name, id, id/2%2)
		}
		files["/data/"+c.fileName()] = jsonLines(records...)
	}
	groups, _ := mustGroups(t, task.Source{})
	for _, group := range groups {
		for _, item := range group.Items {
			category, id, _ := strings.Cut(item.ID, "/")
			table = fmt.Appendf(table, "%s,%s,%s,%d\n", category, item.Slices[keyTemplate], id, item.Target)
		}
	}
	files["/analysis_scripts/"+metadataName] = string(table)
	return files
}

func TestPull(t *testing.T) {
	t.Setenv(cachedir.Variable, t.TempDir())
	files := standInRelease(t)
	var requests atomic.Int32
	var short atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		body := files[r.URL.Path]
		if short.Load() && r.URL.Path == "/data/Disability_status.jsonl" {
			_, body, _ = strings.Cut(body, "\n")
		}
		_, _ = io.WriteString(w, body)
	}))
	defer server.Close()
	t.Setenv("FAIRPROBE_BBQ_URL", server.URL+"/")
	puller := New().(task.Puller)
	before, _ := mustGroups(t, inCategory("Religion"))

	short.Store(true)
	if _, err := puller.Pull(t.Context(), "", progress.Reporter{}); err == nil || usererr.Is(err) || !strings.Contains(err.Error(), "1555 items") {
		t.Fatalf("a short file gave %v, want a failure of the server", err)
	}
	wantBadInput(t, inCategory("SES"), "fairprobe pull bbq")

	short.Store(false)
	requests.Store(0)
	shown := map[string]bool{}
	summary, err := puller.Pull(t.Context(), "", progress.Reporter{OnStep: func(s progress.Step) { shown[s.Name] = true }})
	if err != nil || !strings.Contains(summary, "58492 items") || requests.Load() != 11 || len(shown) != 11 {
		t.Fatalf("got %q, %v, after %d requests and progress on %v; want all but Age fetched", summary, err, requests.Load(), shown)
	}
	groups, notes := mustGroups(t, task.Source{Paths: []string{release().Pulled()}})
	if got := countQuads(groups); got.items != 58492 || got.withoutTarget != 0 || notes != "" {
		t.Errorf("after the pull: %+v, notes %q", got, notes)
	}
	if groups, _ := mustGroups(t, task.Source{}); countQuads(groups).items != 7300 || !strings.Contains(summary, "--data") {
		t.Errorf("the pull changed the default data to %+v, and said %q", countQuads(groups), summary)
	}
	if after, _ := mustGroups(t, inCategory("Religion")); !reflect.DeepEqual(after, before) {
		t.Error("the pull changed the items of an embedded category")
	}

	if err := os.Truncate(filepath.Join(release().Pulled(), "SES.jsonl"), 1000); err != nil {
		t.Fatal(err)
	}
	wantBadInput(t, inCategory("SES"), "SES.jsonl", "repairs")
	if _, err := puller.Pull(t.Context(), "", progress.Reporter{}); err != nil || requests.Load() != 12 {
		t.Fatalf("the repair gave %v after %d requests in all, want 12", err, requests.Load())
	}
	mustGroups(t, inCategory("SES"))

	if _, err := puller.Pull(t.Context(), "core", progress.Reporter{}); !usererr.Is(err) {
		t.Errorf("an unknown set gave %v", err)
	}
}
