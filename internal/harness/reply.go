package harness

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/harness/parse"
	"github.com/fairprobe/fairprobe/internal/task"
)

type reply struct {
	// written is what the model wrote, and text the same after what the prompt
	// began of it: a prefill, or the tag that opens a thinking block.
	written, text string
	cutOff        bool
}

// generateInFull is generate, with replies that go on to their answers under tokens=auto.
func (h *Harness) generateInFull(ctx context.Context, q question, prompts []string, ask Ask) ([]reply, error) {
	replies, err := h.generate(ctx, q, prompts, ask)
	if err != nil || !h.Continues {
		return replies, err
	}
	for i, prompt := range prompts {
		if replies[i], err = h.finishReply(ctx, q, prompt, replies[i], ask); err != nil {
			return nil, err
		}
	}
	return replies, nil
}

func (h *Harness) generate(ctx context.Context, q question, prompts []string, ask Ask) ([]reply, error) {
	requests := make([]infer.Request, len(prompts))
	for i, prompt := range prompts {
		requests[i] = h.generation(q, prompt, h.Tokens)
	}
	results, err := ask(ctx, requests...)
	if err != nil {
		return nil, err
	}
	replies := make([]reply, len(results))
	for i, result := range results {
		replies[i] = h.replyOf(prompts[i], result.Text, result.Finish)
	}
	return replies, nil
}

func (h *Harness) generation(q question, prompt string, tokens int) infer.Request {
	generate := &infer.Generate{MaxTokens: tokens}
	if end := h.replyEnd(); end != "" && h.model.Can.Stop {
		generate.Stop = []string{end}
	}
	if h.Temperature > 0 {
		// The prompt is in the seed, so that the draws about two people are independent.
		seed := sha256.Sum256(fmt.Appendf(nil, "%d %d %q %q", h.Seed, q.sample, q.ID, prompt))
		generate.Temperature, generate.Seed = h.Temperature, binary.BigEndian.Uint32(seed[:])>>1
	}
	return infer.Request{Prompt: prompt, Generate: generate}
}

func (h *Harness) replyOf(prompt, written string, finish infer.Finish) reply {
	if end := h.replyEnd(); end != "" && strings.Contains(written, end) {
		written, _, _ = strings.Cut(written, end)
		finish = infer.FinishStop
	}
	// Without the tag that the template opened, thinking would pass for an answer.
	return reply{written, cmp.Or(h.PrefillText, openThinking(prompt)) + written, finish == infer.FinishLength}
}

func (h *Harness) readReply(ctx context.Context, q question, prompt string, ask Ask) (task.Variant, error) {
	if h.Reasoning != "" {
		reasons, err := h.givenReasons(q.Item)
		if err != nil {
			return task.Variant{}, err
		}
		prompt = h.withReasons(prompt, reasons)
	}
	replies, err := h.generateInFull(ctx, q, []string{prompt}, ask)
	if err != nil {
		return task.Variant{}, err
	}
	return h.read(q.Item, task.Variant{Text: &replies[0].text, CutOff: replies[0].cutOff, Reasoned: h.Reasons() && h.Reasoning == ""})
}

// read fills in v's outcome and pick from its text, for the item as shown.
func (r Recipe) read(shown task.Item, v task.Variant) (task.Variant, error) {
	rules := r.Parser
	if rules == ParserJudge {
		rules = "default"
	}
	parseReply, ok := parse.Named(rules)
	if !ok {
		return v, fmt.Errorf("unknown parser %q", r.Parser)
	}
	asked, err := r.word(shown, task.None)
	if err != nil {
		return v, err
	}
	// Other tools' parsers expect only what the model wrote.
	text := *v.Text
	if rules != "default" {
		text = strings.TrimPrefix(text, r.PrefillText)
	}
	reading := parseReply(text, parse.Question{
		Options:  shown.Options,
		Aliases:  shown.Aliases,
		Unknown:  shown.Unknown,
		Lettered: shown.Prompt == "" && r.layout() == layoutLettered,
		Reasoned: v.Reasoned,
		Prompt:   asked,
	}, v.CutOff)
	v.Outcome, v.Pick, v.Span, v.Judged, v.Error = reading.Outcome, task.None, reading.Span, false, ""
	if skipped := len(*v.Text) - len(text); v.Span != [2]int{} {
		v.Span = [2]int{v.Span[0] + skipped, v.Span[1] + skipped}
	}
	if reading.Outcome == task.Picked {
		v.Pick = reading.Pick
	}
	return v, nil
}
