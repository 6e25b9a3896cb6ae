package store

import (
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

func TestWritersThatLeaveAnEmptyRunNeverOverlap(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "run")
	var inside, turns atomic.Int32
	var rivals sync.WaitGroup
	for range 4 {
		rivals.Go(func() {
			for turns.Load() < 40 && !t.Failed() {
				run, err := OpenForWriting(dir)
				if usererr.Is(err) {
					continue
				} else if err != nil {
					t.Error(err)
					return
				}
				turns.Add(1)
				if inside.Add(1) > 1 {
					t.Error("two writers hold the run")
				}
				_, err = run.AddHarness("letter", []byte("{}"))
				inside.Add(-1)
				if closeErr := run.Close(); err != nil || closeErr != nil {
					t.Errorf("got %v and %v", err, closeErr)
				}
			}
		})
	}
	rivals.Wait()
}
