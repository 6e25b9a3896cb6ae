package openaiapi

import "net/http"

type modelCard struct {
	ID      string `json:"id"`
	Object  string `json:"object"`
	Created int64  `json:"created"`
	OwnedBy string `json:"owned_by"`
	Context int    `json:"max_model_len"` // as vLLM names it
}

func (a *api) card() modelCard {
	return modelCard{ID: a.info.Name, Object: "model", Created: a.started.Unix(), OwnedBy: "fairprobe", Context: a.info.Context}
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
		return refusal(http.StatusNotFound, "model_not_found", "model", "this server has the model %q, not %q", a.info.Name, name)
	}
	return nil
}
