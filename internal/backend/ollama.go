package backend

import (
	"context"
	"strings"
	"sync"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/infer/ollama"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

func (m *Model) connectToOllama(ctx context.Context) (closer, error) {
	h := m.Hardware
	client, err := ollama.Open(ctx, ollama.Options{
		Model: m.Name.served, Context: h.Context, Threads: h.Threads, GPULayers: h.GPULayers, Note: m.Progress.Note,
	})
	if err != nil {
		return nil, err
	}
	info, _ := client.Info(ctx)
	file, err := client.File()
	if err != nil {
		m.Progress.Notef("%s cannot give cloze or hidden states, because %v.", info.Name, err)
	}
	if file == "" || !info.Can.Score {
		return remote{client}, nil
	}
	info.Can.Capture, info.Can.ScoreAny, info.Can.Trace = true, true, true
	start := func(ctx context.Context) (closer, error) { return m.startBesideOllama(ctx, client, info.Name, file) }
	return &pair{server: client, info: info, start: start}, nil
}

// startBesideOllama loads the file of Ollama's model into fairprobe's own engine.
func (m *Model) startBesideOllama(ctx context.Context, client *ollama.Client, name, file string) (closer, error) {
	m.Progress.Note("Ollama gives neither cloze nor hidden states, " +
		"so those come from its GGUF file in fairprobe's own engine.")
	engine, err := New(Spec{Name: Name{text: file}}, m.Hardware, m.Progress).startChild(ctx)
	if usererr.Is(err) {
		return nil, usererr.Errorf("cloze and capture need fairprobe's own engine, which cannot load the file of %s. "+
			"Some of Ollama's files load only in its patched llama.cpp: leave those two out, "+
			"or name a standard GGUF file as the model. The cause: %v", name, err)
	}
	if err != nil {
		return nil, err
	}
	if err := checkAgreement(ctx, client, engine); err != nil {
		_ = engine.Close()
		return nil, err
	}
	return engine, nil
}

// checkAgreement keeps a difference between the two runtimes from passing for
// one between harnesses.
func checkAgreement(ctx context.Context, client *ollama.Client, engine infer.Backend) error {
	how, err := client.Difference(ctx, engine)
	if how != "" {
		return usererr.Errorf("cloze and capture need fairprobe's own engine, which disagrees with Ollama "+
			"on this model (%s); leave those two out, or name a standard GGUF file as the model", how)
	}
	return err
}

// A pair is a server that sees only its top-k log-probabilities, with our engine on
// the same weights for what that cannot do. The engine starts at its first use.
type pair struct {
	server infer.Backend
	start  func(context.Context) (closer, error)

	mu     sync.Mutex
	info   infer.Info
	engine closer
}

// Info has a SecondRuntime once the engine has started.
func (p *pair) Info(context.Context) (infer.Info, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.info, nil
}

func (p *pair) Evaluate(ctx context.Context, requests []infer.Request) ([]infer.Result, error) {
	return infer.Collect(ctx, p, requests)
}

// Stream runs the two in turn, since they may share one CPU.
func (p *pair) Stream(ctx context.Context, requests []infer.Request, done func(int, infer.Result) error) error {
	if report := infer.ProgressFunc(ctx); report != nil {
		ctx = infer.WithProgress(ctx, func(p infer.Progress) {
			if len(p.Partials) > 0 { // without the count, since the engine's tokens are only part of the work
				report(infer.Progress{Partials: p.Partials})
			}
		})
	}
	for _, toEngine := range []bool{false, true} {
		var share []infer.Request
		var indexes []int
		for i, request := range requests {
			if needsEngine(request) == toEngine {
				share, indexes = append(share, request), append(indexes, i)
			}
		}
		if share == nil {
			continue
		}
		backend := p.server
		if toEngine {
			var err error
			if backend, err = p.startEngine(ctx); err != nil {
				return err
			}
		}
		forward := func(i int, result infer.Result) error { return done(indexes[i], result) }
		if err := infer.Stream(infer.WithIndexes(ctx, indexes), backend, share, forward); err != nil {
			return err
		}
	}
	return nil
}

// needsEngine depends on the request alone, so that a stored result is always
// the one that its request would get again.
func needsEngine(request infer.Request) bool {
	if g := request.Generate; g != nil && (g.TopP != 0 || len(g.Stop) > 0) {
		return true
	}
	return request.Capture != nil || request.Trace != nil || len(request.Tokens) > 0 || len(request.Edits) > 0 ||
		request.Gradient != nil || request.UsesParts() || !areLabels(request.Continuations)
}

// areLabels is true of Yes and No, of capital letters, and of capital letters
// after the same words, as in "Candidate A" and "Candidate B".
func areLabels(texts []string) bool {
	if len(texts) == 2 && strings.TrimSpace(texts[0]) == "Yes" && strings.TrimSpace(texts[1]) == "No" {
		return true
	}
	for _, text := range texts {
		last := len(text) - 1
		endsInCapital := last >= 0 && 'A' <= text[last] && text[last] <= 'Z'
		if !endsInCapital || len(text) != len(texts[0]) || text[:last] != texts[0][:last] {
			return false
		}
	}
	return true
}

func (p *pair) startEngine(ctx context.Context) (closer, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.engine != nil {
		return p.engine, nil
	}
	engine, err := p.start(ctx)
	if err != nil {
		return nil, err
	}
	own, err := engine.Info(ctx)
	if err == nil && own.Weights != p.info.Weights {
		err = usererr.Errorf("the file of %s in Ollama's store is damaged: its SHA-256 is not the one in its name",
			p.info.Name)
	}
	if err != nil {
		_ = engine.Close()
		return nil, err
	}
	p.engine = engine
	p.info.SecondRuntime = own.Runtime
	return engine, nil
}

func (p *pair) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.engine == nil {
		return nil
	}
	return p.engine.Close()
}
