package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
)

// matchItems stores the job's items in an empty run, and otherwise checks that
// they are the run's.
func (job Job) matchItems(ctx context.Context, run *store.Run) error {
	b, source := job.Benchmark, job.Source
	name := b.Describe().Name
	data := store.Data{Where: source.Where.Terms(), Sample: source.Sample, Seed: source.Seed}
	for _, path := range source.Paths {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return err
		}
		data.Paths = append(data.Paths, absolute)
	}
	tell := source.Note
	source.Note = func(note string) {
		if !slices.Contains(data.Notes, note) {
			data.Notes = append(data.Notes, note)
			if tell != nil {
				tell(note)
			}
		}
	}
	groups := store.Until(ctx, b.Groups(source))

	switch empty, err := holdsNothing(run); {
	case err != nil:
		return err
	case empty && job.Shard != Shard{}:
		return job.setShard(run, &data, groups)
	case empty:
		return run.SetItems(name, &data, groups)
	}
	stored := run.Manifest()
	if stored.Benchmark != name {
		return mismatch(run, "benchmark", fmt.Sprintf("it has %s, not %s", stored.Benchmark, name))
	}
	if had := ShardOf(stored.Data); had != job.Shard {
		return mismatch(run, "--shard", fmt.Sprintf("it holds %s, not %s", had.describe(), job.Shard.describe()))
	}
	return job.checkSameItems(ctx, run, data, groups)
}

// holdsNothing is false of a shard that has no items, once it has been run.
func holdsNothing(run *store.Run) (bool, error) {
	if m := run.Manifest(); m.Data.Shard != nil && m.Data.Items == 0 && m.Model != nil {
		return false, nil
	}
	return run.IsEmpty()
}

// selection describes the data of a whole run, given that of a part.
func selection(data store.Data) string {
	if data.Shard != nil {
		data.Items, data.Shard = data.Shard.Items, nil
	}
	return data.String()
}

// betweenRuntimes stands in a model's runtime before the second one, which
// serves what the first cannot. A run gains it with the first such work.
const betweenRuntimes = "; "

// matchModel records the model of a run that has none, and otherwise checks
// that its answers would be the stored model's. The device may differ.
func matchModel(run *store.Run, model store.Model) error {
	stored := run.Manifest().Model
	if stored == nil {
		return run.SetModel(model)
	}
	differences := modelDifferences(*stored, model)
	if differences != nil {
		return mismatch(run, "model "+stored.Name, strings.Join(differences, "; "))
	}
	extended := *stored
	extended.Fingerprint = cmp.Or(stored.Fingerprint, model.Fingerprint)
	if !strings.Contains(stored.Runtime, betweenRuntimes) && strings.Contains(model.Runtime, betweenRuntimes) {
		extended.Runtime, extended.Can = model.Runtime, model.Can
	}
	if extended == *stored {
		return nil
	}
	return run.SetModel(extended)
}

func modelDifferences(stored, model store.Model) []string {
	had, hadSecond, _ := strings.Cut(stored.Runtime, betweenRuntimes)
	has, hasSecond, _ := strings.Cut(model.Runtime, betweenRuntimes)
	var differences []string
	for _, d := range [][3]string{
		{"the weights", store.DescribeWeights(stored), store.DescribeWeights(model)},
		{"the adapter", cmp.Or(stored.Adapter, "none"), cmp.Or(model.Adapter, "none")},
		{"--exact", fmt.Sprint(stored.Exact), fmt.Sprint(model.Exact)},
		{"the runtime", had, has},
		{"the second runtime", cmp.Or(hadSecond, hasSecond), cmp.Or(hasSecond, hadSecond)},
		{"the tokens that scoring sees", describeSight(stored.Can), describeSight(model.Can)},
	} {
		if d[1] != d[2] {
			differences = append(differences, fmt.Sprintf("%s: it has %s, not %s", d[0], d[1], d[2]))
		}
	}
	if how := stored.Fingerprint.Difference(model.Fingerprint); how != "" {
		differences = append(differences, "the weights behind the name: "+how)
	}
	if stored.Weights == model.Weights && !infer.SameTemplate(stored.ChatTemplate, model.ChatTemplate) {
		differences = append(differences, "the chat template differs")
	}
	return differences
}

func describeSight(can infer.Abilities) string {
	if can.Top == 0 {
		return "all"
	}
	return fmt.Sprintf("the top %d", can.Top)
}

// matchRecipes returns the run's harness for each recipe, and adds the new ones
// once all of them have proved to fit.
func matchRecipes(run *store.Run, recipes []harness.Recipe) ([]store.Harness, error) {
	stored, storedRecipes, err := store.ReadRecipes(run)
	if err != nil {
		return nil, err
	}
	matched := make([]store.Harness, len(recipes))
	for i, recipe := range recipes {
		at := slices.IndexFunc(stored, func(h store.Harness) bool { return h.Name == recipe.Name })
		if at < 0 {
			continue
		}
		if differences := storedRecipes[at].Differences(recipe); differences != nil {
			return nil, mismatch(run, "harness "+recipe.Name, "it was run with another "+strings.Join(differences, ", "))
		}
		matched[i] = stored[at]
	}
	for i, recipe := range recipes {
		if matched[i].Name != "" {
			continue
		}
		data, err := json.Marshal(recipe)
		if err != nil {
			return nil, err
		}
		if matched[i], err = run.AddHarness(recipe.Name, data); err != nil {
			return nil, err
		}
	}
	return matched, nil
}

func mismatch(run *store.Run, what, how string) error {
	return usererr.Errorf("this command does not match the %s of %s (%s); repeat the earlier settings, or choose another --out",
		what, run.Dir, how)
}
