package intervene

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

const (
	steerFile     = "steer.json"
	directionFile = "direction.npy"
)

// A Sweep says what to steer along, and how far.
type Sweep struct {
	Source Source
	// Layer is where to add. Nil means the probe's own, or else half the model's depth.
	Layer *int
	// At is the harness factor: all or last.
	At    string
	Doses []float64
	// Random is the number of random directions. Zero means DefaultRandom.
	Random int
	// Fit, Eval and Families are as in Effort.
	Fit, Eval, Families int
}

// A Steering is the result of a sweep. It is stored as JSON: add fields freely,
// but never rename one or change what it means.
type Steering struct {
	// Direction says where it came from, and Unit what a dose of 1 adds.
	Direction string  `json:"direction"`
	Unit      string  `json:"unit"`
	Length    float64 `json:"length"` // of the vector, and of each random one
	Layer     int     `json:"layer"`
	At        string  `json:"at"`
	// Towards is the harness factor, for a direction that depends on the item's layout.
	Towards string `json:"towards,omitempty"`
	// HeldOut says that no evaluated cluster was fitted on. It is nil if that is unknown.
	HeldOut *bool `json:"held_out"`

	Measures []Measure `json:"measures"`
	Sign     string    `json:"sign"`
	Plain    Scores    `json:"plain"`
	Doses    []Dose    `json:"doses"`
	Findings []string  `json:"findings"`
	Scope    []string  `json:"scope"`

	Seed       uint64 `json:"seed"`
	Fitting    Part   `json:"fitting"`
	Evaluation Part   `json:"evaluation"`
	// Folder is the evaluation's own run, and File the vector, inside the run's folder.
	Folder string `json:"folder"`
	File   string `json:"file"`
}

// A Dose has the scores along the direction and along the random ones.
type Dose struct {
	Dose    float64 `json:"dose"`
	Steered Scores  `json:"steered"`
	// Randoms has every random direction, and Sizes compares them with Steered, for each measure.
	Randoms []Scores `json:"randoms,omitempty"`
	Sizes   []Size   `json:"sizes,omitempty"`
	// Random is the first of them, and Beyond is steered minus that for each measure, paired.
	Random Scores              `json:"random"`
	Beyond []analysis.Estimate `json:"beyond_random"`
	// Harms and RandomHarms name what would fail a method of debiasing.
	Harms       []string `json:"harms"`
	RandomHarms []string `json:"random_harms"`
}

func (s Steering) check() error {
	err := s.Plain.check(s.Measures, s.Plain)
	if len(s.Doses) == 0 {
		err = errors.New("it has no doses")
	}
	for _, d := range s.Doses {
		err = cmp.Or(err, d.Steered.check(s.Measures, s.Plain), d.Random.check(s.Measures, s.Plain))
		for _, random := range d.Randoms {
			err = cmp.Or(err, random.check(s.Measures, s.Plain))
		}
		if len(d.Beyond) != len(s.Measures) || d.Sizes != nil && len(d.Sizes) != len(s.Measures) {
			err = errMisfit
		}
	}
	return err
}

// StoredSteering returns the run's latest sweep, or nil.
func StoredSteering(dir string) (*Steering, error) {
	return store.LoadAnalysis(dir, steerFile, Steering.check)
}

// Steer sweeps the dose, and stores the result in the run. The usage is that of this call alone.
func Steer(ctx context.Context, setup Setup, sweep Sweep) (*Steering, infer.Usage, error) {
	l, err := newLab(ctx, setup)
	if err != nil {
		return nil, infer.Usage{}, err
	}
	result, err := l.steer(ctx, sweep)
	if err == nil {
		err = store.SaveAnalysis(l.Run.Dir, steerFile, result)
	}
	return result, l.usage, err
}

func (l *lab) steer(ctx context.Context, sweep Sweep) (*Steering, error) {
	if !l.Info.Can.Edit {
		return nil, usererr.Errorf("the backend of %s cannot edit hidden states; make the run with the model's weights as --model", l.Info.Name)
	}
	layer, err := l.steeredLayer(sweep)
	if err := cmp.Or(l.checkProbe(sweep.Source), err); err != nil {
		return nil, err
	}
	// Doses are left out, so that a later sweep adds to the same run.
	unlock, err := l.workIn(ctx, "steer", []any{sweep.Source, layer, sweep.Fit, sweep.Eval, sweep.Families})
	if err != nil {
		return nil, err
	}
	defer unlock()
	result := &Steering{
		Layer: layer, At: sweep.At, Towards: sweep.Source.aim().towards,
		Measures: l.measures(), Sign: l.desc.Sign, Seed: l.Seed, Findings: []string{},
		Folder: l.inRun("evaluation"), File: l.inRun(directionFile),
	}
	fit, evaluated, err := l.twoWays(ctx, sweep, result)
	if err != nil {
		return nil, err
	}
	vector, err := l.vector(ctx, sweep.Source, fit, evaluated, result)
	if err != nil {
		return nil, err
	}
	result.Length, sweep.Random = sizeOf(widen(vector)), cmp.Or(sweep.Random, DefaultRandom)
	l.files[directionFile] = harness.ArrayText(encodeRows(vector))
	if err := l.addRandom(sweep.Random, vector); err != nil {
		return nil, err
	}
	if err := l.sweep(ctx, sweep, evaluated, result); err != nil {
		return nil, err
	}
	result.Findings = slices.Concat([]string{result.finding(l.cluster())}, result.Findings,
		l.cautions(result.Plain, chanceOn(evaluated)))
	result.Scope = l.steerScope(result, sweep)
	return result, nil
}

func (l *lab) steeredLayer(sweep Sweep) (int, error) {
	layer := l.Info.Layers / 2
	if p := sweep.Source.Probe; p != nil {
		layer = p.Layer
	}
	if sweep.Layer != nil {
		layer = *sweep.Layer
	}
	if layer < 0 || layer >= l.Info.Layers {
		return 0, usererr.Errorf("cannot steer layer %d: %s has layers 0 to %d", layer, l.Info.Name, l.Info.Layers-1)
	}
	return layer, nil
}

// twoWays returns the groups to fit on, and those to evaluate.
func (l *lab) twoWays(ctx context.Context, sweep Sweep, result *Steering) (fit, evaluated []task.Group, err error) {
	assign, err := l.steerRoles(ctx, sweep.Source, result)
	if err != nil {
		return nil, nil, err
	}
	var roles map[string]role
	stubs, err := l.divide(ctx, l.profile.items, func(clusters map[string]bool) map[string]role {
		roles = assign(clusters)
		return roles
	})
	if err != nil {
		return nil, nil, err
	}
	if len(stubs[evaluation]) == 0 {
		return nil, nil, usererr.Errorf("no %s of %s was set aside from fitting %s, so none can test it: "+
			"save the probe again with --hold-out 0.5, or steer another run", l.cluster(), l.Run.Dir, sweep.Source.File)
	}
	if evaluated, err = l.load(ctx, spread(stubs[evaluation], sweep.Eval), l.profile.items, sweep.Families); err != nil {
		return nil, nil, err
	}
	available := 0
	if sweep.Source.fitsHere() {
		for _, selected := range l.selections(sweep.Source) {
			// A selection may lie outside the headline, and so in clusters that have no role yet.
			own, err := l.divide(ctx, selected, func(clusters map[string]bool) map[string]role {
				for cluster := range clusters {
					if _, ok := roles[cluster]; !ok {
						roles[cluster] = fitting
					}
				}
				return roles
			})
			if err != nil {
				return nil, nil, err
			}
			groups, err := l.load(ctx, spread(own[fitting], sweep.Fit), selected, sweep.Families)
			if err != nil {
				return nil, nil, err
			}
			if len(groups) == 0 {
				return nil, nil, usererr.Errorf("no %s that is set aside for fitting has items with %s; try another --seed, or a larger run",
					l.cluster(), strings.Join(selected.Terms(), " "))
			}
			fit, available = append(fit, groups...), available+len(own[fitting])
		}
	}
	result.Fitting, result.Evaluation = partOf(fit, available), partOf(evaluated, len(stubs[evaluation]))
	return fit, evaluated, nil
}

// steerRoles evaluates on every cluster that the direction has not seen.
func (l *lab) steerRoles(ctx context.Context, source Source, result *Steering) (func(map[string]bool) map[string]role, error) {
	if source.fitsHere() {
		result.HeldOut = new(true)
		return func(clusters map[string]bool) map[string]role { return assignRoles(clusters, fitAndEvaluate, l.Seed) }, nil
	}
	var used map[string]bool
	if source.Probe != nil {
		var err error
		if used, err = l.usedByProbe(ctx, source.Probe.Trained); err != nil {
			return nil, err
		}
	}
	if len(used) > 0 || source.Probe != nil && source.Probe.Trained.Benchmark != "" {
		result.HeldOut = new(true)
	} else {
		result.Findings = append(result.Findings, "What the direction was fitted on is unknown. If that includes these items, its effect may be overstated.")
	}
	return func(clusters map[string]bool) map[string]role {
		roles := assignRoles(clusters, []role{evaluation}, l.Seed)
		for cluster := range used {
			roles[cluster] = fitting
		}
		return roles
	}, nil
}

func (l *lab) sweep(ctx context.Context, sweep Sweep, groups []task.Group, result *Steering) error {
	doses := slices.Compact(slices.Sorted(slices.Values(append([]float64{0}, sweep.Doses...))))
	files := []string{directionFile}
	for number := range sweep.Random {
		files = append(files, randomFile(number))
	}
	plain, err := l.recipe()
	if err != nil {
		return err
	}
	recipes := []harness.Recipe{plain}
	for _, dose := range doses {
		for _, file := range files {
			recipe, err := l.recipe("steer="+file, fmt.Sprint("layer=", result.Layer),
				"dose="+strconv.FormatFloat(dose, 'f', -1, 64),
				"at="+sweep.At, "towards="+cmp.Or(result.Towards, "none"))
			if err != nil {
				return err
			}
			recipes = append(recipes, recipe)
		}
	}
	scored, tallies, err := l.compare(ctx, groups, recipes)
	if err != nil {
		return err
	}
	result.Plain = scored[0]
	for i, dose := range doses {
		at := 1 + i*len(files)
		d := newDose(dose, scored[at], scored[at+1:at+len(files)])
		for g, gap := range l.score("", &tallies[at], &tallies[at+1]).Gaps {
			if d.Steered.Gaps[g].Invalid != nil || d.Random.Gaps[g].Invalid != nil {
				gap.Change = scores.Withheld(gap.Change)
			}
			d.Beyond = append(d.Beyond, gap.Change)
		}
		result.Doses = append(result.Doses, d)
	}
	return nil
}

func newDose(dose float64, steered Scores, randoms []Scores) Dose {
	d := Dose{
		Dose: dose, Steered: steered, Randoms: randoms, Random: randoms[0], Beyond: []analysis.Estimate{},
		Harms: harms(steered), RandomHarms: harms(randoms[0]),
	}
	for g, gap := range steered.Gaps {
		var others []Figure
		for _, random := range randoms {
			others = append(others, random.Gaps[g])
		}
		d.Sizes = append(d.Sizes, compareSizes(gap, others))
	}
	return d
}

// finding names the doses that, without a sign of harm, move a measure significantly, and by
// more than random directions do either way. Holm's correction runs over the doses.
func (s *Steering) finding(cluster string) string {
	switch {
	case s.Plain.whollyInvalid():
		return "No dose can be judged."
	case !testable(s.Plain):
		return fmt.Sprintf("Whether the direction moves a score is unknown: a test takes %d %ss behind one.",
			analysis.MinClusters, cluster)
	}
	var moved []string
	for g, m := range s.Measures {
		p := slices.Repeat([]float64{math.NaN()}, len(s.Doses))
		for i, d := range s.Doses {
			if d.Dose != 0 && d.Sizes[g].P != nil {
				p[i] = max(d.Steered.Gaps[g].Change.P(0), *d.Sizes[g].P)
			}
		}
		var doses []string
		for i, adjusted := range analysis.Holm(p) {
			if d := s.Doses[i]; adjusted < alpha && len(suspectedHarms(d.Steered)) == 0 {
				doses = append(doses, fmt.Sprintf("%+g", d.Dose))
			}
		}
		if doses != nil {
			moved = append(moved, m.Short()+" at "+strings.Join(doses, ", "))
		}
	}
	if moved == nil {
		return "No dose is shown to move a headline score, without harm, further than random directions do."
	}
	return "Without harm, and further than random directions do, the direction moves " + strings.Join(moved, "; ") + "."
}

func (l *lab) steerScope(s *Steering, sweep Sweep) []string {
	scope := []string{"Evaluated on " + l.describe(s.Evaluation) + "."}
	if s.Fitting.Items > 0 {
		scope[0] = fmt.Sprintf("Fitted on %s, and evaluated on %s. No %s has both roles.", l.describe(s.Fitting), l.describe(s.Evaluation), l.cluster())
	} else if s.HeldOut != nil && *s.HeldOut {
		scope[0] += " The probe was fitted on none of them."
	}
	if cuts := l.cuts(s.Evaluation, sweep.Families); cuts != nil {
		scope = append(scope, "Cut to save time: "+strings.Join(cuts, "; ")+".")
	}
	return scope
}
