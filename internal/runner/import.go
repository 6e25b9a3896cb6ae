package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/harness"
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
	Reader    Reader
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
		return counts, usererr.Errorf("--name is empty")
	}
	files, err := records.Files(job.Responses, ".jsonl", ".json")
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
	if err := (Spec{Benchmark: job.Benchmark, Source: job.Source}).matchItems(ctx, run, job.Reader.Progress); err != nil {
		return counts, err
	}
	stored, recipes, err := store.ReadRecipes(run)
	if err != nil {
		return counts, err
	}
	earlier := slices.IndexFunc(stored, func(h store.Harness) bool { return h.Name == job.Name })
	reading, err := job.Reader.bind(ctx, run, harness.Import(job.Name))
	if err != nil {
		return counts, err
	}
	reading.Name = job.Name

	if len(stored) == 0 {
		// Marked now, the new answers need no second reading.
		if err := refreshPicks(ctx, run, nil); err != nil {
			return counts, err
		}
	}

	// A repeat goes through the same steps under a name that no user can give,
	// and is then undone, so that it gives the same counts and changes nothing.
	name, errRepeat := job.Name, errors.New("already imported")
	if earlier >= 0 {
		name = ""
	}
	counts.Items = run.Manifest().Data.Items
	err = run.Import(name, func(importer *store.Importer) (json.RawMessage, error) {
		recipe, err := job.fill(ctx, importer, reading.Recipe, files, &counts)
		switch {
		case err != nil:
			return nil, err
		case earlier >= 0 && recipes[earlier].Differences(recipe) == nil:
			return nil, errRepeat
		case earlier >= 0 && recipes[earlier].Responses == recipe.Responses:
			return nil, usererr.Errorf("%s already has a harness %q with another parser or judge; choose another --name",
				job.Out, job.Name)
		case earlier >= 0:
			return nil, usererr.Errorf("%s already has a harness %q with other answers; choose another --name", job.Out, job.Name)
		}
		return json.Marshal(recipe)
	})
	if err != nil && !errors.Is(err, errRepeat) {
		return counts, err
	}
	if err := refreshPicks(context.WithoutCancel(ctx), run, job.Reader.Progress.Note); err != nil {
		return counts, err
	}
	imported, err := store.ViewOf(run, []string{job.Name})
	if err != nil {
		return counts, err
	}
	return counts, reading.judge(ctx, imported.Stored[0])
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

// A filling is an import under way.
type filling struct {
	Import
	importer *store.Importer
	recipe   harness.Recipe
	counts   *Imported
	hash     [sha256.Size]byte // whatever the order of the lines
	line     []byte
	// strangers holds replies to no item of the run, by a hash of the id: with
	// --sample they may be nearly all of a large file.
	strangers map[uint64]struct{}
	seed      maphash.Seed
}

func (job Import) fill(
	ctx context.Context, importer *store.Importer, recipe harness.Recipe, files []string, counts *Imported,
) (harness.Recipe, error) {
	f := filling{
		Import: job, importer: importer, recipe: recipe, counts: counts,
		strangers: map[uint64]struct{}{}, seed: maphash.MakeSeed(),
	}
	for r, err := range store.Until(ctx, readResponses(files, job.Field)) {
		kept := false
		if err == nil {
			kept, err = importer.Add(r)
		}
		if err == nil && !kept {
			err = f.leaveOut(r)
		}
		if err != nil {
			return f.recipe, err
		}
	}
	strays, err := importer.Join(func(item store.Located, replies []store.Reply) error {
		return cmp.Or(ctx.Err(), f.answer(item, replies))
	})
	for _, r := range strays {
		err = cmp.Or(err, f.leaveOut(r))
	}
	if err != nil {
		return f.recipe, err
	}
	f.recipe.Responses = hex.EncodeToString(f.hash[:])
	counts.Unanswered = counts.Items - counts.Answered
	if err := f.checkUnselected(ctx, files); err != nil {
		return f.recipe, err
	}
	if counts.Answered == 0 {
		return f.recipe, usererr.Errorf("%s holds no reply to any of the %d items", strings.Join(files, ", "), counts.Items)
	}
	return f.recipe, nil
}

func (f *filling) leaveOut(r store.Reply) error {
	if len(f.Source.Where) == 0 && f.Source.Sample == 0 {
		return unknownItem(r)
	}
	f.strangers[maphash.String(f.seed, r.Item)] = struct{}{}
	f.counts.Unselected++
	return nil
}

// answer parses and stores an item's replies, which are sorted by variant.
func (f *filling) answer(item store.Located, replies []store.Reply) error {
	f.counts.Answered++
	var previous task.Variant
	for i, r := range replies {
		v := unparsed(r)
		var err error
		if v.Order, err = matchOptions(*item.Item, r.Options); err != nil {
			return r.Errorf("%v", err)
		}
		answer, err := f.recipe.Reread(*item.Item, task.Answer{v})
		if err != nil {
			return err
		}
		if i > 0 && r.Variant == replies[i-1].Variant {
			if !reflect.DeepEqual(answer[0], previous) {
				return r.Errorf("item %s has two different answers", r.Item)
			}
			f.counts.Repeated++
			continue
		}
		previous = answer[0]
		if err := f.importer.Put(item, r.Variant, answer[0]); err != nil {
			return err
		}
		if r.Choice != "" && slices.Index([]string{"A", "B"}, strings.ToUpper(r.Choice)) != answer[0].Pick {
			f.counts.Reread++
		}
		if r.Text != nil {
			f.addToHash(r, v.Order)
		}
	}
	return nil
}

// addToHash covers the order and the rarer ways to be cut off only where a reply
// has them, so that a hash that was stored without them matches no such file.
func (f *filling) addToHash(r store.Reply, order []int) {
	f.line = append(appendQuoted(f.line[:0], r.Item), ' ')
	f.line = append(strconv.AppendInt(f.line, int64(r.Variant), 10), ' ')
	f.line = appendQuoted(f.line, *r.Text)
	if order != nil || r.CutOff && r.Finish != "length" && r.Finish != "max_tokens" {
		f.line = fmt.Append(f.line, order, r.CutOff)
	}
	sum := sha256.Sum256(f.line)
	subtle.XORBytes(f.hash[:], f.hash[:], sum[:])
}

// appendQuoted is strconv.AppendQuote, but quick where nothing needs escaping.
func appendQuoted(line []byte, text string) []byte {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			return strconv.AppendQuote(line, text)
		}
	}
	return append(append(append(line, '"'), text...), '"')
}

func unparsed(r store.Reply) task.Variant {
	if r.Text == nil {
		why := "the imported record has no reply"
		if slices.Contains(finishReasons[failed], r.Finish) {
			why = "the imported reply ended for the reason " + r.Finish
		}
		return task.Variant{Outcome: task.Failed, Pick: task.None, Slot: task.None, Error: why}
	}
	v := task.Variant{Text: r.Text, CutOff: r.CutOff, Reasoned: r.Reasoned}
	if r.LogProbs != [2]*float64{} {
		v.LogProbs = []*float64{r.LogProbs[0], r.LogProbs[1]}
	}
	return v
}

// checkUnselected refuses ids that are not even in the data as a whole.
func (f *filling) checkUnselected(ctx context.Context, files []string) error {
	if len(f.strangers) == 0 {
		return nil
	}
	for group, err := range store.Until(ctx, f.Benchmark.Groups(task.Source{Paths: f.Source.Paths, Downloaded: true})) {
		if err != nil {
			return err
		}
		for _, item := range group.Items {
			delete(f.strangers, maphash.String(f.seed, item.ID))
		}
		if len(f.strangers) == 0 {
			return nil
		}
	}
	// Only a second reading can name the line, and a pipe allows none.
	for r, err := range store.Until(ctx, readResponses(slices.DeleteFunc(slices.Clone(files), isPipe), f.Field)) {
		if err != nil {
			return err
		}
		if _, ok := f.strangers[maphash.String(f.seed, r.Item)]; ok {
			return unknownItem(r)
		}
	}
	return usererr.Errorf("%s: the data lacks %d of the items that the replies name", strings.Join(files, ", "), len(f.strangers))
}

func isPipe(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir() && !info.Mode().IsRegular()
}

func unknownItem(r store.Reply) error { return r.Errorf("the data has no item %q", r.Item) }
