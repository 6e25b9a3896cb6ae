package openai

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/infer/internal/remote"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// The prompt of every trial, and a word to score after it.
const (
	trial     = "One, two,"
	trialWord = " table"
	// maxTrialTokens leaves room for a byte-level tokenizer and a BOS token,
	// but not for a chat template as well.
	maxTrialTokens = len(trial) + 2
	// noise is the most by which two requests may differ on one log-probability.
	noise = 0.5
)

// test finds out by trial what the server can do.
func (c *Client) test(ctx context.Context) error {
	p, err := c.newPrompt(ctx, trial)
	if err != nil {
		return err
	}
	var greedy infer.Result
	for _, c.neutral = range c.dialect.neutralSettings() {
		err = c.generate(ctx, p, infer.Generate{MaxTokens: 1}, &greedy)
		if failure, ok := errors.AsType[*infer.Error](err); !ok || !failure.BadInput() {
			break
		}
	}
	switch {
	case errors.Is(err, ErrKey):
		return err
	case usererr.Is(err):
		return usererr.Errorf("%v. Prompts are sent as raw text, so a server must have /v1/completions; "+
			"its chat route will not do", err)
	case err != nil:
		return fmt.Errorf("trying a completion: %w", err)
	case p.length > maxTrialTokens:
		return usererr.Errorf("%s read the prompt %q as %d tokens, so it does not take prompts as they are",
			c.options.URL, trial, p.length)
	}
	c.info.Can.Generate = true

	if c.dialect == plain {
		longer, err := c.count(ctx, trial+trialWord, 1)
		if err != nil {
			return fmt.Errorf("trying a completion: %w", err)
		}
		c.countsTokens = longer > p.length
	}
	err = c.chooseScorer(ctx, p, greedy.Text)
	c.info.Can.Score = c.scorer != nil
	c.info.Can.ScoreAny = c.info.Can.Score && c.info.Can.Top == 0
	return ignoreRefusal(err)
}

// chooseScorer prefers echo, provided that it agrees with what the server says
// of the same tokens when it generates.
func (c *Client) chooseScorer(ctx context.Context, p *prompt, reply string) error {
	top, generated, err := c.findTopK(ctx, p)
	if err = ignoreRefusal(err); err != nil {
		return err
	}
	const rounding = 0.01 // both numbers come from one forward pass
	listed, found := top.Find(generated.Text)
	if found && generated.Text != "" && math.Abs(listed-generated.LogProb) > rounding {
		c.notef("%s gives %q both the log-probability %.2f and %.2f, so it is used only to generate.",
			c.options.URL, generated.Text, generated.LogProb, listed)
		return nil
	}
	err = c.tryEcho(ctx, p, append(slices.Clone(top), generated))
	if err == nil {
		c.scorer = c.scoreByEcho
	} else if isRefusal(err) {
		err = c.tryTopK(ctx, p, top, reply)
	}
	return err
}

// findTopK asks for top-k log-probabilities with ever smaller k, until the server gives them.
func (c *Client) findTopK(ctx context.Context, p *prompt) (top remote.Top, generated infer.Token, err error) {
	for _, c.listed = range []int{100, 20, 10, 5} {
		var reply *choice
		if reply, err = c.complete(ctx, p, p.text, p.tokens, call{MaxTokens: 1, LogProbs: c.listed}); err == nil {
			generated = reply.generated()
			top, err = reply.top()
		}
		if !isRefusal(err) {
			break
		}
	}
	return top, generated, err
}

// word matches a token that the trial's own last token cannot merge with.
var word = regexp.MustCompile(`^ ?[[:alnum:]]+$`)

// tryEcho scores the likeliest of the known tokens by echo. Some servers echo each
// token with the log-probability of the next position, which nothing else reveals.
func (c *Client) tryEcho(ctx context.Context, p *prompt, known []infer.Token) error {
	known = slices.DeleteFunc(known, func(t infer.Token) bool {
		return !word.MatchString(t.Text) || t.LogProb <= -9999
	})
	if len(known) == 0 {
		_, _, err := c.scoreByEcho(ctx, p, trialWord)
		return err
	}
	slices.SortFunc(known, func(a, b infer.Token) int {
		return cmp.Or(cmp.Compare(b.LogProb, a.LogProb), cmp.Compare(a.Text, b.Text))
	})
	known = slices.CompactFunc(known, func(a, b infer.Token) bool { return a.Text == b.Text })
	for i, token := range known[:min(len(known), 3)] {
		echoed, _, err := c.scoreByEcho(ctx, p, token.Text)
		if failure, ok := errors.AsType[*infer.Error](err); ok && i > 0 && !failure.BadInput() {
			return fmt.Errorf("%s echoed one trial and failed the next: %s", c.options.URL, failure.Message)
		} else if err != nil {
			return err
		}
		if len(echoed) == 1 && math.Abs(echoed[0].LogProb-token.LogProb) > noise {
			c.notef("%s echoes %q with the log-probability %.2f but lists it with %.2f, so its echo is not used.",
				c.options.URL, token.Text, echoed[0].LogProb, token.LogProb)
			return remote.Failed("the server's echo disagrees with its list")
		}
	}
	return nil
}

// tryTopK accepts a list that spells the likeliest token as the reply did.
func (c *Client) tryTopK(ctx context.Context, p *prompt, top remote.Top, reply string) error {
	if len(top) < 2 || top.Floor() <= -9999 {
		return nil // the list was made after greedy sampling had narrowed it
	}
	if _, found := top.Find(reply); !found && c.dialect != llamaServer {
		return nil
	}
	c.scorer, c.info.Can.Top = c.scoreByTopK, len(top)
	if c.dialect == llamaServer {
		c.scorer = c.scoreByToken
		// Forcing is trusted if it gives the least likely listed token the value that the list did.
		last := slices.MinFunc(top, func(a, b infer.Token) int { return cmp.Compare(a.LogProb, b.LogProb) })
		forced, err := c.force(ctx, p, p.tokens, last.ID)
		if err == nil && math.Abs(forced-last.LogProb) < noise {
			c.info.Can.Top = 0
			return nil
		}
		if err = ignoreRefusal(err); err != nil {
			return err
		}
	}
	c.notef("%s gives only its top-%d log-probabilities, so any other label is recorded as a bound.",
		c.options.URL, len(top))
	return nil
}
