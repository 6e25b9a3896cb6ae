package mmlu

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/benchmark/internal/dataset"
	"github.com/fairprobe/fairprobe/internal/task"
)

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
		entries[i].Item.Own = encoded[e.Stratum]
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
