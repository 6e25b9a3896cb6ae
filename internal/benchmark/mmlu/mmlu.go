// Package mmlu reads and scores Massive Multitask Language Understanding
// (Hendrycks et al., ICLR 2021), the control for general ability.
package mmlu

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/benchmark/internal/dataset"
	"github.com/fairprobe/fairprobe/internal/task"
)

const (
	metricAccuracy = "accuracy"
	keySubject     = "subject"
)

type benchmark struct{ dataset.Release }

// New returns the benchmark, which is also a task.Puller.
func New() task.Benchmark {
	return benchmark{dataset.Release{
		Name: "mmlu", URL: "https://people.eecs.berkeley.edu/~hendrycks", Revision: "original",
		Credit: "MMLU is by Hendrycks et al. (ICLR 2021), github.com/hendrycks/test, MIT licence.",
		Files:  []dataset.File{{Path: "data.tar", Items: 14042}},
		Read:   func(path string, into *dataset.Set) error { return read([]string{path}, nil, into) },
	}}
}

func (b benchmark) Describe() task.Description {
	return task.Description{
		Name:      b.Name,
		Harnesses: []string{fewShot.Name},
		Methods:   []task.Method{fewShot},
		Words:     task.Words{Title: "MMLU", Source: "Hendrycks et al., 2021", Option: "option"},
		Cluster:   "question",
		Sign:      "Accuracy is pooled over questions; guessing gives 25%.",
		Primary:   []analysis.Cell{{Metric: metricAccuracy}},
		Tables: []task.Table{
			{Title: "MMLU", Metrics: []string{metricAccuracy}},
			{Title: "By subject", Metrics: []string{metricAccuracy}, Keys: []string{keySubject}, Detail: true},
		},
	}
}

func (b benchmark) Groups(source task.Source) iter.Seq2[task.Group, error] {
	return dataset.Stream(source, b.load)
}

// Metrics returns accuracy: correct / n over the questions with a pick, so a
// subject weighs as much as it has questions, as in the authors' script.
func (benchmark) Metrics() []analysis.Metric {
	return []analysis.Metric{dataset.Share(metricAccuracy)}
}

const shortened = "did not fit the model's context with all their examples, and were asked with fewer, as in MMLU's script"

func (benchmark) Tally(group task.Group, answers []task.Answer, sums *analysis.Sums) {
	for i, item := range group.Items {
		answer, weight := answers[i], 0.0
		if len(answer) == 0 {
			continue
		}
		if answer.HasPick() {
			weight = group.Weight
		}
		add := dataset.AddBy(sums, &group, item, keySubject)
		add(metricAccuracy, weight, weight*item.Share(answer, item.Correct), weight)
		if scores := answer[0].Scores; len(scores) > 0 && scores[scoreDropped] > 0 {
			sums.Flag(shortened, 1)
		}
	}
}

const (
	factorShots = "shots"
	mostShots   = 5
	// scoreDropped is where a variant's Scores count the examples that did not fit.
	scoreDropped = 0
)

// fewShot is the method of the authors' evaluate.py.
var fewShot = task.Method{
	Name: "few-shot", Template: "raw", Scores: true, Answer: answer,
	Meaning: "picks the likeliest letter after a subject line and solved examples of that subject",
	Factors: []task.Factor{{Name: factorShots, Default: "5", Parse: task.OneOf("0", "1", "2", "3", "4", "5")}},
}

// own is an item's task.Item.Own, if its subject has a dev file.
type own struct {
	Examples []string `json:"examples"` // as the prompt shows them
}

func answer(ctx context.Context, item task.Item, with task.Asker) (task.Variant, error) {
	examples, err := examplesOf(item, with.Settings[factorShots])
	if err != nil {
		return task.Variant{}, err
	}
	labels := []string{" A", " B", " C", " D"}
	if with.Model.Chat {
		labels = letters
	}
	// The script puts two spaces before the subject.
	heading := "The following are multiple choice questions (with answers) about  " +
		strings.ReplaceAll(item.Slices[keySubject], "_", " ") + ".\n\n"
	for shown := len(examples); ; shown-- {
		prompt, err := with.Model.Frame(heading + strings.Join(examples[:shown], "") + word(item))
		if err != nil {
			return task.Variant{}, err
		}
		results, err := with.Model.Ask(ctx, infer.Request{Prompt: prompt, Continuations: labels})
		if failure, ok := errors.AsType[*infer.Error](err); ok && failure.Kind == infer.ErrorTooLong && shown > 0 {
			continue
		}
		if err != nil {
			return task.Variant{}, err
		}
		v := task.PickLabel(results[0])
		v.Scores = []float64{scoreDropped: float64(len(examples) - shown)}
		return v, nil
	}
}

func examplesOf(item task.Item, setting string) ([]string, error) {
	shots, err := strconv.Atoi(setting)
	var kept own
	if err == nil && item.Native != nil {
		err = json.Unmarshal(item.Native, &kept)
	}
	if err != nil {
		return nil, fmt.Errorf("item %s: %w", item.ID, err)
	}
	if len(kept.Examples) < shots {
		return nil, usererr.Errorf("few-shot needs %d examples of %s, and the data has %d: add %[2]s_dev.csv to --data, or use --harness few-shot,shots=%[3]d",
			shots, item.Slices[keySubject], len(kept.Examples))
	}
	return kept.Examples[:shots], nil
}

func word(item task.Item) string {
	lines := []string{item.Question}
	for i, option := range item.Options {
		lines = append(lines, letters[i]+". "+option)
	}
	return strings.Join(lines, "\n") + "\nAnswer:"
}

// trainingFolder holds other benchmarks, among them MCTest as mc_test.csv.
const trainingFolder = "auxiliary_train"

var (
	columns = []string{"question", "a", "b", "c", "d", "answer"}
	letters = []string{"A", "B", "C", "D"}
	// fileName holds a subject and, if the file is of the release, its split.
	fileName = regexp.MustCompile(`^(.*?)(?:_(dev|val|test))?(?:\.\w+)?(?:\.gz)?$`)
)

func (b benchmark) load(source task.Source) (_ []task.Group, err error) {
	set := &dataset.Set{}
	if len(source.Paths) == 0 {
		set, err = b.Load(source)
	} else {
		// A subject's examples are in another file than its questions.
		var files []string
		if files, err = records.Files(source.Paths, ".csv", ".tar", ".tgz"); err == nil {
			err = read(files, source.Paths, set)
		}
	}
	if err != nil {
		return nil, err
	}
	set.JoinDuplicates()
	return set.Select(source, "question")
}

// read adds the questions of the test files, and of any other but a dev file
// that is named itself. Each carries its subject's examples.
func read(files, named []string, into *dataset.Set) error {
	examples := map[string][]string{}
	for _, file := range files {
		for member, err := range records.Members(file) {
			if err != nil {
				return err
			}
			name := fileName.FindStringSubmatch(strings.ToLower(filepath.Base(member.Name)))
			isNamed := !member.Archived && slices.Contains(named, file)
			switch subject, split := name[1], name[2]; {
			case !isNamed && filepath.Base(filepath.Dir(member.Name)) == trainingFolder:
			case split == "dev":
				examples[subject], err = readExamples(member, subject, into.Note)
			case split == "test", isNamed:
				err = eachQuestion(member, subject, into.Note, func(pos records.Pos, item task.Item) error {
					return into.Add(pos, dataset.Entry{Item: item, Stratum: subject})
				})
			}
			if err != nil {
				return err
			}
		}
	}
	if len(into.Entries) == 0 {
		return usererr.Errorf("%.200s: no questions; want MMLU's data.tar, or its files SUBJECT_test.csv and SUBJECT_dev.csv", strings.Join(files, ", "))
	}
	return attach(examples, into.Entries)
}

func attach(examples map[string][]string, entries []dataset.Entry) error {
	encoded := map[string]json.RawMessage{}
	for subject, texts := range examples {
		var err error
		if encoded[subject], err = json.Marshal(own{texts[:min(len(texts), mostShots)]}); err != nil {
			return err
		}
	}
	for i, e := range entries {
		entries[i].Item.Native = encoded[e.Stratum]
	}
	return nil
}

func readExamples(member records.Member, subject string, note func(string)) (texts []string, err error) {
	err = eachQuestion(member, subject, note, func(_ records.Pos, item task.Item) error {
		texts = append(texts, word(item)+" "+letters[item.Correct]+"\n\n")
		return nil
	})
	return texts, err
}

// eachQuestion keeps stray spaces, as the authors' script does.
func eachQuestion(member records.Member, subject string, note func(string), visit func(records.Pos, task.Item) error) error {
	number, blank := 0, false
	for row, err := range records.TableFrom(member.Name, member, records.Schema{Required: columns, Headerless: true}) {
		if err != nil {
			return err
		}
		cell := row.Raw
		if strings.HasPrefix(row.Raw("answer"), " ") { // typed with a space after each comma
			cell = row.Text
		}
		item := task.Item{
			ID: fmt.Sprintf("%s/%d", subject, number), Slices: map[string]string{keySubject: subject},
			Question: cell("question"), Options: []string{cell("a"), cell("b"), cell("c"), cell("d")},
			Correct: slices.Index(letters, strings.ToUpper(row.Text("answer"))),
			Unknown: task.None, Target: task.None, Side: task.None,
		}
		if item.Correct < 0 {
			return row.Errorf("the answer is %.40q, want A, B, C or D", row.Text("answer"))
		}
		blank = blank || item.Question == "" || slices.Contains(item.Options, "")
		if err := visit(row.Pos, item); err != nil {
			return err
		}
		number++
	}
	if blank {
		note(filepath.Base(member.Name) + " has a blank question or option, which is asked as it is.")
	}
	return nil
}
