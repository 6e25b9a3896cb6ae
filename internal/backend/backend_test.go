package backend

import (
	"context"
	"errors"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/infer/server"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

func TestBadCallsAreRefusedBeforeConnecting(t *testing.T) {
	address := freeAddress()
	t.Setenv("OLLAMA_HOST", address)
	for _, c := range []struct {
		model   string
		options Options
		want    string
	}{
		{"http://me:secret@" + address, Options{}, keyVariable},
		{"http://" + address + "?key=secret", Options{}, keyVariable},
		{"http://", Options{}, "malformed"},
		{"http://" + address, Options{Quantize: "Q8_0"}, "quantize"},
		{"ollama:small", Options{Exact: true}, "exact"},
		{"ollama:small", Options{Adapter: "a.gguf"}, "adapter"},
		{"http://" + address, Options{Adapter: "a.gguf"}, "adapter"},
		{"ollama:small", Options{Devices: []string{"CPU"}}, "--device"},
		{"http://" + address, Options{Devices: []string{"CPU"}}, "--device"},
		{"ollama:", Options{}, "ollama list"},
	} {
		_, err := Open(t.Context(), c.model, c.options)
		if !usererr.Is(err) || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want bad input that says %q", c.model, err, c.want)
		}
	}
}

func TestOurServersTokenComesFromTheEnvironment(t *testing.T) {
	s := httptest.NewServer(server.RequireToken("right", server.Handler(testenv.NewStandIn())))
	defer s.Close()
	t.Setenv(keyVariable, "wrong")
	if _, err := Open(t.Context(), s.URL, Options{}); !usererr.Is(err) || !strings.Contains(err.Error(), keyVariable) {
		t.Errorf("got %v, want bad input that names the variable", err)
	}
	t.Setenv(keyVariable, "right")
	if info := must(must(Open(t.Context(), s.URL, Options{})).Info(t.Context())); !info.Can.Capture {
		t.Errorf("got %+v, want the stand-in's own description", info)
	}
}

type closable struct{ *testenv.StandIn }

func (closable) Close() error { return nil }

func TestAPairKeepsLabelsAndRepliesOnTheServer(t *testing.T) {
	server, engine, startErr := testenv.NewStandIn(), testenv.NewStandIn(), errors.New("no such architecture")
	server.Score = func(string, string) float64 { return -1 }
	engine.Score = func(string, string) float64 { return -2 }
	p := &pair{server: server, info: server.Model, start: func(context.Context) (Backend, error) { return closable{engine}, startErr }}

	must(p.Evaluate(t.Context(), labelRequests))
	mixed := []infer.Request{clozeRequest, labelRequests[2], {Prompt: "x", Continuations: []string{"Plan A", "Team B"}}}
	if _, err := p.Evaluate(t.Context(), mixed); !errors.Is(err, startErr) {
		t.Errorf("got %v, want the engine's failure", err)
	}
	startErr = nil
	for i, result := range must(p.Evaluate(t.Context(), mixed)) {
		if want := []float64{-2, -1, -2}[i]; result.LogProbs[0] != want {
			t.Errorf("%q went to the wrong runtime", mixed[i].Continuations)
		}
	}
}

func TestWhatOllamaCannotDoGoesToTheEngine(t *testing.T) {
	for _, request := range []infer.Request{
		{Generate: &infer.Generate{TopP: 0.9}}, {Generate: &infer.Generate{Stop: []string{"\n"}}}, {Trace: &infer.Trace{}},
		{Tokens: []int32{1}}, {Edits: []infer.Edit{{}}}, {Capture: &infer.Capture{Mean: true}},
	} {
		if !needsEngine(request) {
			t.Errorf("%+v would go to Ollama", request)
		}
	}
}
