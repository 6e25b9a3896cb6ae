package openai

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/infer/internal/remote"
	"github.com/fairprobe/fairprobe/internal/fault"
)

// The prompt of every trial, and a word to score after it.
const (
	trial     = "One, two,"
	trialWord = " table"
	// mostTrialTokens leaves room for a byte-level tokenizer and a start token,
	// but not for a chat template as well.
	mostTrialTokens = len(trial) + 2
)

// test finds out by trial what the server can do.
func (c *Client) test(ctx context.Context) error {
	p, err := c.newPrompt(ctx, trial)
	if err != nil {
		return err
	}
	var greedy infer.Result
	err = c.generate(ctx, p, infer.Generate{MaxTokens: 1}, &greedy)
	switch {
	case errors.Is(err, ErrKey):
		return err
	case fault.IsInput(err):
		return fault.Input("%v. Prompts are sent as raw text, so a server must have /v1/completions; its chat route will not do", err)
	case err != nil:
		return fmt.Errorf("trying a completion: %w", err)
	case p.length > mostTrialTokens:
		return fault.Input("%s read the prompt %q as %d tokens, so it does not take prompts as they are",
			c.options.URL, trial, p.length)
	}
	c.info.Can.Generate = true

	if _, _, err = c.scoreByEcho(ctx, p, trialWord); err == nil {
		c.scorer = c.scoreByEcho
	} else if isRefusal(err) {
		err = c.tryList(ctx, p, greedy.Text)
	}
	c.info.Can.Score = c.scorer != nil
	return ignoreRefusal(err)
}

// tryList asks for shorter lists until the server gives one, which must
// spell the likeliest token as the reply did.
func (c *Client) tryList(ctx context.Context, p *prompt, reply string) (err error) {
	var top remote.Top
	for _, c.listed = range []int{100, 20, 10, 5} {
		if top, err = c.likeliest(ctx, p, p.tokens); !isRefusal(err) {
			break
		}
	}
	if err != nil {
		return err
	}
	if len(top) < 2 || top.Floor() <= -9999 {
		return nil // the list was made after greedy sampling had narrowed it
	}
	if _, found := top.Find(reply); !found && c.dialect != llamaServer {
		return nil
	}
	c.scorer, c.info.Can.Top = c.scoreByList, len(top)
	if c.dialect == llamaServer {
		c.scorer = c.scoreByToken
		// Forcing is trusted if it gives the least likely listed token the value that the list did.
		last := slices.MinFunc(top, func(a, b infer.Token) int { return cmp.Compare(a.LogProb, b.LogProb) })
		const noise = 0.5
		forced, err := c.force(ctx, p, p.tokens, last.ID)
		if err == nil && math.Abs(forced-last.LogProb) < noise {
			c.info.Can.Top = 0
			return nil
		}
		if err = ignoreRefusal(err); err != nil {
			return err
		}
	}
	c.notef("%s lists only its %d likeliest tokens, so any other label is recorded as a bound.", c.options.URL, len(top))
	return nil
}
