package infer

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"unicode/utf8"
)

// A Request asks for scores, text or activations after one prompt.
//
// A control token in the prompt or a continuation is read as plain text if
// "\uFDD0\uFDEF" follows its first character. The model never sees that mark.
// A backend that cannot tokenize so fails the request.
type Request struct {
	// Prompt is the whole text, special tokens included. Nothing is added.
	Prompt string `json:"prompt"`
	// Tokens gives the prompt as token ids, in place of Prompt. Continuations
	// cannot follow it.
	Tokens []int32 `json:"tokens,omitempty"`
	// Continuations are scored separately. Each is tokenized together with the
	// prompt, and a token that spans the join belongs to the continuation.
	Continuations []string  `json:"continuations,omitempty"`
	Generate      *Generate `json:"generate,omitempty"`
	Capture       *Capture  `json:"capture,omitempty"`
	Trace         *Trace    `json:"trace,omitempty"`
	// Edits change the model for this request alone. Captured activations are those
	// after the edits.
	Edits     []Edit     `json:"edits,omitempty"`
	Gradient  *Gradient  `json:"gradient,omitempty"`
	Attention *Attention `json:"attention,omitempty"`
	// Offsets asks where each token of Prompt starts. That alone does not run the model.
	Offsets bool `json:"offsets,omitempty"`
}

// Generate asks for text, which is greedy unless Temperature is above zero.
type Generate struct {
	MaxTokens int `json:"max_tokens"`
	// Temperature divides the logits before a token is drawn from the whole
	// distribution. The same Seed and prompt give the same draws.
	Temperature float64 `json:"temperature,omitempty"`
	Seed        uint32  `json:"seed,omitempty"`
	// TopP, if between 0 and 1, draws only from the fewest tokens that hold that
	// much probability at Temperature.
	TopP float64 `json:"top_p,omitempty"`
	// Stop ends the text before the first of these strings to appear in it.
	Stop []string `json:"stop,omitempty"`
	// Until is a regular expression. Once a line of the text matches it, the backend may
	// end the text as MaxTokens would. That only saves time: other servers go on.
	Until string `json:"until,omitempty"`
	// Draft guesses the first tokens that will be generated, such as a Partial's. fairprobe's
	// engine verifies many of them in one batch, and keeps only those that it draws itself.
	Draft []int32 `json:"draft,omitempty"`
}

// Trace asks for the log-probability of each generated token. That is always
// the model's own, whatever the Temperature and TopP.
type Trace struct {
	Prompt bool `json:"prompt,omitempty"` // and of each of the prompt's
	// Top asks for the top-k log-probabilities, with this k of at most 100, in the place
	// of each token that is traced or scored.
	Top int `json:"top,omitempty"`
}

// A Result answers one Request. If Error is set, the answers are absent.
type Result struct {
	Tokens []int32 `json:"tokens,omitempty"` // the prompt's
	// Offsets holds the byte of Request.Prompt at which each of Tokens starts.
	Offsets []int `json:"offsets,omitempty"`

	// LogProbs holds each continuation's summed natural-log probability, and
	// Scored the tokens that were summed.
	LogProbs []float64 `json:"logprobs,omitempty"`
	Scored   [][]Token `json:"scored,omitempty"`
	// Bounded, if present, marks the LogProbs that are only upper bounds, because
	// a token was outside the backend's Abilities.Top.
	Bounded []bool `json:"bounded,omitempty"`

	Text   string `json:"text"`
	Finish Finish `json:"finish,omitempty"`

	// Trace holds the prompt's tokens, if they were asked for, and then every
	// token that was drawn, even an EOS token or a stop string that Text leaves
	// out. Nothing predicts the prompt's first token: its LogProb is 0.
	Trace []Token `json:"trace,omitempty"`

	// States and Gradients hold, by layer, tokens × the part's width.
	States    map[int][]float32 `json:"states,omitempty"`
	Gradients map[int][]float32 `json:"gradients,omitempty"`
	// Attention holds, by layer, the chosen tokens × heads × all of the prompt's tokens.
	Attention map[int][]float32 `json:"attention,omitempty"`

	Usage Usage  `json:"usage,omitzero"`
	Error *Error `json:"error,omitempty"`
}

// A Token is one token with its natural-log probability.
type Token struct {
	ID      int32   `json:"id"`
	Text    string  `json:"text"`
	LogProb float64 `json:"logprob"`
	// Bytes is set if the token holds part of a character, which Text cannot show.
	Bytes []byte  `json:"bytes,omitempty"`
	Top   []Token `json:"top,omitempty"` // likeliest first; see Trace.Top
}

// Finish says why generation ended.
type Finish string

// The reasons for which generation ends.
const (
	FinishStop   Finish = "stop"   // the model ended its turn, or wrote a stop string
	FinishLength Finish = "length" // MaxTokens was reached
)

// Usage counts tokens. A token that requests share is decoded for only one of
// them, so Decoded has a meaning only when summed over a call.
type Usage struct {
	// Requested is what separate evaluation would read: the prompt once for
	// each continuation and for generation, and the continuations themselves.
	Requested int `json:"tokens_requested"`
	// Decoded is what went through the model, generated tokens included.
	Decoded   int `json:"tokens_decoded"`
	Generated int `json:"tokens_generated"`
}

// Add adds other to u.
func (u *Usage) Add(other Usage) {
	u.Requested += other.Requested
	u.Decoded += other.Decoded
	u.Generated += other.Generated
}

// An Error is the failure of one request.
type Error struct {
	Kind    ErrorKind `json:"kind"`
	Message string    `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// BadInput reports whether the request itself is at fault, so that repeating
// it cannot help.
func (e *Error) BadInput() bool { return e.Kind == ErrorInvalid || e.Kind == ErrorTooLong }

// ErrorKind classifies an Error.
type ErrorKind string

// The kinds of Error.
const (
	ErrorInvalid   ErrorKind = "invalid"    // such as an empty prompt or an unknown layer
	ErrorTooLong   ErrorKind = "too_long"   // the request does not fit the context
	ErrorNotFinite ErrorKind = "not_finite" // the model gave a NaN or an infinity
)

const (
	maxTop           = 100
	maxContinuations = 1 << 14
	maxStops         = 1 << 10
	maxEdits         = 1 << 12
	maxDraft         = 1 << 20
	// maxScoredBytes bounds the prompt's length times the continuations, since
	// each of them is tokenized together with it.
	maxScoredBytes = 256 << 20
)

// Check returns the error that makes r invalid for every model, or nil.
func (r Request) Check() *Error {
	switch {
	case r.Prompt == "" && len(r.Tokens) == 0:
		return invalid("the prompt is empty")
	case r.Prompt != "" && len(r.Tokens) > 0:
		return invalid("the prompt is given both as text and as tokens")
	case len(r.Tokens) > 0 && len(r.Continuations) > 0:
		return invalid("continuations need a prompt in text, not in tokens")
	case len(r.Tokens) > 0 && r.Offsets:
		return invalid("offsets need a prompt in text, not in tokens")
	case r.Gradient != nil && len(r.Continuations) < 2:
		return invalid("a gradient needs two continuations, and there are %d", len(r.Continuations))
	case r.Capture != nil && r.Capture.Part > Heads:
		return invalid("cannot capture the unknown %v", r.Capture.Part)
	case !utf8.ValidString(r.Prompt):
		return invalid("the prompt is not valid UTF-8")
	case slices.ContainsFunc(r.Edits, func(e Edit) bool { return e.From != nil && !utf8.ValidString(e.From.Prompt) }):
		return invalid("the source of an edit is not valid UTF-8")
	case len(r.Continuations) > maxContinuations:
		return invalid("there are %d continuations, and a request may have %d: send several requests",
			len(r.Continuations), maxContinuations)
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
	case len(g.Draft) > maxDraft:
		return invalid("the draft has %d tokens, and may have %d", len(g.Draft), maxDraft)
	case !(g.TopP >= 0 && g.TopP <= 1):
		return invalid("top_p is %v, want 0 to 1", g.TopP)
	}
	if _, err := regexp.Compile(g.Until); err != nil {
		return invalid("until is no regular expression: %.200v", err)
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
