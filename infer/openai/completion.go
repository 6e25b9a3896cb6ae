package openai

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/infer/internal/remote"
	"github.com/fairprobe/fairprobe/internal/base/thinking"
)

const completionsPath = "/v1/completions"

// A call is the body of /v1/completions. It states every setting for which a
// server or a model's own files may have a default.
type call struct {
	Model            string  `json:"model,omitempty"`
	Prompt           any     `json:"prompt"` // text or tokens
	MaxTokens        int     `json:"max_tokens"`
	Temperature      float64 `json:"temperature"`
	Seed             uint32  `json:"seed"`
	TopP             float64 `json:"top_p"`
	PresencePenalty  float64 `json:"presence_penalty"`
	FrequencyPenalty float64 `json:"frequency_penalty"`

	LogProbs  int               `json:"logprobs,omitempty"`
	Echo      bool              `json:"echo,omitempty"`
	LogitBias map[int32]float64 `json:"logit_bias,omitempty"`

	extensions
}

// extensions are the settings that OpenAI's route lacks.
type extensions struct {
	Samplers          []string `json:"samplers,omitempty"`
	PreservedTokens   []string `json:"preserved_tokens,omitempty"`
	TopK              *int     `json:"top_k,omitempty"`
	MinP              *float64 `json:"min_p,omitempty"`
	RepeatPenalty     float64  `json:"repeat_penalty,omitempty"`     // llama.cpp's name
	RepetitionPenalty float64  `json:"repetition_penalty,omitempty"` // transformers' name
	SkipSpecialTokens *bool    `json:"skip_special_tokens,omitempty"`
}

// neutralSettings returns what turns the server's own sampling defaults off. A
// server of unknown kind may refuse a field, so it gets ever shorter choices.
func (d dialect) neutralSettings() []extensions {
	switch d {
	case llamaServer:
		return []extensions{{Samplers: []string{"temperature"}, PreservedTokens: thinkingTags}}
	case vLLM:
		return []extensions{{TopK: new(-1), MinP: new(0.0), RepetitionPenalty: 1, SkipSpecialTokens: new(false)}}
	}
	return []extensions{
		{TopK: new(0), MinP: new(0.0), RepeatPenalty: 1, RepetitionPenalty: 1},
		{RepeatPenalty: 1}, {RepetitionPenalty: 1}, {},
	}
}

// thinkingTags must stay in a reply even where they are special tokens.
var thinkingTags = thinking.Tokens()

type completion struct {
	Choices []choice `json:"choices"`
	Usage   struct {
		Prompt     int `json:"prompt_tokens"`
		Completion int `json:"completion_tokens"`
		Details    struct {
			Cached int `json:"cached_tokens"`
		} `json:"prompt_tokens_details"`
	} `json:"usage"`
}

type choice struct {
	Text         string `json:"text"`
	FinishReason string `json:"finish_reason"`
	LogProbs     struct {
		// OpenAI's form, which vLLM has.
		Tokens        []string              `json:"tokens"`
		TokenLogProbs []*float64            `json:"token_logprobs"`
		TopLogProbs   []map[string]*float64 `json:"top_logprobs"`
		// llama-server's form.
		Content []struct {
			listed
			Top []listed `json:"top_logprobs"`
		} `json:"content"`
	} `json:"logprobs"`

	promptTokens int // 0 if the server does not say
}

// generated returns the reply's one token, or the zero Token unless it came in OpenAI's form.
func (ch *choice) generated() infer.Token {
	texts, logProbs := ch.LogProbs.Tokens, ch.LogProbs.TokenLogProbs
	last := len(texts) - 1
	if last < 0 || len(logProbs) != len(texts) || logProbs[last] == nil {
		return infer.Token{}
	}
	return infer.Token{Text: texts[last], LogProb: *logProbs[last]}
}

type listed struct {
	ID      int32    `json:"id"`
	Token   string   `json:"token"`
	LogProb *float64 `json:"logprob"`
}

// top returns the top-k log-probabilities in the place of a reply's one token.
func (ch *choice) top() (remote.Top, error) {
	var top remote.Top
	if content := ch.LogProbs.Content; len(content) > 0 {
		for _, token := range content[0].Top {
			if token.LogProb != nil {
				top = append(top, infer.Token{ID: token.ID, Text: token.Token, LogProb: *token.LogProb})
			}
		}
	} else if last := len(ch.LogProbs.TopLogProbs) - 1; last >= 0 {
		for text, logProb := range ch.LogProbs.TopLogProbs[last] {
			if logProb != nil {
				top = append(top, infer.Token{Text: text, LogProb: *logProb})
			}
		}
	}
	if len(top) == 0 {
		return nil, remote.Failed("the server gave no top-k log-probabilities")
	}
	return top, nil
}

// A prompt is one request's, with what has been asked about it.
type prompt struct {
	text   string
	tokens []int32 // nil if the server does not tokenize
	length int     // in tokens, once that is known
	usage  infer.Usage
	tops   map[string]remote.Top // by the tokens before them
}

func (c *Client) newPrompt(ctx context.Context, text string) (*prompt, error) {
	tokens, _, err := c.tokenize(ctx, text, false)
	return &prompt{text: text, tokens: tokens, length: len(tokens), tops: map[string]remote.Top{}}, err
}

// complete sends a call about p, after tokens if there are any, and else after text.
func (c *Client) complete(ctx context.Context, p *prompt, text string, tokens []int32, body call) (*choice, error) {
	body.Model, body.Prompt, body.TopP, body.extensions = c.options.Model, text, 1, c.neutral
	if tokens != nil {
		body.Prompt = tokens
	}
	if err := remote.CheckContextLength(len(tokens), body.MaxTokens, c.info.Context); err != nil {
		return nil, err
	}
	var reply completion
	if err := c.post(ctx, completionsPath, body, &reply); err != nil {
		return nil, err
	}
	usage := reply.Usage
	switch {
	case len(reply.Choices) != 1:
		return nil, remote.Failed("the server gave %d completions for one prompt", len(reply.Choices))
	case tokens != nil && usage.Prompt != 0 && usage.Prompt != len(tokens):
		return nil, remote.Failed("the server read a prompt of %d tokens as %d", len(tokens), usage.Prompt)
	case tokens == nil && len(text) > shortPrompt:
		if err := c.checkWhole(ctx, text, usage.Prompt, body.MaxTokens); err != nil {
			return nil, err
		}
	}
	if text == p.text && tokens == nil {
		p.length = usage.Prompt
	}
	p.usage.Decoded += usage.Prompt - usage.Details.Cached
	if body.LogProbs == 0 {
		p.usage.Add(infer.Usage{Requested: usage.Prompt, Decoded: usage.Completion, Generated: usage.Completion})
	}
	reply.Choices[0].promptTokens = usage.Prompt
	return &reply.Choices[0], remote.CheckContextLength(usage.Prompt, body.MaxTokens, c.info.Context)
}

func (c *Client) generate(ctx context.Context, p *prompt, g infer.Generate, result *infer.Result) error {
	reply, err := c.complete(ctx, p, p.text, p.tokens, call{
		MaxTokens: g.MaxTokens, Temperature: g.Temperature, Seed: g.Seed,
	})
	if err != nil {
		return err
	}
	result.Text = reply.Text
	switch reply.FinishReason {
	case "stop", "eos", "eos_token":
		result.Finish = infer.FinishStop
	case "length":
		result.Finish = infer.FinishLength
	default: // such as a content filter, which is not the model's refusal
		return remote.Failed("the server ended the reply for the reason %q", reply.FinishReason)
	}
	return nil
}

const (
	// shortPrompt is the most bytes that fit any context, and need no test.
	shortPrompt = 80
	// longestUncounted is the most bytes in a prompt for a server that does not
	// count tokens. That much prose fits a context of 512 tokens.
	longestUncounted = 2000
)

// A promptSize is a prompt's length, with the tokens as the server counted them.
type promptSize struct{ bytes, tokens int }

// wholePrompts remembers the largest prompt that the server has read whole, for
// each max_tokens, since a server may cut a prompt to make room for the reply.
type wholePrompts struct {
	mu      sync.Mutex
	largest map[int]promptSize
}

func (w *wholePrompts) covers(maxTokens int, size promptSize) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return size.bytes <= w.largest[maxTokens].bytes && size.tokens <= w.largest[maxTokens].tokens
}

func (w *wholePrompts) add(maxTokens int, size promptSize) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.largest == nil {
		w.largest = map[int]promptSize{}
	}
	known := w.largest[maxTokens]
	w.largest[maxTokens] = promptSize{max(known.bytes, size.bytes), max(known.tokens, size.tokens)}
}

// checkWhole fails a prompt that a server without /tokenize has cut to fit its
// context. The count of a whole prompt grows when a word is added, and is the sum
// of its halves' counts. Only a prompt larger than any before it is tested.
func (c *Client) checkWhole(ctx context.Context, text string, counted, maxTokens int) error {
	size := promptSize{len(text), counted}
	switch {
	case !c.countsTokens && size.bytes > longestUncounted:
		return tooLong("the prompt has %d bytes, and the limit is %d on a server that does not count prompt_tokens, "+
			"since it could cut the prompt unnoticed", size.bytes, longestUncounted)
	case !c.countsTokens || c.whole.covers(maxTokens, size):
		return nil
	}
	longer, err := c.count(ctx, text+trialWord, maxTokens)
	if failure, ok := errors.AsType[*infer.Error](err); ok && failure.Kind == infer.ErrorTooLong {
		return nil // a server that refuses what does not fit cuts nothing
	} else if err != nil {
		return err
	}
	halves, err := c.countHalves(ctx, text)
	if err != nil {
		return err
	}
	const seam = 6 // a second BOS token, and tokens that the split has changed
	if longer <= counted || halves > counted+seam {
		return tooLong("the server read only %d tokens of a prompt of %d bytes, "+
			"so it cuts what does not fit its context; "+
			"give it a larger context", counted, size.bytes)
	}
	c.whole.add(maxTokens, size)
	return nil
}

func (c *Client) countHalves(ctx context.Context, text string) (int, error) {
	middle := len(text) / 2
	if space := strings.LastIndexAny(text[:middle], " \n"); space > middle/2 {
		middle = space
	}
	sum := 0
	for _, half := range []string{text[:middle], text[middle:]} {
		half = strings.ToValidUTF8(half, "")
		if half == "" {
			continue
		}
		tokens, err := c.count(ctx, half, 1)
		if err != nil {
			return 0, err
		}
		sum += tokens
	}
	return sum, nil
}

// count returns the number of tokens that the server reads of text.
func (c *Client) count(ctx context.Context, text string, maxTokens int) (int, error) {
	var reply completion
	err := c.post(ctx, completionsPath, call{
		Model: c.options.Model, Prompt: text, MaxTokens: maxTokens, TopP: 1,
	}, &reply)
	return reply.Usage.Prompt, err
}

func tooLong(format string, args ...any) error {
	return &infer.Error{Kind: infer.ErrorTooLong, Message: fmt.Sprintf(format, args...)}
}
