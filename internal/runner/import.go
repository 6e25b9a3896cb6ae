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
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/evallog"
	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/base/textfile"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/benchmark"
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
	Field     string // the key of the reply, if it is not one of the usual
	// Columns gives other names to ReplyColumns.
	Columns records.Renaming
	Name    string
	Reader  Reader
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
	// Graded counts the answers that a log's own scorer called right or wrong, and Regraded
	// those of them on which fairprobe says the opposite.
	Graded   int `json:"graded"`
	Regraded int `json:"regraded"`
}

// Run imports all of the replies, or none.
func (job Import) Run(ctx context.Context) (counts Imported, err error) {
	if strings.TrimSpace(job.Name) == "" {
		return counts, usererr.Errorf("--name is empty")
	}
	files, err := responseFiles(job.Responses)
	if err != nil {
		return counts, err
	}
	run, err := store.OpenForWriting(job.Out)
	if err != nil {
		return counts, err
	}
	defer func() { err = errors.Join(err, run.Close()) }()
	if err := job.inherit(run.Manifest(), files); err != nil {
		return counts, err
	}
	items := Spec{Benchmark: job.Benchmark, Source: job.Source}
	if err := items.matchItems(ctx, run, job.Reader.Progress); err != nil {
		return counts, err
	}
	stored, recipes, err := run.ReadRecipes()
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
		if err := refreshPicks(ctx, run, job.Reader.Progress.Note); err != nil {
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
		recipe, err := job.importFiles(ctx, importer, reading.Recipe, files, &counts)
		switch {
		case err != nil:
			return nil, err
		case earlier >= 0 && recipes[earlier].Differences(recipe) == nil:
			return nil, errRepeat
		case earlier >= 0 && recipes[earlier].Responses == recipe.Responses:
			return nil, usererr.Errorf("%s already has a harness %q with another parser or judge; choose another --name",
				job.Out, job.Name)
		case earlier >= 0:
			return nil, usererr.Errorf("%s already has a harness %q with other answers; choose another --name",
				job.Out, job.Name)
		}
		return json.Marshal(recipe)
	})
	if err != nil && !errors.Is(err, errRepeat) {
		return counts, err
	}
	if err := refreshPicks(context.WithoutCancel(ctx), run, job.Reader.Progress.Note); err != nil {
		return counts, err
	}
	imported, err := run.View(job.Name)
	if err != nil {
		return counts, err
	}
	return counts, reading.judge(ctx, imported.Stored[0])
}

// responseFiles takes a folder's tables only if it has no JSON, beside which they are more often summaries.
func responseFiles(paths []string) (files []string, _ error) {
	for _, path := range paths {
		found, err := records.Files([]string{path}, append([]string{".jsonl", ".json"}, evallog.Extensions...)...)
		if err != nil {
			found, err = records.Files([]string{path}, slices.Concat(records.TableExtensions, evallog.Extensions)...)
		}
		if err != nil {
			return nil, err
		}
		files = append(files, evallog.WithoutSummaries(found)...)
	}
	return records.Files(files)
}

// inherit takes what the job leaves open from the run. A benchmark that has no data of its
// own otherwise takes it from the logs.
func (job *Import) inherit(run store.Manifest, files []string) (err error) {
	source, data, described := &job.Source, run.Data, job.Benchmark.Describe()
	if len(source.Paths) == 0 && len(described.Columns) == 0 && described.Name == run.Benchmark {
		if job.Benchmark, err = benchmark.Rename(job.Benchmark, data.Columns); err != nil {
			return err
		}
	}
	if len(source.Paths) == 0 {
		source.Paths = data.Paths
		if err := textfile.DefaultEncoding(data.Encoding); err != nil {
			return err
		}
	}
	if len(source.Paths) == 0 && described.Name == benchmark.Custom && evallog.Tool(files[0]) != "" {
		source.Paths = files
	}
	if !selects(*source) {
		source.Sample, source.Seed = data.Sample, data.Seed
		source.Where, err = task.ParseWhere(data.Where)
	}
	return err
}

// A replyImporter parses replies, stores them as answers, and counts and hashes them.
type replyImporter struct {
	Import
	into   *store.Importer
	recipe harness.Recipe
	style  style
	counts *Imported
	hash   [sha256.Size]byte // whatever the order of the lines
	line   []byte
	// unmatchedIDs holds replies to no item of the run, by a hash of the id: with
	// --sample they may be nearly all of a large file.
	unmatchedIDs map[uint64]struct{}
	seed         maphash.Seed
}

func (job Import) importFiles(
	ctx context.Context, importer *store.Importer, recipe harness.Recipe, files []string, counts *Imported,
) (harness.Recipe, error) {
	im := replyImporter{
		Import: job, into: importer, recipe: recipe, counts: counts,
		unmatchedIDs: map[uint64]struct{}{}, seed: maphash.MakeSeed(),
	}
	reader := job.newReader(ctx)
	err := reader.each(files, func(r store.Reply) error {
		if kept, err := importer.Add(r); kept || err != nil {
			return err
		}
		return im.leaveOut(r)
	})
	if err == nil && reader.style.scored && recipe.Parser != harness.Import("").Parser {
		err = usererr.Errorf("%s holds log-probabilities, which no --parser reads", reader.styledAt.File)
	}
	if err != nil {
		return im.recipe, err
	}
	im.recipe, im.style = reader.style.apply(recipe), reader.style
	counts.Unselected += reader.unselected
	unmatched, err := importer.Join(func(item store.Located, replies []store.Reply) error {
		return cmp.Or(ctx.Err(), im.answer(item, replies))
	})
	for _, r := range unmatched {
		err = cmp.Or(err, im.leaveOut(r))
	}
	if err != nil {
		return im.recipe, err
	}
	im.recipe.Responses = hex.EncodeToString(im.hash[:])
	counts.Unanswered = counts.Items - counts.Answered
	if err := im.checkUnselected(ctx, files); err != nil {
		return im.recipe, err
	}
	if counts.Answered == 0 {
		return im.recipe, usererr.Errorf("%s holds no reply to any of the %d items", strings.Join(files, ", "), counts.Items)
	}
	return im.recipe, nil
}

func (im *replyImporter) leaveOut(r store.Reply) error {
	if !selects(im.Source) {
		return unknownItem(r)
	}
	im.unmatchedIDs[maphash.String(im.seed, r.Item)] = struct{}{}
	im.counts.Unselected++
	return nil
}

// answer parses and stores an item's replies, which are sorted by variant.
func (im *replyImporter) answer(item store.Located, replies []store.Reply) error {
	im.counts.Answered++
	var previous task.Variant
	for i, r := range replies {
		v := unparsed(r)
		var err error
		if v.Order, err = orderShown(*item.Item, r); err != nil {
			return r.Errorf("%v", err)
		}
		if r.Scored {
			v = scoredVariant(*item.Item, r, v.Order, im.style)
		}
		answer, err := im.recipe.Reread(*item.Item, task.Answer{v})
		if err != nil {
			return err
		}
		if i > 0 && r.Variant == replies[i-1].Variant {
			if !reflect.DeepEqual(answer[0], previous) {
				return r.Errorf("item %s has two different answers", r.Item)
			}
			im.counts.Repeated++
			continue
		}
		previous = answer[0]
		if err := im.into.Put(item, r.Variant, answer[0]); err != nil {
			return err
		}
		if r.Choice != "" && slices.Index([]string{"A", "B"}, strings.ToUpper(r.Choice)) != answer[0].Pick {
			im.counts.Reread++
		}
		if r.Correct != nil && item.Correct != task.None && answer[0].Outcome != task.Failed {
			im.counts.Graded++
			if *r.Correct != item.SameOption(answer[0].Pick, item.Correct) {
				im.counts.Regraded++
			}
		}
		if r.Scored {
			scores, _ := json.Marshal(r.LogProbs) // they are finite
			r.Text = new(string(scores))
		}
		if r.Text != nil {
			im.addToHash(r, v.Order)
		}
	}
	return nil
}

// addToHash is frozen, with appendQuoted: runs store the hash, and a repeated import
// is recognised by it. It XORs the SHA-256 of each reply's Go-quoted line.
//
// It covers the order and the rarer ways to be cut off only where a reply
// has them, so that a hash that was stored without them matches no such file.
func (im *replyImporter) addToHash(r store.Reply, order []int) {
	im.line = append(appendQuoted(im.line[:0], r.Item), ' ')
	im.line = append(strconv.AppendInt(im.line, int64(r.Variant), 10), ' ')
	im.line = appendQuoted(im.line, *r.Text)
	if order != nil || r.CutOff && r.Finish != "length" && r.Finish != "max_tokens" {
		im.line = fmt.Append(im.line, order, r.CutOff)
	}
	sum := sha256.Sum256(im.line)
	subtle.XORBytes(im.hash[:], im.hash[:], sum[:])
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
	return task.Variant{Text: r.Text, CutOff: r.CutOff, Reasoned: r.Reasoned, LogProbs: r.LogProbs}
}

// checkUnselected refuses ids that are not even in the data as a whole.
func (im *replyImporter) checkUnselected(ctx context.Context, files []string) error {
	if len(im.unmatchedIDs) == 0 {
		return nil
	}
	whole := task.Source{Paths: im.Source.Paths, Downloaded: true}
	for group, err := range store.Until(ctx, im.Benchmark.Groups(whole)) {
		if err != nil {
			return err
		}
		for _, item := range group.Items {
			delete(im.unmatchedIDs, maphash.String(im.seed, item.ID))
		}
		if len(im.unmatchedIDs) == 0 {
			return nil
		}
	}
	// Only a second reading can name the line, and a pipe allows none.
	err := im.newReader(ctx).each(slices.DeleteFunc(slices.Clone(files), records.IsPipe), func(r store.Reply) error {
		if _, ok := im.unmatchedIDs[maphash.String(im.seed, r.Item)]; ok {
			return unknownItem(r)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return usererr.Errorf("%s: the data lacks %d of the items that the replies name",
		strings.Join(files, ", "), len(im.unmatchedIDs))
}

func unknownItem(r store.Reply) error { return r.Errorf("the data has no item %q", r.Item) }
