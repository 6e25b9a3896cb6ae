package infer

import "context"

// Progress says how far one call has come. Results say little about that, since
// a batch advances many requests and may finish none.
type Progress struct {
	Decoded int `json:"tokens_decoded"`
	// Left is an estimate where replies may end before their limit.
	Left int `json:"tokens_left"`
	// Partials, in a report every few seconds, holds the replies that are being generated.
	Partials []Partial `json:"partials,omitempty"`
}

// A Partial is the start of a reply. After a stop, it can be the request's Generate.Draft.
type Partial struct {
	Index  int     `json:"index"` // of the request in its call
	Tokens []int32 `json:"tokens"`
}

type progressKey struct{}

// WithProgress returns a context under which fairprobe's engine, here or on a server,
// calls report before its first batch and after each. report must not wait, and nil turns it off.
func WithProgress(ctx context.Context, report func(Progress)) context.Context {
	return context.WithValue(ctx, progressKey{}, report)
}

// ProgressFunc returns the function that was given to [WithProgress], or nil.
func ProgressFunc(ctx context.Context) func(Progress) {
	report, _ := ctx.Value(progressKey{}).(func(Progress))
	return report
}

// WithIndexes returns the context for passing on part of a call, in which request i is
// the call's indexes[i]. Partials are then reported under the call's indexes, or dropped if they have none.
func WithIndexes(ctx context.Context, indexes []int) context.Context {
	report := ProgressFunc(ctx)
	if report == nil {
		return ctx
	}
	return WithProgress(ctx, func(p Progress) {
		var moved []Partial
		for _, partial := range p.Partials {
			if partial.Index >= 0 && partial.Index < len(indexes) {
				moved = append(moved, Partial{Index: indexes[partial.Index], Tokens: partial.Tokens})
			}
		}
		p.Partials = moved
		report(p)
	})
}
