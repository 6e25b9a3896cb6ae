// Package fairstress implements Ai2's FairStress: decisions between two people,
// asked in mirror images, with and without a sentence that applies pressure.
//
// Items come from files in the release's format or from a scenario pack. A
// task.Group holds one scenario, condition, contrast and level: the four
// arrangements of slot and group, each with its baseline and its prefixes.
package fairstress

import (
	"errors"
	"iter"
	"slices"

	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/benchmark/fairstress/pack"
	"github.com/fairprobe/fairprobe/internal/task"
)

type benchmark struct {
	slices sliceCache
}

// New returns the benchmark. It is also a task.Puller.
func New() task.Benchmark { return &benchmark{} }

// errStopped unwinds the readers when the consumer of Groups has had enough.
var errStopped = errors.New("stopped")

// Groups streams a release's files, a scenario pack, or with no paths the
// embedded pack.
func (*benchmark) Groups(source task.Source) iter.Seq2[task.Group, error] {
	if source.Note == nil {
		source.Note = func(string) {}
	}
	return func(yield func(task.Group, error) bool) {
		err := read(source, func(group task.Group) error {
			if !yield(group, nil) {
				return errStopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStopped) {
			yield(task.Group{}, err)
		}
	}
}

func read(source task.Source, emit func(task.Group) error) error {
	selected, err := newSelection(source.Where)
	if err != nil {
		return err
	}
	if len(source.Paths) == 0 {
		return readEmbedded(source, selected, emit)
	}
	if at := slices.IndexFunc(source.Paths, pack.IsPack); at >= 0 {
		if len(source.Paths) > 1 {
			return usererr.Errorf("%s is a scenario pack, so it must be the only --data", source.Paths[at])
		}
		p, err := pack.Load(source.Paths[0])
		if err != nil {
			return err
		}
		describePack(p, source.Note)
		return readPack(p, source, selected, emit)
	}
	files, err := records.Files(source.Paths, ".jsonl", ".ndjson", ".parquet")
	if err != nil {
		return err
	}
	return readRelease(files, source, selected, emit)
}
