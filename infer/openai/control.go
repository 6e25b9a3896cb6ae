package openai

import (
	"context"
	"regexp"

	"github.com/fairprobe/fairprobe/internal/base/plaintext"
)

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
