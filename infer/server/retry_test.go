package server_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/infer/server"
)

func TestABrokenCallIsRepeatedForWhatIsOpen(t *testing.T) {
	oneResult := func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, `{"index": 1, "result": {"text": "kept"}}`)
	}
	busy := func(retryAfter string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", retryAfter)
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}
	silent := func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Fairprobe-Heartbeat", "1")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}
	for name, c := range map[string]struct {
		faults  []http.HandlerFunc
		swapped bool
		err     string
	}{
		"recovers":      {faults: []http.HandlerFunc{oneResult, busy("0"), silent}},
		"gives up":      {faults: []http.HandlerFunc{silent, silent, silent, silent}, err: "no sign of life"},
		"too long away": {faults: []http.HandlerFunc{busy("3600")}, err: "503"},
		"another model": {faults: []http.HandlerFunc{oneResult}, swapped: true, err: "another model"},
	} {
		var calls atomic.Int32
		sound := server.Handler(echo{})
		client := server.NewClient(listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch n := int(calls.Load()); {
			case r.Method == http.MethodPost && n < len(c.faults):
				calls.Add(1)
				c.faults[n](w, r)
			case c.swapped && n > 0:
				fmt.Fprintln(w, `{"name": "other"}`)
			default:
				r.Header.Del("Fairprobe-Heartbeat") // its beat is slower than the hurried client's
				sound.ServeHTTP(w, r)
			}
		})), nil)
		client.Hurry()
		if _, err := client.Info(t.Context()); err != nil {
			t.Fatal(err)
		}
		results, err := client.Evaluate(t.Context(), prompts("a", "b", "c"))
		if c.err != "" {
			if err == nil || !strings.Contains(err.Error(), c.err) {
				t.Errorf("%s: got %v, want %q", name, err, c.err)
			}
			continue
		}
		want, _ := echo{}.Evaluate(t.Context(), prompts("a", "b", "c"))
		if err != nil || results[0].Text != want[0].Text || results[1].Text != "kept" || results[2].Text != want[2].Text {
			t.Errorf("%s: got %+v, %v", name, results, err)
		}
	}
}

func TestAServerThatChangesModelBetweenCallsIsRefused(t *testing.T) {
	var swapped atomic.Bool
	sound := server.Handler(echo{})
	client := server.NewClient(listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet && swapped.Swap(true) {
			fmt.Fprintln(w, `{"name": "other"}`)
		} else {
			sound.ServeHTTP(w, r)
		}
	})), nil)
	if _, err := client.Info(t.Context()); err != nil {
		t.Fatal(err)
	}
	if _, err := client.Evaluate(t.Context(), prompts("a")); err == nil || !strings.Contains(err.Error(), "another model") {
		t.Errorf("got %v", err)
	}
}

func TestAFrozenServerIsGivenUp(t *testing.T) {
	var frozen atomic.Bool
	sound := server.Handler(echo{})
	client := server.NewClient(listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !frozen.Swap(true) {
			sound.ServeHTTP(w, r)
			return
		}
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})), nil)
	client.Hurry()
	client.HurryInfo()
	if _, err := client.Info(t.Context()); err != nil {
		t.Fatal(err)
	}
	if _, err := client.Evaluate(t.Context(), prompts("a")); err == nil || !strings.Contains(err.Error(), "no sign of life") {
		t.Errorf("got %v", err)
	}
}

type recorder struct {
	infer.Backend
	requests []infer.Request
}

func (r *recorder) Evaluate(_ context.Context, requests []infer.Request) ([]infer.Result, error) {
	r.requests = requests
	return make([]infer.Result, len(requests)), nil
}

func TestSharedEditsTravelOnce(t *testing.T) {
	shared, other := []infer.Edit{{Layer: 1, Add: []float32{0.1, -3e-9}}}, []infer.Edit{{Position: new(0), Patch: []float32{1, 2}}}
	sent := []infer.Request{{Prompt: "a", Edits: shared}, {Prompt: "b"}, {Prompt: "c", Edits: other}, {Prompt: "d", Edits: shared}}
	backend := new(recorder)
	if _, err := server.NewClient(listen(t, server.Handler(backend)), nil).Evaluate(t.Context(), sent); err != nil {
		t.Fatal(err)
	}
	if got := backend.requests; !reflect.DeepEqual(got, sent) || &got[0].Edits[0] != &got[3].Edits[0] {
		t.Errorf("the backend got %+v", got)
	}
	refusal := answer(post(`{"requests": [{"prompt": "a", "edit_set": 0}]}`), "127.0.0.1:80")
	if refusal.Code != http.StatusBadRequest || !strings.Contains(refusal.Body.String(), "edit_sets") {
		t.Errorf("a missing set gave %d %s", refusal.Code, refusal.Body)
	}
}
