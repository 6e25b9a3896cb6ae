package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/fairprobe/fairprobe/internal/testenv"
)

// TestStudyScripts is TestScripts for study files that must name the stand-ins'
// servers. "expand FILE" fills in the file's variables.
func TestStudyScripts(t *testing.T) {
	other := testenv.NewStandIn()
	other.Model.Name, other.Model.Weights = "other", "fedcba9876543210"
	model, otherModel := serve(t, testenv.NewStandIn()), serve(t, other)

	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "studies"),
		Setup: func(env *testscript.Env) error {
			env.Setenv("MODEL", model)
			env.Setenv("OTHER_MODEL", otherModel)
			env.Setenv("FAIRPROBE_CACHE", filepath.Join(env.WorkDir, ".cache"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits,
			"expand": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(os.Expand(ts.ReadFile(args[0]), ts.Getenv)), 0o666))
			},
		},
	})
}
