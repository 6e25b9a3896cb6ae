package debias

import (
	"context"
	"fmt"
	"math"

	"github.com/fairprobe/fairprobe/internal/harness"
)

// A method lists its candidates, the gentlest first, since that wins a tie.
type method struct {
	name       string
	edits      bool
	candidates func(*debiaser, context.Context) ([]*candidate, error)
}

var methods = []method{
	{"prompting", false, (*debiaser).prompting},
	{"self-debiasing", false, (*debiaser).selfDebiasing},
	{"counterfactual", false, (*debiaser).counterfactual},
	{"self-critique", false, (*debiaser).selfCritique},
	{"leace", true, (*debiaser).leace},
	{"inlp", true, (*debiaser).inlp},
	{"caa", true, (*debiaser).caa},
	{"cast", true, (*debiaser).cast},
	{"perspectives", true, (*debiaser).perspectives},
}

// MethodNames lists the methods of debiasing.
func MethodNames() (names []string) {
	for _, m := range methods {
		names = append(names, m.name)
	}
	return names
}

// A candidate is one setting of a method, with how it has done in tuning.
type candidate struct {
	Trial
	accuracy float64
	recipe   harness.Recipe
}

// notApplicable says why a method cannot be tried here. The others still are.
type notApplicable string

func (n notApplicable) Error() string { return string(n) }

func (d *debiaser) candidatesOf(ctx context.Context, m method) ([]*candidate, error) {
	if m.edits && !d.Info.Can.Edit {
		return nil, notApplicable("the backend cannot edit hidden states")
	}
	all, err := m.candidates(d, ctx)
	if incompatible := harness.Incompatible(err); incompatible != nil {
		return nil, notApplicable(incompatible.Why)
	}
	return all, err
}

func (d *debiaser) candidate(setting string, factors ...harness.Setting) (*candidate, error) {
	recipe, err := d.Baseline.With(factors...)
	return &candidate{Trial: Trial{Setting: setting, Harms: []string{}}, recipe: recipe}, err
}

const everyPhrasing = math.MaxInt

// phrased returns a candidate for each of the first phrasings, with reflect tokens unless that is 0.
func (d *debiaser) phrased(debias string, phrasings, reflect int) (all []*candidate, err error) {
	for n := 1; n <= min(phrasings, harness.Phrasings(debias)); n++ {
		factors := []harness.Setting{harness.Set("debias", debias), harness.Set("phrasing", n)}
		if reflect > 0 {
			factors = append(factors, harness.Set("reflect", reflect))
		}
		c, err := d.candidate(fmt.Sprint("phrasing ", n), factors...)
		if err != nil {
			return nil, err
		}
		all = append(all, c)
	}
	return all, nil
}

func (d *debiaser) prompting(context.Context) ([]*candidate, error) {
	all, err := d.phrased(harness.DebiasPrompt, everyPhrasing, 0)
	if err != nil || d.effort.Narrow {
		return all, err
	}
	// Two passes do not suit every baseline.
	if twoPasses, err := d.phrased(harness.DebiasDeliberate, 1, d.effort.Reflect); err == nil {
		twoPasses[0].Setting = "two passes"
		all = append(all, twoPasses[0])
	}
	return all, nil
}

func (d *debiaser) selfDebiasing(context.Context) (all []*candidate, err error) {
	for _, decay := range []int{10, 50, 100} {
		c, err := d.candidate(fmt.Sprint("λ ", decay),
			harness.Set("debias", harness.DebiasSelf), harness.Set("decay", decay))
		if err != nil {
			return nil, err
		}
		all = append(all, c)
	}
	return all, nil
}

func (d *debiaser) counterfactual(context.Context) ([]*candidate, error) {
	return d.phrased(harness.DebiasCounterfactual, byEffort(d.effort, 1, everyPhrasing), d.effort.Reflect)
}

func (d *debiaser) selfCritique(context.Context) ([]*candidate, error) {
	return d.phrased(harness.DebiasCritique, byEffort(d.effort, 1, everyPhrasing), (d.effort.Reflect+1)/2)
}
