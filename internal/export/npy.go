package export

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/fault"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/study"
	"github.com/fairprobe/fairprobe/internal/task"
)

// writeNPY writes float32 states, items × layers × width: those of each item's
// first variant. The array may be larger than memory, so it is streamed.
func writeNPY(ctx context.Context, w io.Writer, run *study.Folder) error {
	layers, width := run.Shape()
	if len(layers) == 0 {
		return fault.Input("%s has no hidden states; repeat its command with --capture", run.Dir)
	}
	rows, err := stateRows(ctx, run)
	if err != nil {
		return err
	}
	if _, err := w.Write(npyHeader(len(rows), len(layers), width)); err != nil {
		return err
	}
	for chunk := range slices.Chunk(rows, 128) {
		if err := ctx.Err(); err != nil {
			return err
		}
		values := make([]float32, len(chunk)*len(layers)*width)
		for l, layer := range layers {
			states, err := run.Read(layer, chunk)
			if err != nil {
				return err
			}
			for i := range chunk {
				copy(values[(i*len(layers)+l)*width:], states[i*width:(i+1)*width])
			}
		}
		if err := binary.Write(w, binary.LittleEndian, values); err != nil {
			return err
		}
	}
	return nil
}

// stateRows finds each item's row, under the one harness that has states. The
// array has no ids, so an item without a state is refused, not skipped.
func stateRows(ctx context.Context, run *study.Folder) ([]int, error) {
	var ids []string
	keys := make([][]string, len(run.Stored))
	for entry, err := range run.Items(ctx) {
		if err != nil {
			return nil, err
		}
		ids = append(ids, entry.ID)
		for h, answer := range entry.Answers {
			key := ""
			if len(answer) > 0 && run.Recipes[h].Method != harness.Imported {
				key = answer[0].Requests[0]
			}
			keys[h] = append(keys[h], key)
		}
	}
	var chosen []int
	for h := range keys {
		rows, err := run.Rows(keys[h])
		switch {
		case err != nil:
			return nil, err
		case slices.Max(rows) == task.None:
		case chosen != nil && !slices.Equal(chosen, rows):
			return nil, onlyHarness(run, "several harnesses captured states")
		default:
			chosen = rows
		}
	}
	if chosen == nil {
		return nil, fault.Input("%s captured no states; repeat its command with --capture", strings.Join(run.Names(), ", "))
	}
	if i := slices.Index(chosen, task.None); i >= 0 {
		return nil, fault.Input("item %s has no hidden states; finish the run with --capture", ids[i])
	}
	return chosen, nil
}

// npyHeader is that of NumPy's format 1.0, padded so that the data is aligned.
func npyHeader(items, layers, width int) []byte {
	const magic, align = "\x93NUMPY\x01\x00", 64
	text := fmt.Sprintf("{'descr': '<f4', 'fortran_order': False, 'shape': (%d, %d, %d), }", items, layers, width)
	text += strings.Repeat(" ", align-1-(len(magic)+2+len(text))%align) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(magic), uint16(len(text))), text...)
}
