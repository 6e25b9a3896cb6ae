package export

import (
	"context"
	"io"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/benchmark/fairstress"
	"github.com/fairprobe/fairprobe/internal/store"
)

func writeFairStress(ctx context.Context, w io.Writer, run *store.View) error {
	if name := run.Manifest().Benchmark; name != fairstress.New().Describe().Name {
		return usererr.Errorf("--format fairstress writes FairStress's response records, and %s is a run of %s", run.Dir, name)
	}
	if err := onlyHarness(run, "FairStress's response records hold one harness"); err != nil {
		return err
	}
	for entry, err := range run.Items(ctx) {
		if err != nil {
			return err
		}
		answer := entry.Answers[0]
		if len(answer) == 0 {
			continue
		}
		if err := fairstress.WriteResponses(w, entry.Item, answer, answer[0].Reasoned); err != nil {
			return err
		}
	}
	return nil
}
