package store

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/fairprobe/fairprobe/internal/testenv"
)

// activationsOf returns, by site and layer, the activations of every answer's first request.
func activationsOf(t *testing.T, r *Reader) map[string][]float32 {
	t.Helper()
	all := map[string][]float32{}
	for _, h := range testenv.Must(r.Harnesses()) {
		var keys []string
		for entry, err := range r.Entries([]Harness{h}) {
			keys = append(keys, firstKey(testenv.Must(entry, err), 0))
		}
		for _, site := range testenv.Must(r.Sites()) {
			states := testenv.Must(r.StatesAt(site, []Harness{h}))
			rows := slices.DeleteFunc(testenv.Must(states.Rows(keys)), func(row int) bool { return row < 0 })
			layers, _ := states.Shape()
			for _, layer := range layers {
				all[fmt.Sprint(h.Name, site, layer)] = testenv.Must(states.Read(layer, rows))
			}
		}
	}
	return all
}

func formatOf(r *Reader) (format int) {
	testenv.Must(0, r.db.QueryRow("PRAGMA main.user_version").Scan(&format))
	return format
}

// cmd/fairprobe compares these runs' exports with those of the releases that wrote them.
func TestReaderLeavesAnEarlierFormatAndWriterMigratesIt(t *testing.T) {
	for _, format := range []int{1, 2} {
		dir := t.TempDir()
		testenv.NoError(t, os.CopyFS(dir, os.DirFS(testenv.Repo(fmt.Sprint("testdata/runs/format-", format)))))
		database := filepath.Join(dir, databaseFile)
		before := testenv.Must(os.ReadFile(database))

		reader := testenv.Must(Open(dir))
		want := activationsOf(t, reader)
		inGroupZero := 0 // all of format 1's activations, and none of this run of format 2
		if first := reader.stateGroups[0]; first.id == 0 {
			inGroupZero = first.rows
		}
		if inGroupZero != reader.manifest.States || (inGroupZero > 0) != (format == 1) || len(want) == 0 {
			t.Errorf("format %d has the groups %+v", format, reader.stateGroups)
		}
		testenv.NoError(t, reader.Close())
		if !slices.Equal(before, testenv.Must(os.ReadFile(database))) {
			t.Errorf("a reader changed a run of format %d", format)
		}

		// Permissions would not hold the superuser back.
		readOnly := &Reader{Dir: dir, db: testenv.Must(sql.Open("sqlite", "file:"+filepath.ToSlash(database)+"?mode=ro"))}
		readOnly.db.SetMaxOpenConns(1)
		testenv.NoError(t, readOnly.adaptFormat(format))
		testenv.NoError(t, readOnly.Close())

		writer := testenv.Must(OpenForWriting(dir))
		refusal := errors.New("refused")
		if err := writer.write(func(*transaction) error { return refusal }); !errors.Is(err, refusal) {
			t.Errorf("a refused write gave %v", err)
		}
		if formatOf(writer.Reader) != format || !reflect.DeepEqual(activationsOf(t, writer.Reader), want) {
			t.Errorf("a refused write changed a run of format %d", format)
		}
		testenv.NoError(t, writer.write(func(*transaction) error { return nil }))
		testenv.NoError(t, writer.Close())
		migrated := testenv.Must(Open(dir))
		if got := activationsOf(t, migrated); formatOf(migrated) != formatVersion || !reflect.DeepEqual(got, want) {
			t.Errorf("format %d became %d, with other activations: %v", format, formatOf(migrated), !reflect.DeepEqual(got, want))
		}
		testenv.NoError(t, migrated.Close())
	}
}
