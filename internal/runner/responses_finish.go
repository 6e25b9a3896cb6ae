package runner

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/records"
)

// finishKeys are the keys under which servers say why a reply ended.
type finishKeys struct {
	OpenAI    records.Text `json:"finish_reason"`
	Gemini    records.Text `json:"finishReason"`
	Ollama    records.Text `json:"done_reason"`
	Anthropic records.Text `json:"stop_reason"` // vLLM's comes with a finish_reason
	Bedrock   records.Text `json:"stopReason"`
}

func (k finishKeys) reason() string {
	return string(cmp.Or(k.OpenAI, k.Gemini, k.Ollama, k.Anthropic, k.Bedrock))
}

// nestedReason returns the finish reason in a server's list of one reply, or "" for any other value.
func nestedReason(list json.RawMessage) string {
	if replies, ok := decoded[[]finishKeys](list); ok && len(replies) == 1 {
		return replies[0].reason()
	}
	return ""
}

// An ending is what a finish reason says of a reply.
type ending int

const (
	finished ending = iota
	cutOff
	failed // a server or its filter ended it, which is not the model's refusal
)

// finishReasons has the words of OpenAI, Anthropic, Gemini, Mistral, Cohere, vLLM,
// TGI, llama.cpp and Ollama, by ending.
var finishReasons = [...][]string{
	finished: {"", "stop", "eos", "eos_token", "end_turn", "stop_sequence", "word", "complete", "completed"},
	cutOff: {"length", "max_tokens", "model_length", "max_output_tokens", "max_new_tokens", "max_completion_tokens",
		"max_length", "limit", "model_context_window_exceeded"},
	failed: {"error", "content_filter", "content_filtered", "guardrail_intervened", "refusal", "safety", "recitation",
		"blocklist", "prohibited_content", "spii", "error_toxic", "abort", "cancelled", "timeout"},
}

// normalReason also reads the spellings of an enum, "FinishReason.STOP" and "FINISH_REASON_STOP".
func normalReason(reason string) string {
	reason = strings.ToLower(strings.TrimSpace(reason[strings.LastIndexByte(reason, '.')+1:]))
	return strings.TrimPrefix(strings.ReplaceAll(reason, "-", "_"), "finish_reason_")
}

// endingOf refuses a reason that it does not know, since a cut-off reply that passed
// for a finished one could give a wrong pick.
func endingOf(reason string) (ending, error) {
	for e, reasons := range finishReasons {
		if slices.Contains(reasons, reason) {
			return ending(e), nil
		}
	}
	return failed, fmt.Errorf(`unknown finish reason %q; write "stop" for a finished reply, `+
		`"length" for one that was cut off, or "error"`, reason)
}
