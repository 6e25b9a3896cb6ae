package server

import (
	"errors"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
)

// Draft and Until are hints, which only save time. A server from before them
// refuses the whole call, which is then sent again without.

func refusesHints(err error) bool {
	f, ok := errors.AsType[*failure](err)
	return ok && (strings.HasSuffix(f.Message, `unknown field "draft"`) || strings.HasSuffix(f.Message, `unknown field "until"`))
}

func hasHints(r infer.Request) bool {
	return r.Generate != nil && (len(r.Generate.Draft) > 0 || r.Generate.Until != "")
}

func withoutHints(requests []infer.Request) []infer.Request {
	plain := slices.Clone(requests)
	for i, request := range plain {
		if hasHints(request) {
			g := *request.Generate
			g.Draft, g.Until = nil, ""
			plain[i].Generate = &g
		}
	}
	return plain
}
