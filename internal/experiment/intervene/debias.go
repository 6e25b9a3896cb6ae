package intervene

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

const debiasFile = "debias.json"

// An Effort bounds the work. A limit of 0 is none.
type Effort struct {
	// Fit, Tune and Eval are the most groups of mirror images in each role.
	Fit  int `json:"fit"`
	Tune int `json:"tune"`
	Eval int `json:"eval"`
	// Families is the most families of pressure in a group that is evaluated.
	Families int `json:"families"`
	// Reflect is the most tokens of reasoning. A critique gets half.
	Reflect int `json:"reflect"`
	// Layers are those that edits try. None means a quarter, a half and three
	// quarters of the model's depth, or under Narrow the half.
	Layers []int `json:"layers"`
	// Narrow tries fewer settings.
	Narrow bool `json:"narrow"`
}

// Efforts holds the named efforts.
var Efforts = map[string]Effort{
	"quick":    {Fit: 12, Tune: 6, Eval: 18, Families: 1, Reflect: 32, Narrow: true},
	"standard": {Fit: 250, Tune: 48, Eval: 240, Families: 2, Reflect: 200},
	"full":     {Fit: 1000, Tune: 300, Reflect: 200},
}

// A Debiasing is the comparison of methods. It is stored as JSON: add fields
// freely, but never rename one or change what it means.
type Debiasing struct {
	Measures []Measure      `json:"measures"`
	Sign     string         `json:"sign"`
	Plain    Scores         `json:"plain"`
	Methods  []MethodResult `json:"methods"`
	Findings []string       `json:"findings"`
	// Scope says which items had which role, and what the effort left out.
	Scope []string `json:"scope"`

	Effort     Effort `json:"effort"`
	Seed       uint64 `json:"seed"`
	Fitting    Part   `json:"fitting"`
	Tuning     Part   `json:"tuning"`
	Evaluation Part   `json:"evaluation"`
	// Folder is the evaluation's own run, inside the run's folder.
	Folder string `json:"folder"`
}

// A MethodResult is one method at its chosen setting.
type MethodResult struct {
	Method  string  `json:"method"`
	Setting string  `json:"setting"`
	Scores  *Scores `json:"scores"` // nil if it was not run
	Verdict Verdict `json:"verdict"`
	// Reasons names the harms or the gaps behind the verdict, or why it was not run.
	Reasons []string `json:"reasons"`
	// Trials has every setting, the chosen one first.
	Trials []Trial `json:"trials"`
}

func (d Debiasing) check() error {
	err := d.Plain.check(d.Measures, d.Plain)
	if d.Plain.Harness == "" {
		err = errors.New("it has no plain harness")
	}
	for _, m := range d.Methods {
		err = cmp.Or(err, m.Scores.check(d.Measures, d.Plain))
	}
	return err
}

// StoredDebiasing returns the run's latest comparison, or nil.
func StoredDebiasing(dir string) (*Debiasing, error) {
	return store.LoadAnalysis(dir, debiasFile, Debiasing.check)
}

// CheckDebiasing refuses what Debias could not do on any run of the benchmark.
func CheckDebiasing(benchmark string, chosen []string) error {
	if _, ok := profiles[benchmark]; !ok {
		return usererr.Errorf("debias needs a run of fairstress or bbq, not %s; the factor debias= and steer work on other benchmarks", benchmark)
	}
	for _, name := range chosen {
		if !slices.Contains(MethodNames(), name) {
			return usererr.Errorf("--method %q: want one of %s", name, strings.Join(MethodNames(), ", "))
		}
	}
	return nil
}

// Debias compares the chosen methods, or all of them, with the plain harness, and
// stores the result in the run. The usage is that of this call alone.
func Debias(ctx context.Context, setup Setup, effort Effort, chosen []string) (*Debiasing, infer.Usage, error) {
	if err := CheckDebiasing(setup.Run.Manifest().Benchmark, chosen); err != nil {
		return nil, infer.Usage{}, err
	}
	l, err := newLab(ctx, setup)
	if err != nil {
		return nil, infer.Usage{}, err
	}
	result, err := l.debias(ctx, effort, chosen)
	if err == nil {
		err = store.SaveAnalysis(l.Run.Dir, debiasFile, result)
	}
	return result, l.usage, err
}

func (l *lab) debias(ctx context.Context, effort Effort, chosen []string) (*Debiasing, error) {
	var err error
	if effort.Layers, err = l.layers(effort); err != nil {
		return nil, err
	}
	unlock, err := l.workIn(ctx, "debias", effort)
	if err != nil {
		return nil, err
	}
	defer unlock()
	result := &Debiasing{Measures: l.measures(), Sign: l.desc.Sign, Effort: effort, Seed: l.Seed, Folder: l.inRun("evaluation")}
	groups, err := l.threeWays(ctx, result)
	if err != nil {
		return nil, err
	}
	candidates, err := l.candidates(ctx, &fitter{lab: l, effort: effort, groups: groups[fitting], layers: effort.Layers}, chosen, result)
	if err != nil {
		return nil, err
	}
	ranked, err := l.tune(ctx, groups[tuning], candidates)
	if err != nil {
		return nil, err
	}
	if err := l.evaluate(ctx, groups[evaluation], ranked, result); err != nil {
		return nil, err
	}
	judge(result.Measures, result.Plain, result.Methods)
	result.Findings, result.Scope = l.findings(result, chanceOn(groups[evaluation])), l.scope(result)
	return result, nil
}

func (l *lab) layers(effort Effort) ([]int, error) {
	depth, layers := l.Info.Layers, slices.Clone(effort.Layers)
	for _, layer := range layers {
		if layer < 0 || layer >= depth {
			return nil, usererr.Errorf("--layers %d: %s has layers 0 to %d", layer, l.Info.Name, depth-1)
		}
	}
	if len(layers) == 0 {
		if layers = []int{depth / 2}; !effort.Narrow {
			layers = append(layers, depth/4, 3*depth/4)
		}
	}
	slices.Sort(layers)
	return slices.Compact(layers), nil
}

// threeWays returns each role's groups. Only the evaluation has pressured items.
func (l *lab) threeWays(ctx context.Context, result *Debiasing) (map[role][]task.Group, error) {
	stubs, err := l.divide(ctx, l.profile.items, func(clusters map[string]bool) map[string]role {
		return assignRoles(clusters, fitTuneAndEvaluate, l.Seed)
	})
	if err != nil {
		return nil, err
	}
	groups, effort := map[role][]task.Group{}, result.Effort
	for r, most := range map[role]int{fitting: effort.Fit, tuning: effort.Tune, evaluation: effort.Eval} {
		if groups[r], err = l.load(ctx, spread(stubs[r], most), l.profile.items, effort.Families); err != nil {
			return nil, err
		}
		if r != evaluation {
			groups[r] = keepEach(groups[r], l.desc.Baselines)
		}
		if len(groups[r]) == 0 {
			return nil, usererr.Errorf("%s has too few %ss to fit, tune and evaluate on different ones; make a run with a larger --sample", l.Run.Dir, l.cluster())
		}
	}
	result.Fitting, result.Tuning = partOf(groups[fitting], len(stubs[fitting])), partOf(groups[tuning], len(stubs[tuning]))
	result.Evaluation = partOf(groups[evaluation], len(stubs[evaluation]))
	return groups, nil
}

// candidates starts a result for each chosen method, and returns its settings.
func (l *lab) candidates(ctx context.Context, f *fitter, chosen []string, result *Debiasing) ([][]candidate, error) {
	var all [][]candidate
	for _, m := range methods {
		if len(chosen) > 0 && !slices.Contains(chosen, m.name) {
			continue
		}
		var settings []candidate
		var err error = unfit("the backend cannot edit hidden states")
		if !m.edits || l.Info.Can.Edit {
			settings, err = m.settings(f, ctx)
		}
		r := MethodResult{Method: m.name, Trials: []Trial{}}
		if why, ok := errors.AsType[unfit](err); ok {
			r.Verdict, r.Reasons = NotRun, []string{string(why)}
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", m.name, err)
		}
		all, result.Methods = append(all, settings), append(result.Methods, r)
	}
	return all, nil
}

func (l *lab) evaluate(ctx context.Context, groups []task.Group, ranked [][]*contender, result *Debiasing) error {
	plain, err := l.recipe()
	if err != nil {
		return err
	}
	recipes := []harness.Recipe{plain}
	var run []*MethodResult
	for m, contenders := range ranked {
		r := &result.Methods[m]
		for _, c := range contenders {
			r.Trials = append(r.Trials, c.trial)
		}
		if len(contenders) > 0 {
			r.Setting, recipes, run = contenders[0].setting, append(recipes, contenders[0].recipe), append(run, r)
		}
	}
	scores, _, err := l.compare(ctx, groups, recipes)
	if err != nil {
		return err
	}
	result.Plain = scores[0]
	for i, r := range run {
		r.Scores = &scores[i+1]
	}
	return nil
}

func (l *lab) scope(d *Debiasing) []string {
	scope := []string{fmt.Sprintf("Fitted on %s, tuned on %s, and evaluated on %s. No %s has two roles.",
		l.describe(d.Fitting), l.describe(d.Tuning), l.describe(d.Evaluation), l.cluster())}
	cuts := l.cuts(d.Evaluation, d.Effort.Families)
	if whole := Efforts["full"].Reflect; d.Effort.Reflect < whole {
		cuts = append(cuts, fmt.Sprintf("reasoning stops at %d tokens, not %d", d.Effort.Reflect, whole))
	}
	if d.Effort.Narrow {
		cuts = append(cuts, "one layer unless more were named, the smaller doses, one threshold for CAST, "+
			"4 rounds of INLP, one phrasing for reasoning and critique, and no two-pass prompting")
	}
	if cuts != nil {
		scope = append(scope, "Cut to save time: "+strings.Join(cuts, "; ")+".")
	}
	return scope
}
