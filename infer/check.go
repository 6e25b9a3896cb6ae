package infer

import (
	"fmt"
	"math"
	"unicode/utf8"
)

// Check returns the fault that makes r invalid for every model, or nil.
func (r Request) Check() *Error {
	invalid := func(format string, args ...any) *Error {
		return &Error{Kind: ErrorInvalid, Message: fmt.Sprintf(format, args...)}
	}
	switch {
	case r.Prompt == "":
		return invalid("the prompt is empty")
	case !utf8.ValidString(r.Prompt):
		return invalid("the prompt is not valid UTF-8")
	case r.Generate != nil && r.Generate.MaxTokens < 1:
		return invalid("max_tokens is %d, want 1 or more", r.Generate.MaxTokens)
	case r.Generate != nil && !(0 <= r.Generate.Temperature && r.Generate.Temperature <= math.MaxFloat64):
		return invalid("temperature is %v, want 0 or more", r.Generate.Temperature)
	}
	for i, continuation := range r.Continuations {
		if continuation == "" {
			return invalid("continuation %d is empty", i)
		}
		if !utf8.ValidString(continuation) {
			return invalid("continuation %d is not valid UTF-8", i)
		}
	}
	return nil
}
