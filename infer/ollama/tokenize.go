package ollama

import (
	"context"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/infer/internal/remote"
)

// A step is one token of a continuation, with the part of it that came before.
type step struct {
	infer.Token
	after string
}

// steps splits a continuation as the model's tokenizer does. The texts in a top
// list cannot tell: "Y" may be listed where "Yes", the token, is not.
func (c *Client) steps(ctx context.Context, prompt, continuation string) ([]step, error) {
	// No token reaches back past a word's start, and prompts mostly end alike.
	tail := prompt[1+strings.LastIndexAny(strings.TrimRightFunc(prompt, unicode.IsSpace), " \n"):]
	head, err := c.tokenize(ctx, tail)
	if err != nil {
		return nil, err
	}
	whole, err := c.tokenize(ctx, tail+continuation)
	if err != nil {
		return nil, err
	}
	unreadable := remote.Invalid("Ollama cannot score %q, since it cannot be given that text a token at a time; "+
		"name the model's weights as --model", continuation)
	var steps []step
	read := ""
	for at := len(head); at < len(whole); at++ {
		// Ollama takes only text, which must lead back to the same tokens.
		if sent, err := c.tokenize(ctx, tail+read); err != nil {
			return nil, err
		} else if !slices.Equal(sent, whole[:at]) {
			return nil, unreadable
		}
		piece := c.vocabulary.piece(whole[at])
		if !utf8.ValidString(piece) {
			return nil, unreadable
		}
		steps = append(steps, step{infer.Token{ID: int32(whole[at]), Text: piece}, read})
		read += piece
		if !strings.HasPrefix(continuation, read) {
			read = strings.TrimPrefix(read, " ") // SentencePiece adds one after a special token
		}
	}
	if read != continuation {
		return nil, unreadable
	}
	return steps, nil
}

// tokenize reads the tokens off the context that Ollama returns with a reply,
// since it has no route for that. The EOS token keeps text and reply apart.
func (c *Client) tokenize(ctx context.Context, text string) ([]int, error) {
	c.tokenizing.Lock()
	defer c.tokenizing.Unlock()
	if tokens, ok := c.tokenized[text]; ok {
		return tokens, nil
	}
	call := c.newCall(text+c.info.EndToken, infer.Generate{MaxTokens: 1})
	call.Raw, call.Template = false, "{{ .Prompt }}"
	reply, err := c.send(ctx, call)
	if err != nil {
		return nil, err
	}
	tokens := reply.Context //nolint:staticcheck // deprecated, but nothing else tokenizes
	for end, token := range slices.Backward(tokens) {
		if token == c.vocabulary.end {
			c.tokenized[text] = tokens[:end]
			return tokens[:end], nil
		}
	}
	return nil, errNoTokens
}

var errNoTokens = remote.Failed("Ollama did not return the prompt's tokens")
