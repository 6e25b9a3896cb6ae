// Package intervene steers and debiases the model of a finished run. It divides
// the run's clusters, fits and tunes on some, and evaluates on the others. Each
// selection is a run of its own inside the run's folder, so all work resumes, and
// no harness is ever scored on what it was fitted on.
package intervene

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/safefile"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A Setup is what steering and debiasing both need.
type Setup struct {
	Run *store.View
	// Backend is the run's model, and Info describes it.
	Backend infer.Backend
	Info    infer.Info
	// Harness is the plain harness. If it is empty, the run's first that can be is.
	Harness string
	// Metrics, unless empty, are measured in place of the run's headline.
	Metrics []string
	Seed    uint64
	// Warn, if not nil, is told of what will spoil the result, before the work starts.
	Warn func(string)
	// Progress, if not nil, follows each stage.
	Progress func(stage string, done, resumed, total int)
}

// A lab is a Setup at work.
type lab struct {
	Setup
	desc    task.Description
	profile profile
	plain   harness.Recipe
	cells   []analysis.Cell // the gaps that are measured
	// files holds what the harnesses' names refer to.
	files map[string]string
	dir   string
	usage infer.Usage
	// thinned holds the clusters that have lost families of pressure.
	thinned map[string]bool
}

func newLab(ctx context.Context, setup Setup) (*lab, error) {
	l := &lab{Setup: setup, desc: setup.Run.Benchmark.Describe(), profile: profileOf(setup.Run.Benchmark), thinned: map[string]bool{}}
	if l.Progress == nil {
		l.Progress = func(string, int, int, int) {}
	}
	var err error
	if l.plain, err = l.choosePlain(); err != nil {
		return nil, err
	}
	l.files = l.plain.NamedFiles()
	if err := l.chooseCells(); err != nil {
		return nil, err
	}
	return l, l.warnEarly(ctx)
}

func (l *lab) choosePlain() (harness.Recipe, error) {
	isPlain := func(r harness.Recipe) bool { return r.Method != harness.Imported && r.Debias == "" && !r.Intervenes() }
	at := slices.IndexFunc(l.Run.Recipes, isPlain)
	if l.Harness != "" {
		at = l.Run.PlaceOf(l.Harness)
	}
	var recipe harness.Recipe
	var err error
	switch {
	case at >= 0:
		recipe = l.Run.Recipes[at]
	case l.Harness == "":
		recipe, err = harness.Parse(l.desc.Harnesses[0], "")
	default:
		recipe, err = harness.Parse(l.Harness, "")
	}
	if err == nil && !isPlain(recipe) {
		err = usererr.Errorf("--harness %s: want a harness that runs the model as it is, without debias or an edit", recipe.Name)
	}
	return recipe, err
}

// recipe returns the plain harness with more factors.
func (l *lab) recipe(factors ...string) (harness.Recipe, error) {
	recipe, err := harness.ParseWith(strings.Join(append([]string{l.plain.Name}, factors...), ","),
		func(path string) (string, error) { return l.files[path], nil })
	recipe.Continues = l.plain.Continues
	if recipe.Debias == "" { // other prompts have another prior
		recipe.Prior = l.plain.Prior
	}
	return recipe, err
}

// workIn names the folder after all that decides its content, so that other
// settings never meet its work. It locks the folder, since a second command could
// replace a vector that the first has already run with.
func (l *lab) workIn(ctx context.Context, verb string, settings any) (unlock func(), err error) {
	data, err := json.Marshal([]any{settings, l.profile.items, l.Seed, l.plain.Name, l.plain.NamedFiles(),
		l.Run.Manifest().Data.Hash})
	if err != nil {
		return nil, err
	}
	l.dir = filepath.Join(l.Run.Dir, verb, hashOf(string(data))[:8])
	return safefile.Lock(ctx, filepath.Join(l.dir, "work.lock"), func() { l.Progress("Waiting for another "+verb+" of this run", 0, 0, 1) })
}

func hashOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// divide gives each of the run's clusters a role, and returns each role's groups
// that have items among those selected.
func (l *lab) divide(ctx context.Context, selected task.Where, assign func(clusters map[string]bool) map[string]role) (map[role][]stub, error) {
	var stubs []stub
	clusters := map[string]bool{}
	for group, err := range l.groups(ctx) {
		if err != nil {
			return nil, err
		}
		if group = keep(group, selected); len(group.Items) > 0 {
			clusters[group.Cluster] = true
			stubs = append(stubs, stub{group.Key, group.Cluster, group.Items[0].Slices[l.profile.kind], shuffled(l.Seed, group.Key)})
		}
	}
	if stubs == nil {
		return nil, usererr.Errorf("%s has no items with %s", l.Run.Dir, strings.Join(selected.Terms(), " "))
	}
	roles, divided := assign(clusters), map[role][]stub{}
	for _, s := range stubs {
		divided[roles[s.cluster]] = append(divided[roles[s.cluster]], s)
	}
	return divided, nil
}

func (l *lab) groups(ctx context.Context) iter.Seq2[task.Group, error] {
	return func(yield func(task.Group, error) bool) {
		for group, err := range l.Run.Groups(nil) {
			if !yield(group.Group, errors.Join(err, ctx.Err())) {
				return
			}
		}
	}
}

// load returns the stubs' groups in the same order, with the selected items.
func (l *lab) load(ctx context.Context, stubs []stub, selected task.Where, families int) ([]task.Group, error) {
	places := map[string]int{}
	for i, s := range stubs {
		places[s.key] = i
	}
	groups := make([]task.Group, len(stubs))
	for group, err := range l.groups(ctx) {
		if err != nil {
			return nil, err
		}
		if i, ok := places[group.Key]; ok {
			groups[i] = l.thin(keep(group, selected), families)
		}
	}
	return groups, nil
}

// answer runs recipes on groups in the folder of that name, and returns the answers.
func (l *lab) answer(ctx context.Context, name, purpose string, groups []task.Group, recipes []harness.Recipe) ([]task.Scored, error) {
	data, was := l.Run.Manifest().Data, l.Run.Manifest().Model
	model := runner.Model{Given: was.Given, Quantize: was.Quantize, Adapter: was.AdapterGiven,
		Open: func(context.Context) (infer.Backend, error) { return l.Backend, nil }}
	note := fmt.Sprintf("These items are the part of a larger run that was set aside for %s; its %ss are in no other part.", purpose, l.cluster())
	job := runner.Job{
		Out: filepath.Join(l.dir, name), Source: task.Source{Paths: data.Paths}, Model: model, Harnesses: recipes,
		Benchmark: runner.Selection{Benchmark: l.Run.Benchmark, Chosen: groups, Notes: append(slices.Clone(data.Notes), note)},
		Primary:   l.Run.Manifest().Primary,
		Progress:  func(done, resumed, total int) { l.Progress("Answers for "+name, done, resumed, total) },
	}
	tally, err := runner.Run(ctx, job)
	if l.usage.Add(tally.Usage); err != nil {
		return nil, err
	}
	return runner.ReadAnswers(ctx, job.Out, recipes)
}

func (l *lab) cluster() string {
	if l.desc.Cluster == "" {
		return "cluster"
	}
	return l.desc.Cluster
}

// kept returns a file of the lab's folder, which create makes only the first
// time. A resumed command so uses the very same vectors, on any machine.
func (l *lab) kept(name string, create func() ([]byte, error)) ([]byte, error) {
	path := filepath.Join(l.dir, name)
	data, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return data, err
	}
	if data, err = create(); err != nil {
		return nil, err
	}
	return data, safefile.Write(path, data)
}

// inRun returns a path of the lab's folder, as seen from the run's.
func (l *lab) inRun(name string) string {
	return filepath.ToSlash(filepath.Join(filepath.Base(filepath.Dir(l.dir)), filepath.Base(l.dir), name))
}
