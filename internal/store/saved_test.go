package store

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

type finding struct {
	Name  string `json:"name"`
	Value int    `json:"value"`
}

func (f *finding) key() string { return f.Name }

func (f *finding) check() error {
	if f.Name == "" {
		return errors.New("it has no name")
	}
	return nil
}

var (
	single = Declare(Saved[finding]{File: "single.json", Check: (*finding).check})
	listed = Declare(Saved[finding]{File: "listed.json", Key: (*finding).key, Check: (*finding).check})
	spread = Declare(Saved[finding]{File: "spread/results/*.json", Key: (*finding).key, Check: (*finding).check})
)

func viewOf(dir, weights string) *View {
	return &View{Reader: &Reader{Dir: dir, manifest: Manifest{Model: &Model{Info: infer.Info{Weights: weights}}}}}
}

func TestSavedResultsReplaceTheirKeyAndHoldForOneModel(t *testing.T) {
	for _, kind := range []struct {
		Saved[finding]
		want []*finding
	}{
		{single, []*finding{{"b", 3}}},
		{listed, []*finding{{"a", 1}, {"b", 3}}},
		{spread, []*finding{{"a", 1}, {"b", 3}}},
	} {
		run := viewOf(filepath.Join(t.TempDir(), "a [run]"), "aa")
		for _, f := range []finding{{"a", 1}, {"b", 2}, {"b", 3}} {
			testenv.NoError(t, kind.Save(t.Context(), run, &f))
		}
		if got := testenv.Must(kind.LoadAll(run)); !reflect.DeepEqual(got, kind.want) {
			t.Errorf("%s holds %v, want %v", kind.File, got, kind.want)
		}
		if got := testenv.Must(kind.Load(viewOf(run.Dir, "bb"))); got != nil {
			t.Errorf("%s gave %v to another model", kind.File, got)
		}
	}
}

func TestResultWithoutABasisIsCurrent(t *testing.T) {
	run := viewOf(t.TempDir(), "aa")
	testenv.NoError(t, os.WriteFile(filepath.Join(run.Dir, single.File), []byte(`{"name": "a", "value": 1}`), 0o600))
	if got := testenv.Must(single.Load(run)); got == nil || got.Value != 1 {
		t.Errorf("got %v", got)
	}
}

func TestDamagedResultIsNamedAndReplaced(t *testing.T) {
	for _, damaged := range []string{"", "{", "{}", "null", "[null]", "[{}]", `"text"`} {
		for _, kind := range []Saved[finding]{single, listed} {
			if damaged == "null" && kind.isList() {
				continue // an empty list
			}
			run := viewOf(t.TempDir(), "aa")
			testenv.NoError(t, os.WriteFile(filepath.Join(run.Dir, kind.File), []byte(damaged), 0o600))
			_, err := kind.Load(run)
			testenv.WantBadInput(t, err, kind.File+" is damaged")
			testenv.NoError(t, kind.Save(t.Context(), run, &finding{"a", 1}))
			if got := testenv.Must(kind.LoadAll(run)); len(got) != 1 {
				t.Errorf("after %q, %s holds %v", damaged, kind.File, got)
			}
		}
	}
}

func TestDeclaredNamesAreReserved(t *testing.T) {
	for name, want := range map[string]bool{
		"run.db-journal": true, "Single.JSON": true, "single": true, "listed.lock": true, "spread": true,
		"single.html": false, "results": false,
	} {
		if IsReserved(name) != want {
			t.Errorf("IsReserved(%q) is not %v", name, want)
		}
	}
}
