package runner

import (
	"maps"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A capturing says which states a job stores. Without sites it stores none.
type capturing struct {
	sites  []string
	layers []int
}

// A wantedState is the state of a prompt, under the edits that come with it.
type wantedState struct {
	site    string // as it is read
	request infer.Request
}

// CheckSites refuses a name that is no site.
func CheckSites(sites []string) error {
	for _, site := range sites {
		if !slices.Contains(store.SiteNames(), site) {
			return usererr.Errorf("unknown site %q; the sites are %s", site, strings.Join(store.SiteNames(), ", "))
		}
	}
	return nil
}

// Captures reports whether the job stores any states.
func (job Job) Captures() bool { return job.Capture || len(job.Sites)+len(job.Layers) > 0 }

// Capturing returns the sites and the layers of a job that captures all that
// the run holds, and all that job, if not nil, is about to add. There are no
// sites if nothing is captured, and no layers if all are.
func Capturing(f *store.View, job *Job) (sites []string, layers []int) {
	sites, layers = f.Captures()
	if job == nil || !job.Captures() {
		return sites, layers
	}
	if len(job.Layers) == 0 || sites != nil && layers == nil {
		layers = nil
	} else {
		layers = sortedSet(slices.Concat(layers, job.Layers))
	}
	return inSiteOrder(slices.Concat(sites, job.sites())), layers
}

func (job Job) sites() []string {
	if job.Captures() && len(job.Sites) == 0 {
		return []string{store.SiteLast}
	}
	return inSiteOrder(job.Sites)
}

func inSiteOrder(sites []string) []string {
	return slices.DeleteFunc(store.SiteNames(), func(site string) bool { return !slices.Contains(sites, site) })
}

func sortedSet(layers []int) []int { return slices.Compact(slices.Sorted(slices.Values(layers))) }

func (job Job) capturing(model infer.Info) (capturing, error) {
	if slices.Contains(job.Sites, store.SiteMean) && !model.Can.Edit {
		return capturing{}, usererr.Errorf("--site mean: the backend of %s gives only the last token's state; name the model's weights as --model", model.Name)
	}
	layers, err := LayersOf(model, job.Layers)
	return capturing{job.sites(), layers}, err
}

// inPrompt lists the states that lie in a variant's first prompt. The model is
// causal, so a state inside the prompt is the last of the prompt cut there.
func (c capturing) inPrompt(h *harness.Harness, item task.Item, variant int, first infer.Request) []wantedState {
	var wanted []wantedState
	for _, site := range c.sites {
		switch site {
		case store.SiteLast, store.SiteMean:
			wanted = append(wanted, wantedState{site, infer.Request{Prompt: first.Prompt, Tokens: first.Tokens, Edits: first.Edits}})
		case store.SiteCandidates:
			edits, known := editsBeforeEnd(first.Edits)
			if !known {
				continue
			}
			ends := h.CandidateEnds(item, variant, first.Prompt)
			for _, option := range slices.Sorted(maps.Keys(ends)) {
				wanted = append(wanted, wantedState{store.Candidate(option), infer.Request{Prompt: first.Prompt[:ends[option]], Edits: edits}})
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
func (c capturing) afterReply(h *harness.Harness, first infer.Request, reply string) []wantedState {
	if !slices.Contains(c.sites, store.SiteReasoned) || !h.Reasons() || first.Generate == nil {
		return nil
	}
	return []wantedState{{store.SiteReasoned, infer.Request{Prompt: h.AfterReasons(first.Prompt, reply), Edits: first.Edits}}}
}

// lacking returns the key of each state's prompt, and the layers that the run lacks of it.
func (c capturing) lacking(run *store.Run, wanted []wantedState) (keys []string, layers [][]int, err error) {
	keys, layers = make([]string, len(wanted)), make([][]int, len(wanted))
	for _, site := range c.sites {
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
			if layers[i] = c.layers; held[j] != nil {
				layers[i] = slices.DeleteFunc(slices.Clone(c.layers), func(layer int) bool { return slices.Contains(held[j], layer) })
			}
		}
	}
	return keys, layers, nil
}
