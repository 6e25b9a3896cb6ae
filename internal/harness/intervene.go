package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// An Intervention holds the factors that edit the model's hidden states. At most
// one of its four files is named, and the others are "none".
type Intervention struct {
	Steer   string `json:"steer,omitempty"`
	Project string `json:"project,omitempty"`
	Patch   string `json:"patch,omitempty"`
	Edits   string `json:"edits,omitempty"`

	Layer string  `json:"layer,omitempty"`
	Dose  float64 `json:"dose,omitempty"`
	At    string  `json:"at,omitempty"`
	// Towards, unless empty, makes Steer's vector depend on the item's layout.
	Towards string `json:"towards,omitempty"`
}

func defaultAt(r *Recipe) string {
	if r.Patch != "" {
		return "last"
	}
	return "all"
}

// Intervenes reports whether the harness edits hidden states.
func (i Intervention) Intervenes() bool { return i.file() != "" }

func (i Intervention) file() string { return cmp.Or(i.Steer, i.Project, i.Patch, i.Edits) }

func (h *Harness) bindEdits() (err error) {
	model := h.model
	switch {
	case !h.Intervenes():
		return nil
	case h.Edits == "" && h.Layer == "":
		return usererr.Errorf("harness %s: say where to edit, as in layer=%d", h.Name, model.Layers/2)
	}
	if h.edits, err = h.makeEdits(model.Layers); err != nil {
		return usererr.Errorf("harness %s: %s: %v", h.Name, h.file(), err)
	}
	for _, edit := range h.edits {
		if failure := edit.Check(model.Layers, model.Width); failure != nil {
			return usererr.Errorf("harness %s: %v", h.Name, failure)
		}
	}
	if h.Steer != "" && h.Dose == 0 {
		h.edits = nil // the plain harness's own requests, and so exactly its answers
	}
	return nil
}

// withEdits has every request of a method carry the harness's edits.
func (h *Harness) withEdits(ask Ask) Ask {
	if h.edits == nil {
		return ask
	}
	return func(ctx context.Context, requests ...infer.Request) ([]infer.Result, error) {
		requests = slices.Clone(requests)
		for i := range requests {
			requests[i].Edits = h.edits
		}
		return ask(ctx, requests...)
	}
}

func loadEditFile(r *Recipe, files Files) error {
	if !isArray(r.file()) && r.Edits == "" {
		return errors.New("want a .npy file")
	}
	content, err := files.read(r.file())
	if err != nil {
		return err
	}
	r.Files = withEntry(r.Files, r.file(), content)
	if r.Edits != "" {
		_, err = decodeEdits(content)
	} else {
		_, err = decodeRows(content)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", r.file(), err)
	}
	return nil
}
