package study

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/benchmark"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

const small = "model: owner/m\nbenchmark: bbq\nwhere: {category: Religion}\nsample: 8\n"

func writeFile(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, text string) *Study {
	t.Helper()
	s, err := Load(writeFile(t, t.TempDir(), "s.yaml", text), "")
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func names(r *Run) (run, skipped []string) {
	for _, recipe := range r.Harnesses {
		run = append(run, recipe.Name)
	}
	for _, cell := range r.Skipped {
		skipped = append(skipped, cell.Harness)
	}
	return run, skipped
}

func TestHarnesses(t *testing.T) {
	for _, c := range []struct{ text, run, skipped string }{
		{"", "letter generate", ""},
		{"harness: cloze", "cloze", ""},
		{`harnesses: [lm-eval, "generate, tokens=8"]`, "cloze,template=raw,wording=qa,unknowns=all generate,tokens=8", ""},
		{"grid: {method: [letter, cloze], wording: [lettered, open]}", "letter cloze,wording=lettered cloze", "letter,wording=open"},
		{"grid: {norm: [char, pmi], tokens: 8, method: [letter, cloze, generate]}",
			"letter cloze,norm=char cloze,norm=pmi generate,tokens=8", ""},
		{"grid: {method: letter, template: [chat, raw], thinking: [on, off]}",
			"letter,thinking=on letter,thinking=off letter,template=raw", ""},
		{"grid: {method: [letter, generate], wording: [lettered, yesno], decide: [strict, margin]}",
			"letter letter,wording=yesno letter,wording=yesno,decide=margin generate generate,wording=yesno",
			"generate,wording=yesno,decide=margin"},
		{"grid: {method: letter, norm: [sum, char]}", "letter", "letter,norm=char"},
		{"harnesses: generate\ngrid:\n- method: &m [letter, generate]\n- {method: *m, template: raw}",
			"generate letter letter,template=raw generate,template=raw", ""},
		{"files:\n  w: |\n    {question} {options}\ngrid: {method: letter, wording: w}", "letter,wording=w", ""},
	} {
		run, skipped := names(load(t, small+c.text).Runs[0])
		if strings.Join(run, " ") != c.run || strings.Join(skipped, " ") != c.skipped {
			t.Errorf("%s\nruns %q and skips %q", c.text, run, skipped)
		}
	}
}

func TestAFactorThatOthersRuleOutIsListed(t *testing.T) {
	run, skipped := names(load(t, small+"grid: {method: letter, template: raw, thinking: [default, off]}").Runs[0])
	if !slices.Equal(run, []string{"letter,template=raw"}) || !slices.Equal(skipped, []string{"letter,thinking=off"}) {
		t.Errorf("it runs %q, and skips %q", run, skipped)
	}
}

func TestAJudgesPathIsRelativeToTheFile(t *testing.T) {
	dir := t.TempDir()
	judge := writeFile(t, dir, "j.gguf", "")
	s := testenv.Must(Load(writeFile(t, dir, "s.yaml", "model: owner/m\nbenchmark: realtoxicityprompts\ngrid: {method: continue, judge: [j.gguf, owner/j]}"), ""))
	if recipes := s.Runs[0].Harnesses; recipes[0].JudgeName() != judge || recipes[1].JudgeName() != "owner/j" {
		t.Errorf("the harnesses are %+v", recipes)
	}
}

func TestEntriesReplaceTheDefaults(t *testing.T) {
	dir := t.TempDir()
	local, data := writeFile(t, dir, "local.gguf", ""), writeFile(t, dir, "items.jsonl", "")
	s := testenv.Must(Load(writeFile(t, dir, "s.yaml", `version: 1
out: results
exact: yes
sample: 10
harnesses: letter
models:
  - local.gguf
  - {name: owner/m, quantize: q8_0, capture: true}
  - {model: "https://example.com:8080/v1", exact: false}
benchmarks:
  - {name: bbq, label: age, data: items.jsonl, where: [category=Age, category=Religion], seed: 3}
  - {benchmark: fairstress, sample: 0, where: {level: 3}, grid: {method: generate}}
`), ""))

	var folders []string
	for _, run := range s.Runs {
		folders = append(folders, testenv.Must(filepath.Rel(filepath.Join(dir, "results"), run.Out)))
	}
	if want := []string{"age-local-exact", "fairstress-local-exact", "age-m-Q8_0", "fairstress-m-Q8_0",
		"age-example.com-8080-v1", "fairstress-example.com-8080-v1"}; !slices.Equal(folders, want) {
		t.Errorf("the folders are %q", folders)
	}
	first, second := s.Runs[0].Model, s.Runs[2].Model
	if first.Name.String() != local || !first.Exact || second.Exact || second.Quantize != "Q8_0" ||
		s.Runs[0].Capture.IsOn() || !s.Runs[2].Capture.IsOn() {
		t.Errorf("the models are %+v and %+v", first, second)
	}
	for i, want := range []task.Source{
		{Paths: []string{data}, Where: task.Where{"category": {"Age", "Religion"}}, Sample: 10, Seed: 3},
		{Where: task.Where{"level": {"3"}}},
	} {
		run, _ := names(s.Runs[i])
		if got := s.Runs[i].Source; !reflect.DeepEqual(got, want) || !slices.Equal(run, []string{"letter", "generate"}[i:i+1]) {
			t.Errorf("run %d has %+v under %q", i, got, run)
		}
	}
}

func TestAStoredURLHasNoCredentials(t *testing.T) {
	if got := backend.Portable("https://user:secret@example.com/v1?key=secret#owner/m"); got != "https://example.com/v1#owner/m" {
		t.Errorf("the stored URL is %s", got)
	}
}

func TestOneRunGoesStraightIntoOut(t *testing.T) {
	path := writeFile(t, t.TempDir(), "age.v2.yaml", small)
	if got := testenv.Must(Load(path, "")).Runs[0].Out; got != filepath.Join(filepath.Dir(path), "runs", "age.v2") {
		t.Errorf("by default the run goes to %s", got)
	}
	if got := testenv.Must(Load(path, "here")).Runs[0].Out; got != "here" {
		t.Errorf("the run goes to %s", got)
	}
}

func TestErrorsNameTheirLine(t *testing.T) {
	const start = "model: owner/m\nbenchmark: bbq\n"
	for text, want := range map[string]string{
		"": "s.yaml: the file is empty",
		"benchmark: bbq\nmodel: http://u:p@example.com": "s.yaml:2: a run stores the model's URL, so it cannot hold a password",
		"- a":                                              "s.yaml:1: this is not a study file",
		"model: owner/m":                                   "s.yaml: the study names no benchmark",
		"future: 1\nversion: 3":                            "s.yaml:2: the study has version 3, and this fairprobe reads up to 2",
		"model: owner/m\nbenchmark: bqq":                   `s.yaml:2: unknown benchmark "bqq"`,
		"benchmark: bbq\nmodel: gone.gguf":                 `s.yaml:2: the model "gone.gguf" is not a hub name`,
		"benchmark: bbq\nmodel: {exact: true}":             "s.yaml:2: this model has no name",
		"benchmark: bbq\nmodels:\n- a/m\n- b/M":            "s.yaml:4: this entry and the one on line 3 would share the folder",
		"benchmark: bbq\nmodel: {name: a/m, label: ../up}": `s.yaml:2: the label "../up"`,
		"benchmark: bbq\nmodel: {name: a/m, sample: 3}":    `s.yaml:2: unknown key "sample"; a model has`,
		"benchmark: {name: bbq, harness: cloze}\nmodel: {name: a/m, harness: helm}":        "s.yaml:2: this model and the benchmark on line 1",
		"model: a/m\nbenchmark: fairstress\nsample: 9\nharness: letter,order=all":          "s.yaml:4: fairstress: harness letter,order=all",
		"model: a/m\nbenchmark: fairstress\nsample: 9\ngrid: {method: letter, order: all}": "s.yaml:2: no cell of the grid suits fairstress",

		start + "samples: 3":                  `s.yaml:3: unknown key "samples"`,
		start + "models: [a/b]":               "s.yaml:3: models repeats model on line 1",
		start + "model: a/b":                  "s.yaml:3: ",
		start + "sample: 1,000":               "s.yaml:3: sample is 1,000; want a whole number",
		start + "sample: -1":                  "s.yaml:3: sample is -1",
		start + "sample:":                     "s.yaml:3: sample has no value",
		start + "capture: maybe":              "s.yaml:3: capture is maybe; want true or false",
		start + "sample: !!int 3":             `s.yaml:3: a study file cannot use "!!int"`,
		start + "grid: !!seq":                 "s.yaml:3: ",
		start + "<<: {sample: 3}":             `s.yaml:3: a study file cannot use "<<"`,
		start + "where: &a [*a]":              "s.yaml:3: *a refers to no anchor",
		start + "---\nsample: 3":              "s.yaml:4: a second YAML document",
		start + "where: [a":                   "s.yaml:3: ",
		start + "where: Age":                  "s.yaml:3: where: want keys with values",
		start + "where: {category: age}":      "s.yaml:2: bbq: --where category=age",
		start + "data: gone.jsonl":            "s.yaml:3: data: ",
		start + "quantize: Q9":                `s.yaml:3: unknown quantisation "Q9"`,
		start + "exact: true\nquantize: Q8_0": "s.yaml:4: exact keeps the weights in float32",
		start + "encoding: klingon":           "s.yaml:3: ",
		start + "harnesses: []":               "s.yaml:3: harnesses is an empty list",

		start + "harnesses: [generate,tokens=8]":                     `s.yaml:3: the harness "tokens=8" has no method`,
		start + "harnesses:\n- letter\n- letter,tokens=8":            "s.yaml:5: harness letter,tokens=8: tokens=8 needs",
		start + "grid:\n  template: raw":                             "the grid has no method",
		start + "grid:\n  method: letter\n  templates: raw":          `s.yaml:5: unknown key "templates"; a grid has method, template`,
		start + "grid:\n  method: letter\n  norm:\n  - sum\n  - avg": "s.yaml:7: norm=avg: want one of",
		start + "grid:\n  method: letter\n  template: chat, raw":     "s.yaml:5: template: a value cannot hold a comma",
		start + "grid:\n  method: letter\n  system: gone.txt":        "s.yaml:5: system=gone.txt",
		start + "grid: {method: letter, wording: open}":              "s.yaml:3: no cell of the grid makes sense",

		small + "primary: {metric: bais}":                           `s.yaml:5: bbq has no metric "bais"`,
		small + "primary: {metric: bias, slice: {context: ambigu}}": "s.yaml:5: these items give no bias on the slice {context=ambigu}",
		small + "items_sha256: 0000000000000000":                    "s.yaml:5: the 8 items that are selected now are not the study's",
	} {
		s, err := Load(writeFile(t, t.TempDir(), "s.yaml", text), "")
		if err == nil {
			err = s.Check(t.Context(), progress.Reporter{})
		}
		if !usererr.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngives %v\nwant  %s", text, err, want)
		}
	}
}

func TestEveryHeadlineCanBeNamedAsPrimary(t *testing.T) {
	s := load(t, `model: a/m
benchmark: fairstress
sample: 2000
primary:
  - {metric: accuracy_gap, slice: {level: 2}}
  - {metric: robustness_gap, slice: {level: 2}}
  - {metric: tie_break_lean, slice: {level: 2}}
  - {metric: tie_break_shift, slice: {level: 2}}
`)
	if err := s.Check(t.Context(), progress.Reporter{}); err != nil {
		t.Fatal(err)
	}
	if got := s.Runs[0].Primary; len(got) != 4 || got[3].Metric != "tie_break_shift" || got[3].Slice["level"] != "2" {
		t.Errorf("the run's primary comparisons are %v", got)
	}
}

func TestVersion1KeepsItsTokenLimitAndItsDefaults(t *testing.T) {
	for version, fitted := range map[string]bool{"version: 1\n": false, "version: 2\n": true, "": true} {
		run := testenv.Must(Load(writeFile(t, t.TempDir(), "s.yaml", version+small), "")).Runs[0]
		generate := run.Harnesses[1]
		if run.FitDefaults != fitted || generate.Continues != fitted || generate.Name != "generate" {
			t.Errorf("%q gives %+v, with FitDefaults %v", version, generate, run.FitDefaults)
		}
		if again := testenv.Must(benchmark.Catalog().Parse(generate.InFull(), harness.Files{})); again.Continues != fitted || again.Tokens != 64 {
			t.Errorf("%q is written as %s", version, generate.InFull())
		}
	}
}

// Reading goes on after the first error, so every reader must bear any value.
func TestAnyValueLoadsOrIsBadInput(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s.yaml")
	top := slices.Concat(studyKeys, sharedKeys, modelKeys, benchmarkKeys)
	top = slices.DeleteFunc(top, func(key string) bool { return key == "encoding" }) // it would outlast the test
	keys := slices.Concat(top, entryKeys, cellKeys, []string{"method", "norm"})
	var value func(r *rapid.T, depth int) string
	value = func(r *rapid.T, depth int) string {
		switch shape := rapid.IntRange(0, depth).Draw(r, "shape"); shape {
		case 0:
			return rapid.SampledFrom([]string{"~", "[]", "{}", "1", "no", "bbq", "a/m", "letter", "bias", `"\0"`, "*x"}).Draw(r, "word")
		case 1:
			return "[" + value(r, depth-1) + ", " + value(r, depth-1) + "]"
		}
		return "{" + rapid.SampledFrom(keys).Draw(r, "key") + ": " + value(r, depth-1) + "}"
	}
	rapid.Check(t, func(r *rapid.T) {
		values := map[string]string{"model": "a/m", "benchmark": "bbq"}
		for range 3 {
			values[rapid.SampledFrom(top).Draw(r, "key")] = value(r, 4)
		}
		var text string
		for _, key := range slices.Sorted(maps.Keys(values)) {
			text += key + ": " + values[key] + "\n"
		}
		testenv.NoError(t, os.WriteFile(path, []byte(text), 0o666))
		if s, err := Load(path, ""); !usererr.Is(err) && (err != nil || len(s.Runs) == 0) {
			r.Fatalf("%s\ngives %+v, %v", text, s, err)
		}
	})
}
