package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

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

const none = "none"

var (
	needsNoOtherEdit = unless("no other of steer, project, patch and edits; a file of edits can hold several",
		func(r *Recipe) bool { return !r.Intervenes() })
	needsVectors = unless("steer, project or patch", func(r *Recipe) bool { return r.Intervenes() && r.Edits == "" })
	needsSteer   = unless("steer", func(r *Recipe) bool { return r.Steer != "" })
)

var interventionFactors = []factor{
	{"steer", optional(func(r *Recipe) *string { return &r.Steer }), is(none), nothing},
	{"project", optional(func(r *Recipe) *string { return &r.Project }), is(none), unlessGiven(func(r *Recipe) string { return r.Project })},
	{"patch", optional(func(r *Recipe) *string { return &r.Patch }), is(none), unlessGiven(func(r *Recipe) string { return r.Patch })},
	{"edits", optional(func(r *Recipe) *string { return &r.Edits }), is(none), unlessGiven(func(r *Recipe) string { return r.Edits })},
	{"layer", layers, is(none), needsVectors},
	{"dose", dose, is("1"), needsSteer},
	{"at", choice(func(r *Recipe) *string { return &r.At }, "all", "last"), standardAt, needsVectors},
	{"towards", optionalChoice(func(r *Recipe) *string { return &r.Towards }, TowardsSide, TowardsUnknown), is(none), needsSteer},
}

// unlessGiven lets a file be named where no other is.
func unlessGiven(own func(*Recipe) string) func(*Recipe) string {
	return func(r *Recipe) string {
		if own(r) != "" {
			return ""
		}
		return needsNoOtherEdit(r)
	}
}

// optional stores "none" as the zero value, which recipes had before the factor.
func optional(at func(*Recipe) *string) field {
	return field{
		get: func(r *Recipe) string { return cmp.Or(*at(r), none) },
		set: func(r *Recipe, value string) error {
			if *at(r) = value; value == none {
				*at(r) = ""
			}
			return nil
		},
	}
}

var dose = field{
	get: func(r *Recipe) string { return strconv.FormatFloat(r.Dose, 'f', -1, 64) },
	set: func(r *Recipe, value string) (err error) {
		if r.Dose, err = strconv.ParseFloat(value, 64); err != nil || !(math.Abs(r.Dose) <= 1e9) {
			return errors.New("want a number")
		}
		if r.Dose == 0 {
			r.Dose = math.Abs(r.Dose) // -0 would be named apart from 0
		}
		return nil
	},
}

// betweenLayers is no comma, since that ends a factor.
const betweenLayers = "+"

var errBadLayers = errors.New("want a layer counted from 0, a range such as 8-12, or several such as 8+16")

var layers = field{
	get: func(r *Recipe) string { return cmp.Or(r.Layer, none) },
	set: func(r *Recipe, value string) error {
		if r.Layer = ""; value == none {
			return nil
		}
		chosen, ok := ParseLayers(value, betweenLayers)
		if !ok {
			return errBadLayers
		}
		r.Layer = FormatLayers(chosen, betweenLayers)
		return nil
	},
}

func standardAt(r *Recipe) string {
	if r.Patch != "" {
		return "last"
	}
	return "all"
}

// Intervenes reports whether the harness edits hidden states.
func (i Intervention) Intervenes() bool { return i.file() != "" }

func (i Intervention) file() string { return cmp.Or(i.Steer, i.Project, i.Patch, i.Edits) }

func (h *Harness) bindEdits(model infer.Info) (err error) {
	switch {
	case !h.Intervenes():
		return nil
	case !model.Can.Edit:
		return &SenselessError{h.Name, "the backend of " + model.Name +
			" cannot edit hidden states; name the model's weights as --model, or serve them with fairprobe serve"}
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

func (r *Recipe) readIntervention(read func(path string) (string, error)) error {
	if !isArray(r.file()) && r.Edits == "" {
		return errors.New("want a .npy file")
	}
	content, err := read(r.file())
	if err != nil {
		return err
	}
	r.keepFile(r.file(), content)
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
