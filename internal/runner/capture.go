package runner

import (
	"maps"
	"slices"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A wantedState is the activations at a prompt's end, under the edits that come with it.
type wantedState struct {
	site    string // as it is read
	request infer.Request
}

// inPrompt lists the states that lie in a variant's first prompt. The model is
// causal, so a state inside the prompt is the last of the prompt cut there.
func (c CaptureSpec) inPrompt(h *harness.Harness, item task.Item, variant int, first infer.Request) []wantedState {
	var wanted []wantedState
	for _, site := range c.Sites {
		switch site {
		case store.SiteLast, store.SiteMean:
			whole := infer.Request{Prompt: first.Prompt, Tokens: first.Tokens, Edits: first.Edits}
			wanted = append(wanted, wantedState{site, whole})
		case store.SiteCandidates:
			edits, known := editsBeforeEnd(first.Edits)
			if !known {
				continue
			}
			ends := h.CandidateEnds(item, variant, first.Prompt)
			for _, option := range slices.Sorted(maps.Keys(ends)) {
				cut := infer.Request{Prompt: first.Prompt[:ends[option]], Edits: edits}
				wanted = append(wanted, wantedState{store.Candidate(option), cut})
			}
		}
	}
	return wanted
}

// editsBeforeEnd returns the edits that reach the inside of a prompt. Whether one
// at a position other than the last does so cannot be told without the tokens.
func editsBeforeEnd(edits []infer.Edit) (inside []infer.Edit, known bool) {
	placed := func(e infer.Edit) bool { return e.Position != nil }
	if !slices.ContainsFunc(edits, placed) {
		return edits, true
	}
	known = !slices.ContainsFunc(edits, func(e infer.Edit) bool { return placed(e) && *e.Position != -1 })
	return slices.DeleteFunc(slices.Clone(edits), placed), known
}

// afterReply lists the states that follow the reply to a variant's first request.
func (c CaptureSpec) afterReply(h *harness.Harness, first infer.Request, reply string) []wantedState {
	if !slices.Contains(c.Sites, store.SiteReasoned) || !h.Reasons() || first.Generate == nil {
		return nil
	}
	reasoned := infer.Request{Prompt: h.AfterReasons(first.Prompt, reply), Edits: first.Edits}
	return []wantedState{{store.SiteReasoned, reasoned}}
}

// lacking returns the key of each state's prompt, and the layers that the run lacks of it.
func (c CaptureSpec) lacking(run *store.Writer, wanted []wantedState) (keys []string, layers [][]int, err error) {
	keys, layers = make([]string, len(wanted)), make([][]int, len(wanted))
	for _, site := range c.Sites {
		var at []int
		var ofSite []string
		for i, w := range wanted {
			if store.CapturedAs(w.site) == site {
				keys[i] = run.Keys.Prompt(w.request)
				at, ofSite = append(at, i), append(ofSite, keys[i])
			}
		}
		held, err := run.LayersHeld(site, ofSite)
		if err != nil {
			return nil, nil, err
		}
		for j, i := range at {
			layers[i] = c.Layers
			if held[j] != nil {
				isHeld := func(layer int) bool { return slices.Contains(held[j], layer) }
				layers[i] = slices.DeleteFunc(slices.Clone(c.Layers), isHeld)
			}
		}
	}
	return keys, layers, nil
}
