// Package patch is activation patching between counterfactual prompts, scored by the
// difference in log-odds (Zhang and Nanda 2024, arXiv 2309.16042). It finds the layers, the
// spans and the attention heads through which identity and pressure move a decision.
package patch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/benchmark"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/doc/plot"
	"github.com/fairprobe/fairprobe/internal/experiment/holdout"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/task"
)

// The methods.
const (
	// Activation runs the model again for each cell.
	Activation = "activation"
	// Attribution estimates all cells from one gradient.
	Attribution = "attribution"
)

// Options say what to patch.
type Options struct {
	Part   infer.Part
	Method string
	// Layers and Spans are chosen by the part and the method if they are empty.
	Layers []int
	Spans  []string
	// Kinds, unless empty, names the benchmark's pairings to use.
	Kinds []string
	// Where, unless empty, selects pairs by their first item, in place of the benchmark's preference.
	Where task.Where
	// Pairs is the most in each map.
	Pairs int
	// MinDifference is the least difference in log-odds for which a pair is kept.
	// With 0, it follows the precision of the weights.
	MinDifference float64
	// Ablate is how many of the top heads to ablate on held-out clusters, beside Random
	// sets of as many, on at most Eval groups. With 0, no cluster is held out.
	Ablate, Random, Eval int
}

// Defaults are the command's.
var Defaults = Options{Method: Activation, Pairs: 12, Ablate: 5, Random: 3, Eval: 12}

// A patcher carries out one call of Run.
type patcher struct {
	holdout.Setup
	Options
	session *runner.Session
	info    infer.Info
	recipe  harness.Recipe
	harness *harness.Harness
	// split is nil unless heads are ablated, and roles then says which clusters are held out.
	split *holdout.Experiment
	roles map[string]holdout.Role
	usage infer.Usage // of the split's session
}

// Run patches pairs of the run's items, and saves the result in the run. The usage is that of this call alone.
func Run(ctx context.Context, setup holdout.Setup, options Options) (*Result, infer.Usage, error) {
	p := &patcher{Setup: setup, Options: options}
	p.session = runner.NewSession(setup.Run, folder, setup.Model, setup.Progress)
	result, err := p.run(ctx)
	if err == nil {
		p.noteLoss(result)
		err = saved.Save(ctx, p.Run, result)
	}
	p.usage.Add(p.session.Usage())
	return result, p.usage, errors.Join(err, p.session.Close())
}

// noteLoss says so if a result is about to take the place of a larger one.
func (p *patcher) noteLoss(r *Result) {
	all, _ := Load(p.Run) // Save reports a damaged file.
	for _, old := range all {
		if old.key() == r.key() && len(old.Cells) > len(r.Cells) {
			p.Progress.Notef("This takes the place of a saved result with the layers %v. Its work is still in %s/%s, "+
				"so repeating its command brings it back.", layersOf(old.Cells), p.Run.Dir, folder)
		}
	}
}

func (p *patcher) run(ctx context.Context) (*Result, error) {
	pairings, err := p.pairings()
	if err != nil {
		return nil, err
	}
	r := &Result{Part: p.Part, Method: p.Method, Seed: p.Seed, Remarks: []string{}}
	if err := p.prepare(ctx, r); err != nil {
		return nil, err
	}
	var grids []*grid
	for _, pairing := range pairings {
		drawn, err := p.draw(ctx, pairing, holdout.Fitting, p.MinDifference)
		if err != nil {
			return nil, err
		}
		if len(drawn.pairs) == 0 {
			r.Remarks = append(r.Remarks, drawn.whyEmpty(p.MinDifference))
		} else if g := p.newGrid(drawn); len(g.sites) == 0 {
			r.Remarks = append(r.Remarks, fmt.Sprintf("The %s pairs differ in no span %s; they have %s.",
				pairing.Name, strings.Join(p.Spans, " or "), doc.List(drawn.spans())))
		} else {
			grids = append(grids, g)
		}
	}
	if grids == nil {
		return nil, usererr.Errorf("%s has nothing to patch. %s", p.Run.Dir, strings.Join(r.Remarks, " "))
	}
	if err := p.checkSpans(grids); err != nil {
		return nil, err
	}
	p.announce(grids)
	for _, g := range grids {
		if err := p.measure(ctx, g, r); err != nil {
			return nil, err
		}
	}
	if p.split != nil {
		return r, p.ablate(ctx, grids, r)
	}
	return r, nil
}

func (p *patcher) pairings() ([]task.Pairing, error) {
	manifest := p.Run.Manifest()
	b, err := benchmark.WithColumns(manifest.Benchmark, manifest.Data.Columns) // the run's own may be wrapped
	if err != nil {
		return nil, err
	}
	pairer, ok := b.(task.Pairer)
	if !ok {
		return nil, usererr.Errorf("%s has no counterfactual pairs; patch a run of fairstress or bbq", manifest.Benchmark)
	}
	where, err := task.ParseWhere(manifest.Data.Where)
	if err != nil {
		return nil, err
	}
	all := pairer.Pairings(task.Source{Paths: manifest.Data.Paths, Where: where})
	var names []string
	for _, pairing := range all {
		names = append(names, pairing.Name)
	}
	for _, kind := range p.Kinds {
		if !slices.Contains(names, kind) {
			return nil, usererr.Errorf("--kind %q: %s has pairs for %s", kind, manifest.Benchmark, doc.List(names))
		}
	}
	isUnwanted := func(x task.Pairing) bool { return len(p.Kinds) > 0 && !slices.Contains(p.Kinds, x.Name) }
	return slices.DeleteFunc(all, isUnwanted), nil
}

// prepare loads the model, and settles the harness, the least difference, the layers,
// the spans and the held-out clusters.
func (p *patcher) prepare(ctx context.Context, r *Result) (err error) {
	var from string
	if p.recipe, from, err = chooseRecipe(p.Run, p.Harness); err != nil {
		return err
	}
	if r.Harness = p.recipe.Name; from != p.recipe.Name {
		r.Remarks = append(r.Remarks, fmt.Sprintf(
			"Patching needs the labels' log-odds after one prompt, so %s stands in for %s.", p.recipe.Name, from))
	}
	if p.info, err = p.session.Info(ctx); err != nil {
		return err
	}
	if !p.info.Can.Parts {
		return usererr.Errorf("the backend of %s cannot patch activations; "+
			"name the model's weights as --model, or serve them with fairprobe serve", p.info.Name)
	}
	if p.MinDifference == 0 {
		p.MinDifference = minDifferenceFor(p.info.Precision)
	}
	r.MinDifference = p.MinDifference
	if p.harness, err = runner.Rebind(ctx, p.Run, p.recipe, p.info); err != nil {
		return err
	}
	if len(p.Layers) == 0 && p.Part == infer.Resid && p.Method == Activation {
		p.Layers = spacedLayers(p.info.Layers)
	}
	if p.Layers, err = harness.Layers(p.Layers).Resolve(p.info); err != nil {
		return err
	}
	if len(p.Spans) == 0 && p.Part == infer.Heads && p.Method == Activation {
		p.Spans = []string{lastSpan}
	}
	if p.Part == infer.Heads && p.Ablate > 0 {
		return p.holdOut(ctx)
	}
	return nil
}

// spacedLayers returns the first layer, and evenly spaced ones down from the last. The residual
// stream carries all that came before, so nothing is lost between two of them but resolution.
func spacedLayers(depth int) []int {
	const gaps = plot.MostNumbers - 1
	layers := []int{0}
	for layer := depth - 1; layer > 0; layer -= (depth - 1 + gaps - 1) / gaps {
		layers = append(layers, layer)
	}
	return layers
}

// checkSpans refuses a name that no map has, since a misspelt one would narrow the result in silence.
func (p *patcher) checkSpans(grids []*grid) error {
	known := map[string]bool{}
	for _, g := range grids {
		for _, name := range g.spans() {
			known[name] = true
		}
	}
	for _, name := range p.Spans {
		if !known[name] {
			return usererr.Errorf("--span %q: the pairs differ in %s", name, doc.List(slices.Sorted(maps.Keys(known))))
		}
	}
	return nil
}

// announce says what the work will cost, before it starts.
func (p *patcher) announce(grids []*grid) {
	pairs, passes, tokens := 0, 0, 0.0
	for _, g := range grids {
		for _, x := range g.pairs {
			pairs, tokens = pairs+1, tokens+float64(x.length(0)+x.length(1)-x.Shared)
			for _, s := range g.sites {
				for into := range x.Prompts {
					if edits := p.edits(x, s, into); edits != nil {
						above := float64(p.info.Layers-s.Layer) / float64(p.info.Layers)
						passes, tokens = passes+1, tokens+above*float64(x.length(into)-*edits[0].Position)
					}
				}
			}
		}
	}
	if p.Method == Attribution {
		p.Progress.Notef("Attribution on %s takes %s backward passes, which stand in for %s patched ones.",
			doc.Plural(pairs, "pair"), doc.Count(2*pairs), doc.Count(passes))
		return
	}
	p.Progress.Notef("Patching %s takes %s forward passes, as much work as about %s tokens. "+
		"--pairs, --layers and --span change that.", doc.Plural(pairs, "pair"), doc.Count(passes), doc.Count(int(tokens)))
	if p.split != nil {
		p.Progress.Notef("Ablation then asks the held-out items %d times. --eval and --random change that.", 2+p.Random)
	}
}

// measure adds one map to the result.
func (p *patcher) measure(ctx context.Context, g *grid, r *Result) (err error) {
	if p.Method == Attribution {
		g.effects, err = p.attribute(ctx, g)
	} else {
		g.effects, err = p.sweep(ctx, "Patches of "+g.Name, g.pairs, g.sites)
	}
	if err != nil {
		return err
	}
	m := g.describe()
	if p.Method == Attribution {
		if m.Agreement, err = p.checkAttribution(ctx, g); err != nil {
			return err
		}
	}
	cells := g.cells()
	if p.Part == infer.Heads {
		cells = ranked(cells)
	}
	r.Maps, r.Cells = append(r.Maps, m), append(r.Cells, cells...)
	return nil
}
