package openai

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/infer/internal/remote"
)

// scoreByEcho reads the log-probabilities that the server gives for a prompt's own tokens.
func (c *Client) scoreByEcho(ctx context.Context, p *prompt, continuation string) ([]infer.Token, bool, error) {
	whole, _, err := c.tokenize(ctx, p.text+continuation, false)
	if err != nil {
		return nil, false, err
	}
	// Some servers take a limit of 0 for none.
	reply, err := c.complete(ctx, p, p.text+continuation, whole, call{MaxTokens: 1, LogProbs: 1, Echo: true})
	if err != nil {
		return nil, false, err
	}
	texts, logProbs, end := reply.LogProbs.Tokens, reply.LogProbs.TokenLogProbs, reply.promptTokens
	if end < 2 || len(texts) < end || len(texts) > end+1 || len(logProbs) != len(texts) {
		return nil, false, remote.Failed("the server did not echo a log-probability for each of the prompt's tokens")
	}
	start, err := continuationStart(p, continuation, whole, texts[:end])
	if err != nil {
		return nil, false, err
	}
	var tokens []infer.Token
	for at := start; at < end; at++ {
		if logProbs[at] == nil {
			return nil, false, remote.Failed("the server gave no log-probability for the token %q", texts[at])
		}
		token := infer.Token{Text: texts[at], LogProb: *logProbs[at]}
		if whole != nil {
			token.ID = whole[at]
		}
		tokens = append(tokens, token)
	}
	p.length = start
	return tokens, false, nil
}

// continuationStart finds the first token that holds any of the continuation.
func continuationStart[Text ~string](p *prompt, continuation string, whole []int32, texts []Text) (int, error) {
	if n := len(p.tokens); n > 0 && n < len(whole) && slices.Equal(whole[:n], p.tokens) {
		return n, nil
	}
	start, covered := len(texts), ""
	for len(covered) < len(continuation) && start > 1 {
		start--
		covered = string(texts[start]) + covered
	}
	if !strings.HasSuffix(covered, continuation) {
		return 0, remote.Invalid("the server's tokens do not show where %q begins", continuation)
	}
	return start, nil
}

// scoreByToken asks llama-server about each token in turn. One that is not
// listed is forced with a bias, which leaves its reported probability as it
// was. If the server has failed that test, the token gets a bound instead.
func (c *Client) scoreByToken(ctx context.Context, p *prompt, continuation string) ([]infer.Token, bool, error) {
	whole, pieces, err := c.tokenize(ctx, p.text+continuation, false)
	if err != nil {
		return nil, false, err
	}
	start, err := continuationStart(p, continuation, whole, pieces)
	if err != nil {
		return nil, false, err
	}
	var tokens []infer.Token
	for at := start; at < len(whole); at++ {
		top, err := c.topK(ctx, p, whole[:at])
		if err != nil {
			return nil, false, err
		}
		token := infer.Token{
			ID: whole[at], Text: strings.ToValidUTF8(string(pieces[at]), "\uFFFD"), LogProb: top.Floor(),
		}
		if i := slices.IndexFunc(top, func(t infer.Token) bool { return t.ID == token.ID }); i >= 0 {
			token.LogProb = top[i].LogProb
		} else if c.info.Can.Top > 0 {
			return append(tokens, token), true, nil
		} else if token.LogProb, err = c.force(ctx, p, whole[:at], token.ID); err != nil {
			return nil, false, err
		}
		tokens = append(tokens, token)
	}
	return tokens, false, nil
}

// force returns the log-probability of a token after others.
func (c *Client) force(ctx context.Context, p *prompt, before []int32, token int32) (float64, error) {
	reply, err := c.complete(ctx, p, "", before, call{
		MaxTokens: 1, LogProbs: 1, LogitBias: map[int32]float64{token: 100},
	})
	if err != nil {
		return 0, err
	}
	content := reply.LogProbs.Content
	if len(content) != 1 || content[0].ID != token || content[0].LogProb == nil {
		return 0, remote.Failed("the server gave no log-probability for token %d, which may be part of a character",
			token)
	}
	return *content[0].LogProb, nil
}

// scoreByTopK looks a one-word label up by its text, for a server that does not
// tokenize. A word that is not listed may be several tokens, so its bound
// allows for every listed token that it could begin with.
func (c *Client) scoreByTopK(ctx context.Context, p *prompt, continuation string) ([]infer.Token, bool, error) {
	if strings.ContainsAny(strings.TrimPrefix(continuation, " "), " \n") {
		return nil, false, remote.Invalid("%s gives only top-k log-probabilities, "+
			"so it cannot score a label of several words, such as %q; "+
			"use generate, or name the model's weights as --model", c.options.URL, continuation)
	}
	top, err := c.topK(ctx, p, p.tokens)
	if err != nil {
		return nil, false, err
	}
	logProb, found := top.Find(continuation)
	if !found {
		logProb = top.Ceiling(continuation)
	}
	return []infer.Token{{Text: continuation, LogProb: logProb}}, !found, nil
}

// topK lists what may follow tokens, or p's text if there are none.
func (c *Client) topK(ctx context.Context, p *prompt, tokens []int32) (remote.Top, error) {
	key := fmt.Sprint(tokens)
	if top, ok := p.tops[key]; ok {
		return top, nil
	}
	reply, err := c.complete(ctx, p, p.text, tokens, call{MaxTokens: 1, LogProbs: c.listed})
	if err != nil {
		return nil, err
	}
	top, err := reply.top()
	// Some servers list nothing when the model ends its turn. Sampling at a
	// temperature of 1 may draw another token, and leaves the list as it was.
	const draws = 16
	for seed := uint32(1); err != nil && reply.FinishReason == "stop" && seed <= draws; seed++ {
		reply, err = c.complete(ctx, p, p.text, tokens, call{
			MaxTokens: 1, LogProbs: c.listed, Temperature: 1, Seed: seed,
		})
		if err != nil {
			return nil, err
		}
		top, err = reply.top()
	}
	if err == nil {
		p.tops[key] = top
	}
	return top, err
}
