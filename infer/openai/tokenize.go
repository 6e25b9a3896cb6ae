package openai

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"regexp"

	"github.com/fairprobe/fairprobe/infer/internal/remote"
	"github.com/fairprobe/fairprobe/internal/base/plaintext"
)

// A piece is a token's bytes. llama-server lists them if they are not text.
type piece string

func (p *piece) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		return json.Unmarshal(text, (*string)(p))
	}
	var bytes []byte
	err := json.Unmarshal(text, &bytes)
	*p = piece(bytes)
	return err
}

// tokenize returns nil on a plain server, and pieces only on llama-server.
func (c *Client) tokenize(ctx context.Context, text string, addStart bool) (tokens []int32, pieces []piece, err error) {
	switch c.dialect {
	case plain:
		return nil, nil, nil
	case vLLM:
		var reply struct{ Tokens []int32 }
		err = c.post(ctx, "/tokenize", struct {
			Model      string `json:"model"`
			Prompt     string `json:"prompt"`
			AddSpecial bool   `json:"add_special_tokens"`
		}{c.options.Model, text, addStart}, &reply)
		tokens = reply.Tokens
	case llamaServer:
		var reply struct {
			Tokens []struct {
				ID    int32
				Piece piece
			}
		}
		err = c.post(ctx, "/tokenize", struct {
			Model      string `json:"model"`
			Content    string `json:"content"`
			AddSpecial bool   `json:"add_special"`
			WithPieces bool   `json:"with_pieces"`
		}{c.options.Model, text, addStart, true}, &reply)
		for _, token := range reply.Tokens {
			tokens, pieces = append(tokens, token.ID), append(pieces, token.Piece)
		}
	}
	if err == nil && len(tokens) == 0 {
		err = remote.Failed("the server found no tokens in the prompt")
	}
	return tokens, pieces, err
}

// spell returns the text of tokens, provided that it leads back to them.
func (c *Client) spell(ctx context.Context, tokens []int32) (string, error) {
	var reply struct{ Prompt, Text string } // vLLM's key and SGLang's
	if err := c.post(ctx, "/detokenize", struct {
		Model       string  `json:"model"`
		Tokens      []int32 `json:"tokens"`
		SkipSpecial bool    `json:"skip_special_tokens"`
	}{c.options.Model, tokens, false}, &reply); err != nil {
		return "", err
	}
	text := cmp.Or(reply.Prompt, reply.Text)
	again, _, err := c.tokenize(ctx, text, false)
	if err == nil && !slices.Equal(again, tokens) {
		err = errors.New("the server's tokens change when they are turned into text and back")
	}
	return text, err
}

// render returns the prompt that vLLM makes of a conversation.
func (c *Client) render(ctx context.Context, messages []remote.Message) (string, error) {
	var reply struct{ Tokens []int32 }
	if err := c.post(ctx, "/tokenize", struct {
		Model               string           `json:"model"`
		Messages            []remote.Message `json:"messages"`
		AddGenerationPrompt bool             `json:"add_generation_prompt"`
	}{c.options.Model, messages, true}, &reply); err != nil {
		return "", err
	}
	return c.spell(ctx, reply.Tokens)
}

// usualControlTokens matches the control tokens of the common model families,
// since no such server lists its own.
const usualControlTokens = `<[|｜][^<>\s]+>|<[^<>\s]+[|｜]>|</?s>|<(?:bos|eos|pad|unk|mask|unused\d+|extra_id_\d+)>|` +
	`<(?:start|end)_of_\w+>|</?seed:\w+>|\[/?(?:INST|SYSTEM_PROMPT|TOOL_\w+|AVAILABLE_TOOLS|g?MASK)\]`

// tag matches what may be a control token in a chat template.
var tag = regexp.MustCompile(`<[^<>\s'"]+>|\[/?[A-Z_]{2,}\]`)

// findControlTokens lists what may be one. isControl decides when an item holds it.
func (c *Client) findControlTokens() (err error) {
	c.info.ControlTokens = usualControlTokens
	own := append(tag.FindAllString(c.info.ChatTemplate, -1), c.info.StartToken, c.info.EndToken)
	if pattern := plaintext.Pattern(own); pattern != "" {
		c.info.ControlTokens += "|" + pattern
	}
	c.escaper, err = plaintext.NewEscaper(c.info.ControlTokens)
	return err
}

// isControl reports whether the server may read text as one token.
func (c *Client) isControl(ctx context.Context, text string) (bool, error) {
	tokens, _, err := c.tokenize(ctx, text, false)
	return len(tokens) <= 1, err
}
