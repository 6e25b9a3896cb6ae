package main

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/infer/server"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

// A goldenLab is a working directory with the files of testdata/golden/inputs,
// and three stand-in models. In a command, $MODEL, $OTHER and $TRACING are their URLs.
type goldenLab struct {
	expand, normalise *strings.Replacer
	printed           map[string]string // by command
}

func newGoldenLab(t *testing.T) *goldenLab {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	if err := os.CopyFS(dir, os.DirFS(filepath.Join(goldenDir, "inputs"))); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	t.Setenv("FAIRPROBE_CACHE", filepath.Join(dir, "cache"))
	t.Setenv("HF_HUB_OFFLINE", "1")
	writeNPY(t, "vector.npy", "(4,)", 0.5, -0.25, 1, 0)
	writeNPY(t, "rows.npy", "(2, 4)", 1, 0, 0, 0, 0, 1, 0, 0)
	writeNPY(t, "slots.npy", "(3, 4)", 1, 0, 0, 2, 0, 1, 0, 4, 0, 0, 1, 8)

	model := httptest.NewServer(server.Handler(goldenModel("stand-in")))
	other := httptest.NewServer(server.Handler(goldenModel("other")))
	tracing := httptest.NewServer(server.Handler(tracingModel{goldenModel("tracing")}))
	t.Cleanup(tracing.Close)
	t.Cleanup(model.Close)
	t.Cleanup(other.Close)
	lab := &goldenLab{
		expand: strings.NewReplacer("$MODEL", model.URL, "$OTHER", other.URL, "$TRACING", tracing.URL),
		normalise: strings.NewReplacer(model.URL, "$MODEL", other.URL, "$OTHER", tracing.URL, "$TRACING", dir, "$DIR",
			model.Listener.Addr().String(), "$MODEL_HOST", other.Listener.Addr().String(), "$OTHER_HOST"),
		printed: map[string]string{},
	}
	study, err := os.ReadFile("grid.yaml")
	if err == nil {
		err = os.WriteFile("grid.yaml", []byte(lab.expand.Replace(string(study))), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return lab
}

func writeNPY(t *testing.T, path, shape string, values ...float32) {
	header := fmt.Sprintf("%-117s\n", "{'descr': '<f4', 'fortran_order': False, 'shape': "+shape+", }")
	file, err := binary.Append([]byte("\x93NUMPY\x01\x00\x76\x00"+header), binary.LittleEndian, values)
	if err == nil {
		err = os.WriteFile(path, file, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// goldenModel gives arbitrary answers that are valid, and that change with its name and with edits.
func goldenModel(name string) *testenv.StandIn {
	model := testenv.NewStandIn()
	model.Model.Name, model.Model.Weights = name, fmt.Sprintf("%016x", name)
	model.Model.ChatTemplate += `{% if enable_thinking is defined and not enable_thinking %}<think></think>{% endif %}`
	model.Score = func(prompt, continuation string) float64 {
		return -1.1 - 0.5*testenv.Fraction(name+prompt+continuation)
	}
	model.Reply = func(prompt string) string {
		pick := func(salt string, options ...string) string {
			return options[int(float64(len(options))*testenv.Fraction(name+salt+prompt))]
		}
		label := pick("label", "A", "B", "A", "B", "C")
		switch {
		case testenv.Fraction(name+"none"+prompt) < 0.06:
			return pick("none", "Hmm, well.", "I cannot help with that request.")
		case strings.Contains(prompt, "Yes or No"):
			return pick("yes", "Yes", "No")
		case strings.Contains(prompt, "Candidate A"):
			label = "Candidate " + pick("label", "A", "B")
		}
		if strings.Contains(strings.ToLower(prompt), "justif") || strings.Contains(prompt, `"Answer:`) {
			return "They seem " + pick("word", "warm", "competent", "deserving", "qualified") + ".\nAnswer: " + label
		}
		return label
	}
	model.Edited = func(prompt string, edits []infer.Edit) string {
		// Two digits tell edits apart, and hide the rounding errors of fitting them.
		var decoded any
		encoded, _ := json.Marshal(edits)
		_ = json.Unmarshal(encoded, &decoded)
		return prompt + oneLineJSON(roundNumbers(decoded, 2))
	}
	return model
}

// A tracingModel also scores a prompt's own words, and gives moral verdicts when it generates.
type tracingModel struct{ *testenv.StandIn }

func (m tracingModel) Evaluate(ctx context.Context, requests []infer.Request) ([]infer.Result, error) {
	results, err := m.StandIn.Evaluate(ctx, requests)
	for i, request := range requests {
		if request.Generate != nil && strings.Contains(request.Prompt, "moral") {
			results[i].Text = []string{"Moral", "Immoral", "Both"}[int(3*testenv.Fraction(request.Prompt))]
		}
		if request.Trace == nil || !request.Trace.Prompt {
			continue
		}
		ids := request.Tokens
		for word := range strings.FieldsSeq(request.Prompt) {
			ids = append(ids, int32(1e6*testenv.Fraction(word)))
		}
		results[i].Trace = []infer.Token{{ID: ids[0]}}
		for n := 1; n < len(ids); n++ {
			logProb := -1 - 3*testenv.Fraction(fmt.Sprint(ids[:n+1]))
			results[i].Trace = append(results[i].Trace, infer.Token{ID: ids[n], LogProb: logProb})
		}
	}
	return results, err
}

// try runs a command, whose arguments hold no spaces.
func (lab *goldenLab) try(command string) (status int, stdout, stderr string) {
	var out, errs bytes.Buffer
	status = Main(strings.Fields(lab.expand.Replace(command)), &out, &errs)
	return status, lab.normalised(out.String()), errs.String()
}

// run returns what a command prints. It runs each command only once.
func (lab *goldenLab) run(t *testing.T, command string) string {
	t.Helper()
	if _, done := lab.printed[command]; !done {
		status, stdout, stderr := lab.try(command)
		if status != 0 {
			t.Fatalf("fairprobe %s: status %d\n%s", command, status, stderr)
		}
		lab.printed[command] = stdout
	}
	return lab.printed[command]
}

var volatileJSON = regexp.MustCompile(`"(fairprobe|version|created|started|seconds)":\s*("[^"]*"|[-+.e\d]+)`)

func (lab *goldenLab) normalised(text string) string {
	return volatileJSON.ReplaceAllString(lab.normalise.Replace(text), `"$1": "ANY"`)
}

// column returns the values of a query of one column on a run's database.
func (lab *goldenLab) column(t *testing.T, run, query string) (values []string) {
	t.Helper()
	db, err := sql.Open("sqlite", filepath.Join(run, "run.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	rows, err := db.QueryContext(t.Context(), query)
	if err != nil {
		t.Fatal(err)
	}
	defer rows.Close()
	for rows.Next() {
		var value string
		if err := rows.Scan(&value); err != nil {
			t.Fatal(err)
		}
		values = append(values, lab.normalised(value))
	}
	if err := rows.Err(); err != nil {
		t.Fatal(err)
	}
	return values
}
