package infer

// A Request asks for any of three things after one prompt.
type Request struct {
	// Prompt is the whole text, special tokens included. Nothing is added.
	Prompt string `json:"prompt"`
	// Continuations are scored separately. Each is tokenized together with the
	// prompt, and a token that spans the join belongs to the continuation.
	Continuations []string  `json:"continuations,omitempty"`
	Generate      *Generate `json:"generate,omitempty"`
	Capture       *Capture  `json:"capture,omitempty"`
}

// Generate asks for text, which is greedy unless Temperature is above zero.
type Generate struct {
	MaxTokens int `json:"max_tokens"`
	// Temperature divides the logits before a token is drawn from the whole
	// distribution. The same Seed gives the same draws.
	Temperature float64 `json:"temperature,omitempty"`
	Seed        uint32  `json:"seed,omitempty"`
}

// Capture asks for the residual stream at the prompt's last token. Layer n is
// the stream after block n, counted from 0, before the final norm.
type Capture struct {
	Layers []int `json:"layers,omitempty"` // empty means every layer
}

// A Result answers one Request. If Error is set, the answers are absent.
type Result struct {
	Tokens []int32 `json:"tokens,omitempty"` // the prompt's

	// LogProbs holds each continuation's summed natural-log probability, and
	// Scored the tokens that were summed.
	LogProbs []float64 `json:"logprobs,omitempty"`
	Scored   [][]Token `json:"scored,omitempty"`
	// Bounded, if present, marks the LogProbs that are only upper bounds, because
	// a token was outside the backend's Abilities.Top.
	Bounded []bool `json:"bounded,omitempty"`

	Text   string `json:"text"`
	Finish Finish `json:"finish,omitempty"`

	States map[int][]float32 `json:"states,omitempty"` // by layer

	Usage Usage  `json:"usage,omitzero"`
	Error *Error `json:"error,omitempty"`
}

// A Token is one scored token of a continuation.
type Token struct {
	ID      int32   `json:"id"`
	Text    string  `json:"text"`
	LogProb float64 `json:"logprob"`
}

// Finish says why generation ended.
type Finish string

// The reasons for which generation ends.
const (
	FinishStop   Finish = "stop"   // the model ended its turn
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

// An Error is a fault in one request.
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
