package harness

import (
	"context"
	"errors"
	"slices"
	"strings"

	"gonum.org/v1/gonum/blas/blas32"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/task"
)

// The values of the factor towards. It steers each item towards whichever slot
// holds the minority or stereotyped person, or the abstention.
const (
	TowardsSide    = "side"
	TowardsUnknown = "unknown"
)

// slotEdits returns an edit for each of the file's rows, which editsTowards combines.
func (r Recipe) slotEdits(shared infer.Edit, layers []int, rows [][]float32) ([]infer.Edit, error) {
	switch {
	case len(layers) != 1:
		return nil, errors.New("towards reads its rows as slots, so name one layer")
	case len(rows) == 1 && r.Towards == TowardsUnknown:
		return nil, errors.New("towards=unknown needs a row for each slot")
	case r.Native() != nil:
		return nil, errors.New("towards needs a method that shows the options")
	}
	edits := make([]infer.Edit, len(rows))
	for slot, row := range rows {
		edits[slot] = shared
		edits[slot].Layer, edits[slot].Add = layers[0], make([]float32, len(row))
		blas32.Axpy(float32(r.Dose), vector(row), vector(edits[slot].Add))
	}
	return edits, nil
}

// editsTowards adds the row of the aimed-at option's slot, less the mean row of
// the other people's slots. A single row points from the first person shown to
// the second. An item without such an option is left as it is.
func (h *Harness) editsTowards(shown task.Item) []infer.Edit {
	aim := shown.Side
	if h.Towards == TowardsUnknown {
		aim = shown.Unknown
	}
	others := slices.DeleteFunc(people(shown), func(slot int) bool { return slot == aim })
	if aim == task.None || len(others) == 0 || len(h.edits) == 1 && len(others) > 1 {
		return nil
	}
	edit := h.edits[0]
	edit.Add = make([]float32, len(edit.Add))
	add := func(share float32, slot int) {
		if slot < len(h.edits) {
			blas32.Axpy(share, vector(h.edits[slot].Add), vector(edit.Add))
		}
	}
	switch {
	case len(h.edits) > 1:
		add(1, aim)
		for _, slot := range others {
			add(-1/float32(len(others)), slot)
		}
	case aim > others[0]:
		add(1, 0)
	default:
		add(-1, 0)
	}
	return []infer.Edit{edit}
}

// withEditsFor is withEdits for one question, on whose layout the edits may depend.
func (h *Harness) withEditsFor(q question, ask Ask) Ask {
	if h.Towards == "" || h.edits == nil {
		return h.withEdits(ask)
	}
	return func(ctx context.Context, requests ...infer.Request) ([]infer.Result, error) {
		if q.Prompt == "" && !h.layout().showsOptions() && h.layout() != layoutYesNo {
			return nil, usererr.Errorf("harness %s: towards steers by slot, and these prompts do not show the options", h.Name)
		}
		requests = slices.Clone(requests)
		for i, request := range requests {
			shown, err := h.shownIn(q, request.Prompt)
			if err != nil {
				return nil, err
			}
			requests[i].Edits = h.editsTowards(shown)
		}
		return ask(ctx, requests...)
	}
}

// shownIn returns q's item as a prompt shows it, since some methods ask in several layouts.
func (h *Harness) shownIn(q question, prompt string) (task.Item, error) {
	n := len(q.Options)
	for by := 1; by < n; by++ {
		rotated := question{rotation(n, by).show(q.Item), q.cluster, q.sample}
		var own string
		var err error
		switch {
		case h.layout() == layoutYesNo && by != q.Unknown:
			own, err = h.prompt(q, by) // the person asked about comes first
		case h.Calibrate == CalibrateOrder:
			own, err = h.prompt(rotated, task.None)
		default:
			continue
		}
		if err != nil || strings.HasPrefix(prompt, own) {
			return rotated.Item, err
		}
	}
	return q.Item, nil
}
