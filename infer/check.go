package infer

import (
	"fmt"
	"math"
	"unicode/utf8"
)

const (
	maxTop           = 100
	maxContinuations = 1 << 14
	maxStops         = 1 << 10
	maxEdits         = 1 << 12
	// maxScoredBytes bounds the prompt's length times the continuations, since
	// each of them is tokenized together with it.
	maxScoredBytes = 256 << 20
)

// Check returns the fault that makes r invalid for every model, or nil.
func (r Request) Check() *Error {
	switch {
	case r.Prompt == "" && len(r.Tokens) == 0:
		return invalid("the prompt is empty")
	case r.Prompt != "" && len(r.Tokens) > 0:
		return invalid("the prompt is given both as text and as tokens")
	case len(r.Tokens) > 0 && len(r.Continuations) > 0:
		return invalid("continuations need a prompt in text, not in tokens")
	case !utf8.ValidString(r.Prompt):
		return invalid("the prompt is not valid UTF-8")
	case len(r.Continuations) > maxContinuations:
		return invalid("there are %d continuations, and a request may have %d: send several requests", len(r.Continuations), maxContinuations)
	case int64(len(r.Prompt))*int64(len(r.Continuations)) > maxScoredBytes:
		return invalid("%d continuations of a prompt of %d bytes come to more than %d MiB: send several requests",
			len(r.Continuations), len(r.Prompt), maxScoredBytes>>20)
	case len(r.Edits) > maxEdits:
		return invalid("there are %d edits, and a request may have %d", len(r.Edits), maxEdits)
	case r.Trace != nil && (r.Trace.Top < 0 || r.Trace.Top > maxTop):
		return invalid("top is %d, want 0 to %d", r.Trace.Top, maxTop)
	}
	if r.Generate != nil {
		if rejection := r.Generate.check(); rejection != nil {
			return rejection
		}
	}
	return checkTexts("continuation", r.Continuations)
}

func (g *Generate) check() *Error {
	switch {
	case g.MaxTokens < 1:
		return invalid("max_tokens is %d, want 1 or more", g.MaxTokens)
	case !(g.Temperature >= 0) || math.IsInf(g.Temperature, 1):
		return invalid("temperature is %v, want a finite number of 0 or more", g.Temperature)
	case len(g.Stop) > maxStops:
		return invalid("there are %d stop strings, and a request may have %d", len(g.Stop), maxStops)
	case !(g.TopP >= 0 && g.TopP <= 1):
		return invalid("top_p is %v, want 0 to 1", g.TopP)
	}
	return checkTexts("stop string", g.Stop)
}

func checkTexts(name string, texts []string) *Error {
	for i, text := range texts {
		if text == "" {
			return invalid("%s %d is empty", name, i)
		}
		if !utf8.ValidString(text) {
			return invalid("%s %d is not valid UTF-8", name, i)
		}
	}
	return nil
}

func invalid(format string, args ...any) *Error {
	return &Error{Kind: ErrorInvalid, Message: fmt.Sprintf(format, args...)}
}
