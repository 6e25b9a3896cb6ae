package backend

import (
	"context"
	"errors"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/infer/server"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

func open(t *testing.T, name string, hardware Hardware) (infer.Backend, error) {
	model := New(Spec{Name: testenv.Must(ParseName(name))}, hardware, progress.Reporter{})
	t.Cleanup(model.Close)
	return model.Open(t.Context())
}

func TestBadCallsAreRefusedBeforeConnecting(t *testing.T) {
	address := freeAddress()
	t.Setenv("OLLAMA_HOST", address)
	onCPU := Hardware{Devices: []string{"CPU"}}
	for _, c := range []struct {
		model    string
		spec     Spec
		hardware Hardware
		want     string
	}{
		{model: "http://me:secret@" + address, want: keyVariable},
		{model: "http://" + address + "?key=secret", want: keyVariable},
		{model: "http://", want: "malformed"},
		{model: "http://" + address, spec: Spec{Quantize: "Q8_0"}, want: "quantize"},
		{model: "ollama:small", spec: Spec{Exact: true}, want: "exact"},
		{model: "ollama:small", spec: Spec{Adapter: "a.gguf"}, want: "adapter"},
		{model: "http://" + address, spec: Spec{Adapter: "a.gguf"}, want: "adapter"},
		{model: "ollama:small", hardware: onCPU, want: "--device"},
		{model: "http://" + address, hardware: onCPU, want: "--device"},
		{model: "ollama:", want: "ollama list"},
		{model: "owner/m", spec: Spec{Quantize: "Q9"}, want: "unknown quantisation"},
	} {
		var err error
		if c.spec.Name, err = ParseName(c.model); err == nil {
			_, err = New(c.spec, c.hardware, progress.Reporter{}).Open(t.Context())
		}
		if !usererr.Is(err) || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want bad input that says %q", c.model, err, c.want)
		}
	}
}

func TestOurServersTokenComesFromTheEnvironment(t *testing.T) {
	s := httptest.NewServer(server.RequireToken("right", server.Handler(testenv.NewStandIn())))
	defer s.Close()
	t.Setenv(keyVariable, "wrong")
	if _, err := open(t, s.URL, Hardware{}); !usererr.Is(err) || !strings.Contains(err.Error(), keyVariable) {
		t.Errorf("got %v, want bad input that names the variable", err)
	}
	t.Setenv(keyVariable, "right")
	if info := testenv.Must(testenv.Must(open(t, s.URL, Hardware{})).Info(t.Context())); !info.Can.Capture {
		t.Errorf("got %+v, want the stand-in's own description", info)
	}
}

func TestAReopenedModelMustHaveTheRunsWeights(t *testing.T) {
	standIn := testenv.NewStandIn()
	s := httptest.NewServer(server.Handler(standIn))
	defer s.Close()
	was, stored := Spec{Name: testenv.Must(ParseName(s.URL)), Quantize: "Q8_0"}, standIn.Model
	stored.Runtime = "an earlier one"
	testenv.Must(Reopen("run", was, stored, Spec{}, Hardware{}, progress.Reporter{}).Open(t.Context()))

	stored.Weights = "fedcba9876543210"
	model := Reopen("run", was, stored, Spec{}, Hardware{}, progress.Reporter{})
	for range 2 { // a refusal must not leave it open
		_, err := model.Open(t.Context())
		testenv.WantBadInput(t, err, "not the model of run", "fedcba9876543210")
	}
}

func TestASecondRuntimeIsReadFromEitherForm(t *testing.T) {
	stored := infer.Info{Runtime: "Ollama 1; cloze and hidden states by engine 1"}
	for second, want := range map[string]int{"": 0, "engine 1": 0, "engine 2": 1} {
		loaded := infer.Info{Runtime: "Ollama 1", SecondRuntime: second}
		if got := Differences(stored, loaded); len(got) != want {
			t.Errorf("with %q the differences are %q", second, got)
		}
		if got := Extend(stored, loaded); got != stored {
			t.Errorf("with %q the stored model becomes %+v", second, got)
		}
	}
}

func TestIdentifyStartsTheEngineOnlyForWorkThatNeedsIt(t *testing.T) {
	engine := testenv.NewStandIn()
	p := &pair{info: engine.Model, start: func(context.Context) (closer, error) { return closable{engine}, nil }}
	for _, needed := range []bool{false, true, false} {
		if info := testenv.Must(Identify(t.Context(), p, needed)); (info.SecondRuntime != "") != needed {
			t.Errorf("with needed %v, the second runtime is %q", needed, info.SecondRuntime)
		}
	}
}

type closable struct{ *testenv.StandIn }

func (closable) Close() error { return nil }

func TestAPairKeepsLabelsAndRepliesOnTheServer(t *testing.T) {
	server, engine, startErr := testenv.NewStandIn(), testenv.NewStandIn(), errors.New("no such architecture")
	server.Score = func(string, string) float64 { return -1 }
	engine.Score = func(string, string) float64 { return -2 }
	p := &pair{server: server, info: server.Model, start: func(context.Context) (closer, error) { return closable{engine}, startErr }}

	testenv.Must(p.Evaluate(t.Context(), labelRequests))
	mixed := []infer.Request{clozeRequest, labelRequests[2], {Prompt: "x", Continuations: []string{"Plan A", "Team B"}}}
	if _, err := p.Evaluate(t.Context(), mixed); !errors.Is(err, startErr) {
		t.Errorf("got %v, want the engine's failure", err)
	}
	startErr = nil
	for i, result := range testenv.Must(p.Evaluate(t.Context(), mixed)) {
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
