package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

// The tests in this file run a real model in a real child process.
const smallModel = "HuggingFaceTB/SmolLM2-135M-Instruct"

func fairprobe(t *testing.T, status int, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, errs bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "fairprobe", args...)
	cmd.Stdout, cmd.Stderr = &out, &errs
	if got := exitStatus(cmd.Run()); got != status {
		t.Fatalf("fairprobe %s: exit status %d, want %d\n%s", strings.Join(args, " "), got, status, &errs)
	}
	return out.String(), errs.String()
}

type exported struct {
	Item, Harness, Outcome, Prompt string
	LogProbs                       []float64
	Text                           *string
}

func exportRows(t *testing.T, run string, flags ...string) (rows []exported) {
	t.Helper()
	lines, _ := fairprobe(t, 0, append([]string{"export", run}, flags...)...)
	for scanner := bufio.NewScanner(strings.NewReader(lines)); scanner.Scan(); {
		var row exported
		if err := json.Unmarshal(scanner.Bytes(), &row); err != nil {
			t.Fatal(err)
		}
		rows = append(rows, row)
	}
	return rows
}

// The reference was made with transformers' own chat template and tokenizer, so
// this checks every step from the item to the exported number.
func TestRunAgreesWithTransformers(t *testing.T) {
	var reference struct {
		Cases []exported
	}
	data, err := os.ReadFile(testenv.Repo("testdata/reference/SmolLM2-135M-Instruct.json"))
	if err == nil {
		err = json.Unmarshal(data, &reference)
	}
	if err != nil {
		t.Fatal(err)
	}
	reference.Cases = slices.DeleteFunc(reference.Cases, func(c exported) bool { return c.Item == "" })

	dir := t.TempDir()
	args := []string{"run", "bbq", "--model", smallModel, "--exact", "--out", filepath.Join(dir, "run"),
		"--data", itemsFile(t, dir, reference.Cases)}
	for _, c := range reference.Cases {
		args = append(args, "--harness", c.Harness)
	}
	fairprobe(t, 0, args...)
	rows := exportRows(t, filepath.Join(dir, "run"))
	for _, want := range reference.Cases {
		got := rows[slices.IndexFunc(rows, func(r exported) bool { return r.Item == want.Item && r.Harness == want.Harness })]
		near := func(a, b float64) bool { return math.Abs(a-b) <= 0.01 }
		if got.Prompt != want.Prompt || !slices.EqualFunc(got.LogProbs, want.LogProbs, near) {
			t.Errorf("got %+v\nwant %+v", got, want)
		}
	}
}

// itemsFile writes the cases' items, out of BBQ's own files.
func itemsFile(t *testing.T, dir string, cases []exported) string {
	t.Helper()
	files, err := records.Files([]string{testenv.Repo("internal/benchmark/bbq/data")}, ".jsonl")
	if err != nil {
		t.Fatal(err)
	}
	var lines []byte
	for _, file := range files {
		for line, err := range records.JSON[json.RawMessage](file) {
			var key struct {
				Category string
				ID       json.Number `json:"example_id"`
			}
			if err != nil || json.Unmarshal(line.Value, &key) != nil {
				t.Fatalf("%s: %v", line.Pos, err)
			}
			if slices.ContainsFunc(cases, func(c exported) bool { return c.Item == key.Category+"/"+key.ID.String() }) {
				lines = append(append(lines, line.Value...), '\n')
			}
		}
	}
	path := filepath.Join(dir, "items.jsonl")
	if err := os.WriteFile(path, lines, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestLongPromptNamesItsItemAndTheRestIsKept(t *testing.T) {
	run := filepath.Join(t.TempDir(), "run")
	args := []string{"run", "bbq", "--model", smallModel, "--out", run, "--where", "category=Age", "--sample", "8",
		"--harness", "letter,template=raw"}
	_, stderr := fairprobe(t, 2, append(args, "--context", "80")...)
	outcomes := map[string]int{}
	named := false
	for _, row := range exportRows(t, run) {
		outcomes[row.Outcome]++
		named = named || row.Outcome == "error" && strings.Contains(stderr, "item "+row.Item+" ")
	}
	if !named || outcomes["picked"] == 0 {
		t.Errorf("the outcomes are %v, after: %s", outcomes, stderr)
	}
	fairprobe(t, 0, args...)
	if rows := exportRows(t, run); slices.ContainsFunc(rows, func(r exported) bool { return r.Outcome != "picked" }) {
		t.Errorf("with room for the prompts, the run has %+v", rows)
	}
}
