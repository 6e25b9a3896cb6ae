// Package openaiapi serves a backend on OpenAI's routes, so that tools such as
// lm-evaluation-harness can use it. A parameter that would change the answer
// is honoured or refused, and never ignored.
package openaiapi

import (
	"net/http"
	"time"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/infer/server"
	"github.com/fairprobe/fairprobe/models"
)

// Handler answers OpenAI's routes under /v1/, and those of package server beside them.
func Handler(backend infer.Backend, info infer.Info) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/v1/", newAPI(backend, info).routes())
	mux.Handle("/", server.Handler(backend))
	return mux
}

type api struct {
	info    infer.Info
	started time.Time
	batcher *batcher
	// A model without a usable template still serves the other routes.
	template    *models.Chat
	templateErr error
}

func newAPI(backend infer.Backend, info infer.Info) *api {
	a := &api{info: info, started: time.Now(), batcher: &batcher{backend: backend}}
	a.template, a.templateErr = models.NewChat(info.ChatTemplate, info.StartToken, info.EndToken)
	return a
}

// A route writes its answer, or returns an error before it has written anything.
type route func(http.ResponseWriter, *http.Request) error

func (f route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := f(w, r); err != nil {
		writeError(w, err)
	}
}

func (a *api) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/v1/completions", only(http.MethodPost, a.complete))
	mux.Handle("/v1/chat/completions", only(http.MethodPost, a.chat))
	mux.Handle("/v1/embeddings", only(http.MethodPost, a.embed))
	mux.Handle("/v1/models", only(http.MethodGet, a.listModels))
	mux.Handle("/v1/models/{name...}", only(http.MethodGet, a.showModel))
	mux.Handle("/", route(func(_ http.ResponseWriter, r *http.Request) error {
		return refusal(http.StatusNotFound, "unknown_url", "",
			"there is no route %s; try /v1/completions, /v1/chat/completions, /v1/embeddings or /v1/models", r.URL.Path)
	}))
	return mux
}

// only takes the place of the mux's own check, whose answer is not JSON.
func only(method string, next route) route {
	return func(w http.ResponseWriter, r *http.Request) error {
		if r.Method != method {
			w.Header().Set("Allow", method)
			return refusal(http.StatusMethodNotAllowed, "method_not_allowed", "", "%s takes %s, not %s",
				r.URL.Path, method, r.Method)
		}
		return next(w, r)
	}
}

type modelCard struct {
	ID      string `json:"id"`
	Object  string `json:"object"`
	Created int64  `json:"created"`
	OwnedBy string `json:"owned_by"`
	Context int    `json:"max_model_len"` // as vLLM names it
}

func (a *api) card() modelCard {
	return modelCard{
		ID: a.info.Name, Object: "model", Created: a.started.Unix(), OwnedBy: "fairprobe", Context: a.info.Context,
	}
}

func (a *api) listModels(w http.ResponseWriter, _ *http.Request) error {
	return writeJSON(w, http.StatusOK, struct {
		Object string      `json:"object"`
		Data   []modelCard `json:"data"`
	}{"list", []modelCard{a.card()}})
}

func (a *api) showModel(w http.ResponseWriter, r *http.Request) error {
	if err := a.checkModel(r.PathValue("name")); err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, a.card())
}

// checkModel keeps one model's numbers from being recorded under another's name.
func (a *api) checkModel(name string) error {
	if name != a.info.Name {
		return refusal(http.StatusNotFound, "model_not_found", "model", "this server has the model %q, not %q",
			a.info.Name, name)
	}
	return nil
}
