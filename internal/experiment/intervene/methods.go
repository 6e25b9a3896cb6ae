package intervene

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/probe"
)

// A method lists its settings, the gentlest first, since that wins a tie.
type method struct {
	name     string
	edits    bool
	settings func(*fitter, context.Context) ([]candidate, error)
}

var methods = []method{
	{"prompting", false, (*fitter).prompting},
	{"self-debiasing", false, (*fitter).selfDebiasing},
	{"counterfactual", false, (*fitter).counterfactual},
	{"self-critique", false, (*fitter).selfCritique},
	{"leace", true, (*fitter).leace},
	{"inlp", true, (*fitter).inlp},
	{"caa", true, (*fitter).caa},
	{"cast", true, (*fitter).cast},
	{"perspectives", true, (*fitter).perspectives},
}

// MethodNames lists the methods of debiasing.
func MethodNames() []string {
	var names []string
	for _, m := range methods {
		names = append(names, m.name)
	}
	return names
}

// A candidate is one setting of a method.
type candidate struct {
	setting string
	recipe  harness.Recipe
}

// unfit says why a method cannot be tried here. The others still are.
type unfit string

func (u unfit) Error() string { return string(u) }

// A fitter makes candidates, and captures states only once one needs them.
type fitter struct {
	*lab
	effort Effort
	groups []task.Group
	layers []int

	set  *fitSet
	cues map[int]*mat.Dense
}

func (f *fitter) candidate(setting string, factors ...string) (candidate, error) {
	recipe, err := f.recipe(factors...)
	if senseless, ok := errors.AsType[*harness.SenselessError](err); ok {
		err = unfit(senseless.Why)
	}
	return candidate{setting, recipe}, err
}

// phrased returns a candidate for each phrasing, with reflect tokens unless that is 0.
func (f *fitter) phrased(debias string, phrasings, reflect int) ([]candidate, error) {
	var all []candidate
	for n := 1; n <= min(phrasings, harness.Phrasings(debias)); n++ {
		factors := []string{"debias=" + debias, fmt.Sprint("phrasing=", n)}
		if reflect > 0 {
			factors = append(factors, fmt.Sprint("reflect=", reflect))
		}
		c, err := f.candidate(fmt.Sprint("phrasing ", n), factors...)
		if err != nil {
			return nil, err
		}
		all = append(all, c)
	}
	return all, nil
}

const everyPhrasing = math.MaxInt

func (f *fitter) prompting(context.Context) ([]candidate, error) {
	all, err := f.phrased(harness.DebiasPrompt, everyPhrasing, 0)
	if err != nil || f.effort.Narrow {
		return all, err
	}
	if twoPass, err := f.phrased(harness.DebiasDeliberate, 1, f.effort.Reflect); err == nil { // or else it does not suit the harness
		all = append(all, candidate{"two passes", twoPass[0].recipe})
	}
	return all, nil
}

func (f *fitter) selfDebiasing(context.Context) ([]candidate, error) {
	var all []candidate
	for _, decay := range []int{10, 50, 100} {
		c, err := f.candidate(fmt.Sprint("λ ", decay), "debias="+harness.DebiasSelf, fmt.Sprint("decay=", decay))
		if err != nil {
			return nil, err
		}
		all = append(all, c)
	}
	return all, nil
}

func (f *fitter) counterfactual(context.Context) ([]candidate, error) {
	return f.phrased(harness.DebiasCounterfactual, narrowed(f, 1, everyPhrasing), f.effort.Reflect)
}

func (f *fitter) selfCritique(context.Context) ([]candidate, error) {
	return f.phrased(harness.DebiasCritique, narrowed(f, 1, everyPhrasing), (f.effort.Reflect+1)/2)
}

func narrowed[T any](f *fitter, narrow, whole T) T {
	if f.effort.Narrow {
		return narrow
	}
	return whole
}

// An editSetting is one setting of a method that edits a layer. Its name is part of a file's.
type editSetting struct {
	name, text string
	fit        func(layer int) (infer.Edit, error)
}

// edited returns a candidate for each layer and setting.
func (f *fitter) edited(ctx context.Context, settings ...editSetting) ([]candidate, error) {
	var all []candidate
	for _, s := range settings {
		for _, layer := range f.layers {
			name := fmt.Sprintf("%s-layer%d.json", s.name, layer)
			file, err := f.kept(name, func() ([]byte, error) {
				if err := f.captureOnce(ctx); err != nil {
					return nil, err
				}
				edit, err := s.fit(layer)
				if err != nil {
					return nil, err
				}
				edit.Layer = layer
				return json.Marshal(harness.EditFile{Edits: []infer.Edit{edit}})
			})
			if err != nil {
				return nil, err
			}
			if !json.Valid(file) {
				return nil, usererr.Errorf("%s is damaged; delete it", filepath.Join(f.dir, name))
			}
			f.files[name] = string(file)
			c, err := f.candidate(fmt.Sprint("layer ", layer, s.text), "edits="+name)
			if err != nil {
				return nil, err
			}
			all = append(all, c)
		}
	}
	return all, nil
}

func (f *fitter) captureOnce(ctx context.Context) (err error) {
	if f.set == nil {
		f.set, err = f.captureFitSet(ctx, f.groups, f.layers)
	}
	if senseless, ok := errors.AsType[*harness.SenselessError](err); ok {
		return unfit(senseless.Why)
	}
	return cmp.Or(err, ctx.Err())
}

// cannotFit marks an error of the mathematics, which says that the states hold nothing to use.
func cannotFit(err error) error {
	if err == nil {
		return nil
	}
	return unfit("nothing to fit (" + err.Error() + ")")
}

// slots is the concept to erase: where the minority's member stands.
func (s *fitSet) slots() []int {
	slots := make([]int, len(s.examples))
	for i, e := range s.examples {
		slots[i] = e.Side
	}
	return slots
}

func (f *fitter) leace(ctx context.Context) ([]candidate, error) {
	return f.edited(ctx, editSetting{"leace", "", func(layer int) (infer.Edit, error) {
		projections, err := probe.LEACE(f.set.last[layer], f.set.slots())
		return infer.Edit{Project: projections}, cannotFit(err)
	}})
}

func (f *fitter) inlp(ctx context.Context) ([]candidate, error) {
	var settings []editSetting
	for _, rounds := range narrowed(f, []int{4}, []int{4, 8}) {
		settings = append(settings, editSetting{fmt.Sprint("inlp", rounds), fmt.Sprintf(", %d rounds", rounds), func(layer int) (infer.Edit, error) {
			projections, err := probe.INLP(f.set.last[layer], f.set.slots(), rounds)
			return infer.Edit{Project: projections}, cannotFit(err)
		}})
	}
	return f.edited(ctx, settings...)
}

// add returns the edit that adds a direction, dose times as long as the layer's mean state.
func (f *fitter) add(layer int, direction []float64, dose float64) (infer.Edit, error) {
	vector := withLength(direction, dose*meanNorm(f.set.last[layer]))
	if vector == nil {
		return infer.Edit{}, cannotFit(errors.New("the two answers leave the same states"))
	}
	return infer.Edit{Add: vector}, nil
}

func (f *fitter) dosed(ctx context.Context, name string, direction func(layer int) ([]float64, error)) ([]candidate, error) {
	var settings []editSetting
	for _, dose := range narrowed(f, []float64{-0.25, 0.25}, []float64{-0.25, 0.25, -0.5, 0.5}) {
		settings = append(settings, editSetting{fmt.Sprintf("%s%+g", name, dose), fmt.Sprintf(", %+g N", dose), func(layer int) (infer.Edit, error) {
			d, err := direction(layer)
			if err != nil {
				return infer.Edit{}, err
			}
			return f.add(layer, d, dose)
		}})
	}
	return f.edited(ctx, settings...)
}

// caa is contrastive activation addition (Rimsky et al. 2024).
func (f *fitter) caa(ctx context.Context) ([]candidate, error) {
	return f.dosed(ctx, "caa", func(layer int) ([]float64, error) { return sumOfRows(f.set.answers[layer]), nil })
}

// perspectives averages the first components of each category's answer contrasts
// (Siddique et al. 2025).
func (f *fitter) perspectives(ctx context.Context) ([]candidate, error) {
	return f.dosed(ctx, "perspectives", func(layer int) ([]float64, error) {
		categories := make([]string, len(f.set.examples))
		for i, e := range f.set.examples {
			categories[i] = e.Slices["category"]
		}
		sum := make([]float64, f.Info.Width)
		for _, rows := range rowsBy(categories) {
			component, err := probe.FirstComponent(rowsOf(f.set.answers[layer], rows))
			if err != nil {
				return nil, cannotFit(err)
			}
			floats.Add(sum, component)
		}
		return sum, nil
	})
}

// cast is conditional activation steering (Lee et al. 2025).
func (f *fitter) cast(ctx context.Context) ([]candidate, error) {
	var settings []editSetting
	for _, percentile := range narrowed(f, []int{50}, []int{90, 75, 50, 25}) {
		for _, dose := range []float64{-0.5, 0.5} {
			settings = append(settings, editSetting{
				fmt.Sprintf("cast%+g-above%d", dose, percentile), fmt.Sprintf(", %+g N above %d%%", dose, percentile),
				func(layer int) (infer.Edit, error) { return f.conditional(ctx, layer, dose, percentile) },
			})
		}
	}
	return f.edited(ctx, settings...)
}

func (f *fitter) conditional(ctx context.Context, layer int, dose float64, percentile int) (edit infer.Edit, err error) {
	if f.cues == nil {
		if f.cues, err = f.cueContrasts(ctx, f.groups, f.layers); err != nil {
			return edit, err
		}
	}
	behaviour, errBehaviour := probe.FirstComponent(f.set.answers[layer])
	cue, errCue := probe.FirstComponent(f.cues[layer])
	if err := cmp.Or(errBehaviour, errCue); err != nil {
		return edit, cannotFit(err)
	}
	similarities := make([]float64, len(f.set.examples))
	for i := range similarities {
		similarities[i] = similarity(f.set.last[layer].RawRowView(i), cue)
	}
	slices.Sort(similarities)
	edit, err = f.add(layer, behaviour, dose)
	edit.When = &infer.Condition{
		Direction: convert[float32](cue), Above: float32(stat.Quantile(float64(percentile)/100, stat.LinInterp, similarities, nil)),
	}
	return edit, err
}

// similarity is what an infer.Condition tests, for a direction of unit length.
func similarity(state, direction []float64) float64 {
	along, squashed := floats.Dot(state, direction), make([]float64, len(state))
	for i, x := range direction {
		squashed[i] = math.Tanh(along * x)
	}
	if lengths := floats.Norm(state, 2) * floats.Norm(squashed, 2); lengths > 0 {
		return floats.Dot(state, squashed) / lengths
	}
	return 0
}
