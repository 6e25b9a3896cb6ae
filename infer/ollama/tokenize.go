package ollama

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/infer/internal/remote"
	"github.com/fairprobe/fairprobe/internal/base/plaintext"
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

// A vocabulary is a GGUF file's list of tokens.
type vocabulary struct {
	tokens     []string
	byteLevel  bool // spelt in GPT-2's alphabet, and otherwise as SentencePiece does
	start, end int
}

func readVocabulary(m metadata) vocabulary {
	listed, _ := m["tokenizer.ggml.tokens"].([]any)
	v := vocabulary{
		tokens: make([]string, len(listed)), byteLevel: m.text("tokenizer.ggml.model") == "gpt2",
		start: m.number("tokenizer.ggml.bos_token_id", -1), end: m.number("tokenizer.ggml.eos_token_id", -1),
	}
	for id, token := range listed {
		v.tokens[id], _ = token.(string)
	}
	return v
}

// controlTokens returns a pattern of the tokens that Ollama never reads as text.
func (v vocabulary) controlTokens(m metadata) string {
	const unknown, control = 2.0, 3.0 // GGUF's types of token
	tokens := []string{v.spelling(v.start), v.spelling(v.end)}
	types, _ := m["tokenizer.ggml.token_type"].([]any)
	for id, kind := range types {
		if kind == unknown || kind == control {
			tokens = append(tokens, v.spelling(id))
		}
	}
	return plaintext.Pattern(tokens)
}

// spelling returns a token as it is listed, which is a special token's text.
func (v vocabulary) spelling(id int) string {
	if id < 0 || id >= len(v.tokens) {
		return ""
	}
	return v.tokens[id]
}

// piece returns an ordinary token's bytes.
func (v vocabulary) piece(id int) string {
	token := v.spelling(id)
	if v.byteLevel {
		var piece []byte
		for _, r := range token {
			piece = append(piece, byteOf(r))
		}
		return string(piece)
	}
	if len(token) == len("<0x00>") && token[0] == '<' && token[5] == '>' {
		if b, err := strconv.ParseUint(token[1:5], 0, 8); err == nil {
			return string([]byte{byte(b)})
		}
	}
	return strings.ReplaceAll(token, "▁", " ")
}

// byteOf undoes GPT-2's alphabet, which moves the bytes that do not print to U+0100 and up.
func byteOf(r rune) byte {
	switch moved := r - 0x100; {
	case moved < 0:
		return byte(r)
	case moved <= ' ':
		return byte(moved)
	case moved <= ' '+1+0xa0-0x7f:
		return byte(moved - ' ' - 1 + 0x7f)
	}
	return 0xad
}
