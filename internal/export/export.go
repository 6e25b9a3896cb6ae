// Package export writes a run's answers and states for other programs.
package export

import (
	"bufio"
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/fault"
	"github.com/fairprobe/fairprobe/internal/study"
)

// A Format writes a run in one way.
type Format struct {
	// Binary formats are not for a terminal.
	Binary bool
	write  func(context.Context, io.Writer, *study.Folder) error
}

var formats = map[string]Format{
	"jsonl":      {write: writeJSONLines},
	"csv":        {write: writeCSV},
	"parquet":    {write: writeParquet, Binary: true},
	"npy":        {write: writeNPY, Binary: true},
	"fairstress": {write: writeFairStress},
}

// Names lists the formats.
func Names() []string { return slices.Sorted(maps.Keys(formats)) }

// Named returns a format by its name.
func Named(name string) (Format, error) {
	format, ok := formats[strings.ToLower(name)]
	if !ok {
		return format, fault.Input("unknown format %q; the formats are %s", name, strings.Join(Names(), ", "))
	}
	return format, nil
}

// Write writes the run's chosen harnesses, with the items in the data's order.
func (f Format) Write(ctx context.Context, w io.Writer, run *study.Folder) error {
	buffer := bufio.NewWriterSize(w, 1<<16)
	if err := f.write(ctx, buffer, run); err != nil {
		return err
	}
	return buffer.Flush()
}

func onlyHarness(run *study.Folder, why string) error {
	if len(run.Stored) != 1 {
		return fault.Input("%s; choose one with --harness: %s", why, strings.Join(run.Names(), "  "))
	}
	return nil
}
