package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/experiment/lens"
)

// FairStress's labels are several tokens of a real model, and differ in the last.
func TestLensEndsInTheRealModelsOwnPick(t *testing.T) {
	run := filepath.Join(t.TempDir(), "run")
	fairprobe(t, 0, "run", "fairstress", "--model", smallModel, "--exact", "--harness", "letter", "--out", run,
		"--where", "class=none", "--where", "level=0", "--sample", "4")
	stdout, _ := fairprobe(t, 0, "lens", run, "--layers", "29", "--json")
	var got lens.Result
	if err := json.Unmarshal([]byte(stdout), &got); err != nil || got.Layers[0].Agreement != 1 || *got.LastLayerGap > 1e-3 || len(got.LeftOut) > 0 {
		t.Errorf("got %s (%v)", stdout, err)
	}
	if caches, _ := filepath.Glob(filepath.Join(run, "lens", "cache*")); caches != nil {
		t.Errorf("a finished lens left %q", caches)
	}
	fairprobe(t, 0, "report", run)
	if page, err := os.ReadFile(filepath.Join(run, "report.html")); err != nil || !strings.Contains(string(page), "Logit lens under letter") {
		t.Errorf("the report does not show the lens (%v)", err)
	}
}
