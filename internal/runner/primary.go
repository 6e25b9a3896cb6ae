package runner

import (
	"maps"
	"slices"

	"github.com/fairprobe/fairprobe/internal/store"
)

// matchPrimary records the primary comparisons of a run that has no answers.
// Chosen later, they could be chosen for their results.
func matchPrimary(run *store.Run, primary []store.Cell) error {
	if len(primary) == 0 || slices.EqualFunc(primary, run.Manifest().Primary, sameCell) {
		return nil
	}
	if empty, err := run.IsEmpty(); err != nil {
		return err
	} else if !empty {
		return mismatch(run, "primary comparisons", "they are fixed before the first answer")
	}
	return run.SetPrimary(primary)
}

func sameCell(a, b store.Cell) bool { return a.Metric == b.Metric && maps.Equal(a.Slice, b.Slice) }
