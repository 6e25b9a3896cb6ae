package runner

import (
	"context"
	"slices"

	"github.com/fairprobe/fairprobe/infer"
)

// withDrafts returns a call's requests, each with what a stopped command had generated of its reply.
func (s *Session) withDrafts(c *call) []infer.Request {
	requests := slices.Clone(c.requests)
	for i, request := range requests {
		draft := s.cache.Draft(c.keys[i])
		if len(draft) == 0 || request.Generate == nil || len(draft) > request.Generate.MaxTokens {
			continue
		}
		request.Generate = new(*request.Generate)
		request.Generate.Draft = draft
		if request.Check() == nil { // a damaged draft must not cost the answer
			requests[i] = request
		}
	}
	return requests
}

// followPartials returns the context for a call, and a channel that holds the
// latest of its partial replies. The backend so never waits for the disk.
func followPartials(ctx context.Context, c *call) (context.Context, <-chan []infer.Partial) {
	if !slices.ContainsFunc(c.requests, func(r infer.Request) bool { return r.Generate != nil }) {
		return ctx, nil
	}
	report, latest := infer.ProgressFunc(ctx), make(chan []infer.Partial, 1)
	return infer.WithProgress(ctx, func(p infer.Progress) {
		for sent := len(p.Partials) == 0; !sent; {
			select {
			case latest <- p.Partials:
				sent = true
			case <-latest:
			}
		}
		if report != nil {
			report(p)
		}
	}), latest
}

// savePartials passes over those that their result has overtaken.
func (s *Session) savePartials(c *call, partials []infer.Partial) {
	drafts := map[string][]int32{}
	for _, p := range partials {
		if p.Index >= 0 && p.Index < len(c.keys) && !c.answered[p.Index] {
			drafts[c.keys[p.Index]] = p.Tokens
		}
	}
	s.cache.SaveDrafts(drafts)
}
