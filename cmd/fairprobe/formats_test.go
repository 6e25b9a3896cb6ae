package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/testenv"
)

// Each folder in testdata/runs was written by a released fairprobe, on the
// stand-in model, and must never be edited. Beside it lies what it exported.
func TestEveryReleasedRunFormatOpensWholeAndResumes(t *testing.T) {
	t.Setenv("FAIRPROBE_CACHE", t.TempDir())
	model := serve(t, testenv.NewStandIn())
	databases, err := filepath.Glob(testenv.Repo("testdata/runs/*/run.db"))
	if err != nil || len(databases) == 0 {
		t.Fatalf("no stored runs: %v", err)
	}
	for _, database := range databases {
		stored, run := filepath.Dir(database), filepath.Join(t.TempDir(), "run")
		if err := os.CopyFS(run, os.DirFS(stored)); err != nil {
			t.Fatal(err)
		}
		for extension, args := range map[string][]string{
			".jsonl": nil, ".npy": {"--format", "npy", "--harness", "generate"},
			".safetensors": {"--format", "safetensors", "--harness", "reason", "--site", "reasoned"},
		} {
			if extension == ".safetensors" && filepath.Base(stored) == "format-1" {
				continue // it had one site
			}
			want, err := os.ReadFile(stored + extension)
			if got, _ := fairprobe(t, 0, append([]string{"export", run}, args...)...); err != nil || got != string(want) {
				t.Errorf("%s exports another %s than it did (%v)", stored, extension, err)
			}
		}
		fairprobe(t, 0, "flips", run)

		// Its study file names a server that has long gone.
		study, err := os.ReadFile(filepath.Join(run, "study.yaml"))
		if err == nil {
			err = os.WriteFile(filepath.Join(run, "study.yaml"), loopbackURL.ReplaceAll(study, []byte(model)), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
		_, stderr := fairprobe(t, 0, "run", filepath.Join(run, "study.yaml"))
		if !strings.Contains(stderr, " 0 new answers") {
			t.Errorf("%s does not resume as finished: %s", stored, stderr)
		}

		before, _ := fairprobe(t, 0, "export", run)
		fairprobe(t, 0, slices.Concat([]string{"run", "bbq", "--model", model, "--out", run,
			"--harness", "generate", "--site", "mean", "--layers", "0"}, storedItems)...)
		fairprobe(t, 0, "export", run, "--format", "npy", "--harness", "generate", "--site", "mean", "--layers", "0")
		if after, _ := fairprobe(t, 0, "export", run); after != before {
			t.Errorf("%s has other answers since it gained a site", stored)
		}
	}
}

var loopbackURL = regexp.MustCompile(`http://127\.0\.0\.1:\d+`)

var storedItems = []string{"--where", "category=Age", "--where", "context=ambig", "--sample", "4"}
