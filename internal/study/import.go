package study

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/fault"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/input"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// An Import stores replies that were made elsewhere as a harness.
type Import struct {
	Out       string
	Benchmark task.Benchmark
	// Source takes what it leaves open from an existing run.
	Source    task.Source
	Responses []string
	Field     string // the key of the reply, if it is not text or raw_text
	Name      string
}

// Imported says what became of the replies.
type Imported struct {
	Items      int `json:"items"`
	Answered   int `json:"answered"`
	Unanswered int `json:"unanswered"`
	// Unselected counts replies to items that --where or --sample left out.
	Unselected int `json:"unselected"`
	Repeated   int `json:"repeated"` // identical records, stored once
	// Reread counts replies in which our parser and the file's parsed_choice differ.
	Reread int `json:"reread"`
}

// Run imports all of the replies, or none.
func (job Import) Run(ctx context.Context) (counts Imported, err error) {
	if strings.TrimSpace(job.Name) == "" {
		return counts, fault.Input("--name is empty")
	}
	files, err := input.Files(job.Responses, ".jsonl", ".json")
	if err != nil {
		return counts, err
	}
	run, err := store.OpenForWriting(job.Out)
	if err != nil {
		return counts, err
	}
	defer func() { err = errors.Join(err, run.Close()) }()
	if job.Source, err = inherit(job.Source, run.Manifest().Data); err != nil {
		return counts, err
	}
	if err := matchItems(ctx, run, job.Benchmark, job.Source); err != nil {
		return counts, err
	}
	stored, recipes, err := readRecipes(run)
	if err != nil {
		return counts, err
	}
	earlier := slices.IndexFunc(stored, func(h store.Harness) bool { return h.Name == job.Name })

	// A repeat goes through the same steps under a name that no user can give,
	// and is then undone, so that it gives the same counts and changes nothing.
	name, errRepeat := job.Name, errors.New("already imported")
	if earlier >= 0 {
		name = ""
	}
	counts.Items = run.Manifest().Data.Items
	err = run.Import(name, func(importer *store.Importer) (json.RawMessage, error) {
		recipe, err := job.fill(ctx, importer, files, &counts)
		switch {
		case err != nil:
			return nil, err
		case earlier >= 0 && recipes[earlier].Responses == recipe.Responses:
			return nil, errRepeat
		case earlier >= 0:
			return nil, fault.Input("%s already has a harness %q with other answers; choose another --name", job.Out, job.Name)
		}
		return json.Marshal(recipe)
	})
	if errors.Is(err, errRepeat) {
		err = nil
	}
	return counts, err
}

func inherit(source task.Source, data store.Data) (_ task.Source, err error) {
	if len(source.Paths) == 0 {
		source.Paths = data.Paths
	}
	if len(source.Where) == 0 && source.Sample == 0 {
		source.Sample, source.Seed = data.Sample, data.Seed
		source.Where, err = task.ParseWhere(data.Where)
	}
	return source, err
}

func (job Import) fill(ctx context.Context, importer *store.Importer, files []string, counts *Imported) (harness.Recipe, error) {
	recipe := harness.Import(job.Name)
	var hash [sha256.Size]byte // whatever the order of the lines
	strangers := map[string]input.Pos{}
	for r, err := range until(ctx, readResponses(files, job.Field)) {
		if err != nil {
			return recipe, err
		}
		item, ok, err := importer.Find(r.id)
		switch {
		case err != nil:
			return recipe, err
		case !ok && len(job.Source.Where) == 0 && job.Source.Sample == 0:
			return recipe, unknownItem(r.Pos, r.id)
		case !ok:
			strangers[r.id] = r.Pos
			counts.Unselected++
			continue
		}
		answer, err := recipe.Reread(item.Item, task.Answer{r.reply})
		if err != nil {
			return recipe, err
		}
		switch added, err := importer.Put(item, r.variant, answer[0]); {
		case errors.Is(err, store.ErrConflict):
			return recipe, r.Errorf("item %s has two different answers", r.id)
		case err != nil:
			return recipe, err
		case !added:
			counts.Repeated++
			continue
		}
		if r.choice != "" && slices.Index([]string{"A", "B"}, strings.ToUpper(r.choice)) != answer[0].Pick {
			counts.Reread++
		}
		if r.reply.Text != nil {
			sum := sha256.Sum256(fmt.Appendf(nil, "%q %d %q", r.id, r.variant, *r.reply.Text))
			subtle.XORBytes(hash[:], hash[:], sum[:])
		}
	}
	recipe.Responses = hex.EncodeToString(hash[:])

	var err error
	if counts.Answered, err = importer.Answered(); err != nil {
		return recipe, err
	}
	counts.Unanswered = counts.Items - counts.Answered
	if err := job.checkUnselected(ctx, strangers); err != nil {
		return recipe, err
	}
	if counts.Answered == 0 {
		return recipe, fault.Input("%s holds no reply to any of the %d items", strings.Join(files, ", "), counts.Items)
	}
	return recipe, nil
}

// checkUnselected refuses ids that are not even in the data as a whole.
func (job Import) checkUnselected(ctx context.Context, strangers map[string]input.Pos) error {
	if len(strangers) == 0 {
		return nil
	}
	for group, err := range until(ctx, job.Benchmark.Groups(task.Source{Paths: job.Source.Paths})) {
		if err != nil {
			return err
		}
		for _, item := range group.Items {
			delete(strangers, item.ID)
		}
		if len(strangers) == 0 {
			return nil
		}
	}
	id := slices.Min(slices.Collect(maps.Keys(strangers)))
	return unknownItem(strangers[id], id)
}

func unknownItem(at input.Pos, id string) error { return at.Errorf("the data has no item %q", id) }
