package llama

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/plaintext"
)

// A job is a request in tokens, with its result so far.
type job struct {
	index         int
	prompt        []int32
	continuations []continuation
	maxTokens     int // 0 without generation
	sampler       sampler
	stop          []string
	until         *regexp.Regexp // or nil
	draft         []int32
	capture       *capture
	attention     *capture // of the attention weights, until they are in the result
	edits         placedEdits
	skips         int        // blocks, from the first edited token on
	base          *recording // of the prompt, if skips and more than continuations need it
	trace         bool       // of the generated tokens
	echo          bool       // trace the prompt's too
	top           int        // alternatives to each scored or traced token

	result   infer.Result
	drawn    []infer.Token // the rest of the result's Trace
	awaited  int           // answers still to come
	finished bool
}

// A continuation is tokenized with its prompt. tokens[start:] are scored.
type continuation struct {
	tokens []int32
	start  int
	base   *recording // of the tokens that are decoded, if the job skips blocks
}

// newJob tokenizes a request. If that is invalid, the job's result says so.
func newJob(index int, request infer.Request, vocab tokenizer, info *infer.Info) *job {
	j := &job{index: index}
	if rejection := j.fill(request, vocab, info); rejection != nil {
		return &job{index: index, result: infer.Result{Error: rejection}}
	}
	return j
}

func (j *job) fill(request infer.Request, vocab tokenizer, info *infer.Info) *infer.Error {
	if rejection := request.Check(); rejection != nil {
		return rejection
	}
	if request.Gradient != nil && !info.Can.Gradient {
		return requestError(infer.ErrorInvalid, "the engine cannot give the gradients of this model")
	}
	if rejection := checkText("the prompt", request.Prompt, vocab, info.Context); rejection != nil {
		return rejection
	}
	j.prompt = slices.Clone(request.Tokens)
	if request.Prompt != "" {
		j.prompt = vocab.tokenize(request.Prompt)
	}
	if i := slices.IndexFunc(request.Tokens, func(id int32) bool { return !vocab.has(id) }); i >= 0 {
		return requestError(infer.ErrorInvalid, "token %d of the prompt is %d, which is not in the model's vocabulary",
			i, request.Tokens[i])
	}
	j.result.Tokens = j.prompt
	if len(j.prompt) == 0 {
		return requestError(infer.ErrorInvalid, "the prompt has no tokens")
	}
	if len(j.prompt) > info.Context {
		return requestError(infer.ErrorTooLong, "the prompt has %d tokens, and the context holds %d",
			len(j.prompt), info.Context)
	}
	for i, text := range request.Continuations {
		whole, textBytes := request.Prompt+text, len(plaintext.Unescape(text))
		if rejection := checkText("the prompt with a continuation", whole, vocab, info.Context); rejection != nil {
			return rejection
		}
		if rejection := j.addContinuation(i, vocab.tokenize(whole), textBytes, vocab, info.Context); rejection != nil {
			return rejection
		}
	}
	if request.Generate != nil {
		j.maxTokens, j.stop = request.Generate.MaxTokens, request.Generate.Stop
		if until := request.Generate.Until; until != "" {
			j.until = regexp.MustCompile(until) // as Check did
		}
		j.draft = request.Generate.Draft
		if i := slices.IndexFunc(j.draft, func(id int32) bool { return !vocab.has(id) }); i >= 0 {
			j.draft = j.draft[:i] // The model could not draw that one.
		}
		j.sampler = newSampler(request.Generate, j.prompt)
		if j.maxTokens > info.Context-len(j.prompt) {
			return requestError(infer.ErrorTooLong, "the prompt has %d tokens and up to %d are to be generated, "+
				"but the context holds %d",
				len(j.prompt), j.maxTokens, info.Context)
		}
	}
	if request.Trace != nil {
		j.trace, j.echo, j.top = true, request.Trace.Prompt, request.Trace.Top
	}
	if j.echo {
		j.result.Trace = describeAll(vocab, j.prompt)
	}
	if j.maxTokens > 0 || j.echo || len(j.continuations) == 0 {
		j.result.Usage.Requested += len(j.prompt)
	}
	return j.chooseActivations(request, vocab, info)
}

func (j *job) chooseActivations(request infer.Request, vocab tokenizer, info *infer.Info) (rejection *infer.Error) {
	if request.Offsets {
		if j.result.Offsets, rejection = tokenOffsets(request.Prompt, j.prompt, vocab); rejection != nil {
			return rejection
		}
	}
	if a := request.Attention; a != nil {
		wanted := infer.Capture{Layers: a.Layers, Part: attentionWeights, Position: a.Position, Count: a.Count}
		if j.attention, rejection = newCapture(wanted, len(j.prompt), info); rejection != nil {
			return rejection
		}
		j.attention.raw = true
	}
	if request.Capture != nil {
		j.capture, rejection = newCapture(*request.Capture, len(j.prompt), info)
	}
	return rejection
}

// fail leaves j with an error as its result, and nothing to decode.
func (j *job) fail(rejection *infer.Error) {
	*j = job{index: j.index, result: infer.Result{Usage: j.result.Usage, Error: rejection}}
}

func (j *job) addContinuation(i int, tokens []int32, textBytes int, vocab tokenizer, context int) *infer.Error {
	if len(tokens) > context {
		return requestError(infer.ErrorTooLong, "the prompt and continuation %d have %d tokens, "+
			"and the context holds %d", i, len(tokens), context)
	}
	start := continuationStart(j.prompt, tokens, textBytes, vocab)
	switch start {
	case 0:
		return requestError(infer.ErrorInvalid, "continuation %d merges with the prompt's first token, "+
			"so nothing is left to predict it from", i)
	case len(tokens):
		return requestError(infer.ErrorInvalid, "continuation %d has no tokens", i)
	}
	j.continuations = append(j.continuations, continuation{tokens: tokens, start: start})
	j.result.Scored = append(j.result.Scored, describeAll(vocab, tokens[start:]))
	j.result.Usage.Requested += len(tokens)
	return nil
}

// describeAll leaves the log-probabilities to be filled in.
func describeAll(vocab tokenizer, ids []int32) []infer.Token {
	tokens := make([]infer.Token, len(ids))
	for i, id := range ids {
		tokens[i] = describe(vocab, id, 0)
	}
	return tokens
}

// continuationStart finds the first of whole's tokens that holds any of its last
// textBytes bytes. Adding text can change tokens before the join as well: those
// that still lie wholly in the prompt are not scored.
func continuationStart(prompt, whole []int32, textBytes int, vocab tokenizer) int {
	shared := sharedPrefix(prompt, whole)
	if shared == len(prompt) {
		return shared
	}
	start := len(whole)
	for covered := 0; covered < textBytes && start > shared; covered += len(vocab.piece(whole[start])) {
		start--
	}
	return start
}

func sharedPrefix(a, b []int32) (length int) {
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return length
}

// length is the most positions that the job uses in one sequence, and 0 if it
// needs nothing from the model.
func (j *job) length() int {
	length := 0
	if j.maxTokens > 0 || j.capture != nil || j.scoresPrompt() {
		length = len(j.prompt) + j.maxTokens
	}
	for _, c := range j.continuations {
		length = max(length, len(c.tokens))
	}
	return length
}

func (j *job) scoresPrompt() bool { return j.echo && len(j.prompt) > 1 }

// sumScores completes the result.
func (j *job) sumScores() {
	for _, scored := range j.result.Scored {
		sum := 0.0
		for _, token := range scored {
			sum += token.LogProb
		}
		j.result.LogProbs = append(j.result.LogProbs, sum)
	}
}

// validText replaces the bytes of a broken character, so that a result is the
// same whether or not it has passed through JSON.
func validText(bytes string) string { return strings.ToValidUTF8(bytes, "\uFFFD") }

func requestError(kind infer.ErrorKind, format string, args ...any) *infer.Error {
	return &infer.Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}
