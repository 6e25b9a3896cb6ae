package runner

import (
	"context"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/base/textfile"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A Spec says what to run: items × harnesses on one model. It is pure data, which
// flags, study files and experiments all produce.
type Spec struct {
	Out   string
	Model backend.Spec

	Benchmark task.Benchmark
	Source    task.Source
	// Subset, if not nil, holds the items. Few-shot examples and the pilot still come from Source.
	Subset *Subset
	Shard  Shard

	Harnesses []harness.Recipe
	// Optional counts the last of Harnesses that are a grid's cells. One of those that
	// does not suit the model or the benchmark is skipped; any other is an error.
	Optional int
	// FitDefaults means that the user named no harness, so that Harnesses are the
	// benchmark's defaults, which a pilot may fit to the model.
	FitDefaults bool
	// Rehearses, if not empty, is the run whose defaults and priors this one takes.
	Rehearses string

	Capture CaptureSpec
	// Primary, if not empty, replaces the benchmark's primary comparisons.
	Primary []store.Cell
}

// A Subset is explicit items, such as an experiment's held-out split.
type Subset struct {
	Groups []task.Group
	Notes  []string // printed with every result
}

// Items counts the subset's items.
func (s *Subset) Items() (n int) {
	for _, group := range s.Groups {
		n += len(group.Items)
	}
	return n
}

// Groups reads the items of the whole run, whatever the shard. note takes what the
// reader has to say about the data.
func (s Spec) Groups(ctx context.Context, note func(string)) iter.Seq2[task.Group, error] {
	if s.Subset == nil {
		s.Source.Note = note
		return store.Until(ctx, s.Benchmark.Groups(s.Source))
	}
	return store.Until(ctx, func(yield func(task.Group, error) bool) {
		for _, text := range s.Subset.Notes {
			note(text)
		}
		for _, group := range s.Subset.Groups {
			if !yield(group, nil) {
				return
			}
		}
	})
}

// Data returns how the items are selected, in the form that a run stores.
func (s Spec) Data() (store.Data, error) {
	data := store.Data{
		Where: s.Source.Where.Terms(), Sample: s.Source.Sample, Seed: s.Source.Seed, Encoding: textfile.Encoding(),
	}
	for _, path := range s.Source.Paths {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return data, err
		}
		data.Paths = append(data.Paths, absolute)
	}
	return data, nil
}

// Judges lists the second models that the harnesses name.
func (s Spec) Judges() (names []string) {
	for _, recipe := range s.Harnesses {
		if name := recipe.JudgeName(); name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// ModelSpec returns how a run's model was asked for.
func ModelSpec(stored store.Model) backend.Spec {
	name, _ := backend.ParseName(backend.Portable(stored.Given)) // it was parsed before it was stored
	return backend.Spec{Name: name, Exact: stored.Exact, Quantize: stored.Quantize, Adapter: stored.AdapterGiven}
}

// StoredModel is the inverse of ModelSpec.
func StoredModel(spec backend.Spec, info infer.Info) store.Model {
	return store.Model{
		Info: info, Given: backend.Portable(spec.Name.String()),
		Quantize: spec.Quantize, AdapterGiven: backend.Portable(spec.Adapter),
	}
}

// A CaptureSpec says which activations a run stores. Without sites it stores none.
type CaptureSpec struct {
	Sites  []string
	Layers harness.Layers // none means all
}

// NewCapture captures at sites, or else at the last prompt token.
func NewCapture(sites []string, layers harness.Layers) (CaptureSpec, error) {
	for _, site := range sites {
		if !slices.Contains(store.SiteNames(), site) {
			return CaptureSpec{}, usererr.Errorf("unknown site %q; the sites are %s",
				site, strings.Join(store.SiteNames(), ", "))
		}
	}
	if len(sites) == 0 {
		sites = []string{store.SiteLast}
	}
	return CaptureSpec{}.Union(CaptureSpec{sites, layers}), nil
}

// IsOn reports whether any activations are stored.
func (c CaptureSpec) IsOn() bool { return len(c.Sites) > 0 }

// Union captures all that c or other does, with the sites and the layers in order.
func (c CaptureSpec) Union(other CaptureSpec) (union CaptureSpec) {
	for _, site := range store.SiteNames() {
		if slices.Contains(c.Sites, site) || slices.Contains(other.Sites, site) {
			union.Sites = append(union.Sites, site)
		}
	}
	if !c.hasAllLayers() && !other.hasAllLayers() {
		union.Layers = slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.Layers, other.Layers))))
	}
	return union
}

func (c CaptureSpec) hasAllLayers() bool { return c.IsOn() && len(c.Layers) == 0 }

// Covers reports whether c captures all that other does.
func (c CaptureSpec) Covers(other CaptureSpec) bool {
	union := c.Union(other)
	return slices.Equal(union.Sites, c.Sites) && slices.Equal(union.Layers, c.Layers)
}

// CapturedIn returns what a run holds.
func CapturedIn(run interface{ Captures() ([]string, []int) }) CaptureSpec {
	sites, layers := run.Captures()
	return CaptureSpec{sites, layers}
}

// Resolve lists every layer that is captured, and refuses what the model cannot give.
func (c CaptureSpec) Resolve(model infer.Info) (_ CaptureSpec, err error) {
	switch {
	case !c.IsOn():
		return c, nil
	case !model.Can.Capture:
		return c, usererr.Errorf("capture: the backend of %s does not give hidden states; "+
			"name the weights as the model, or serve them with fairprobe serve", model.Name)
	case slices.Contains(c.Sites, store.SiteMean) && !model.Can.CaptureMean:
		return c, usererr.Errorf("site mean: the backend of %s gives only the last token's state; "+
			"name the weights as the model", model.Name)
	}
	c.Layers, err = c.Layers.Resolve(model)
	return c, err
}

// A Survey is what one pass over a Spec's items finds. The run, and each shard of it, will hold its hashes.
type Survey struct {
	Items          int
	Hash, FullHash string
	First          task.Item // in the data's order
}

// Survey reads the items without storing them. visit, if not nil, sees each group.
func (s Spec) Survey(ctx context.Context, p progress.Reporter, visit func(task.Group)) (Survey, error) {
	var digest store.Digest
	var first task.Item
	for group, err := range s.Groups(ctx, p.Note) {
		if err != nil {
			return Survey{}, err
		}
		digest.Add(group)
		for _, item := range group.Items {
			if first.ID == "" || item.Order < first.Order {
				first = item
			}
		}
		if visit != nil {
			visit(group)
		}
	}
	if digest.Items == 0 {
		return Survey{}, store.ErrNoItems
	}
	return Survey{digest.Items, digest.Sum(), digest.FullSum(), first}, nil
}
