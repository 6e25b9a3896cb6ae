package openai

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/fairprobe/fairprobe/infer"
)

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
