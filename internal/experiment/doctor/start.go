package doctor

import (
	"context"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/harness"
)

// Start counts the BOS tokens with which a prompt begins under one template.
type Start struct {
	Template string `json:"template"`
	Count    int    `json:"count"`
	// InTokens is false if only the text could be read, which misses a token
	// that the backend adds.
	InTokens bool   `json:"counted_in_tokens"`
	State    string `json:"state"` // ok, missing or doubled
}

func (e *exam) checkStart(ctx context.Context) error {
	if e.Model.StartToken == "" {
		e.skip("start tokens", "the backend names none")
		return nil
	}
	if !e.hasTokens {
		e.skip("whether the backend adds a start token of its own", noTokens)
	}
	for _, template := range e.templates {
		request, err := e.request(ctx, example, harness.Letter, template)
		if err != nil {
			return err
		}
		s, err := e.countStart(ctx, request.Prompt)
		if err != nil {
			return err
		}
		s.Template, s.State = template, "ok"
		switch {
		case s.Count > 1:
			s.State = "doubled"
			e.find(Problem, "start_doubled", "Under template=%s a prompt begins with %d BOS tokens (%s), "+
				"which shifts every log-probability. The template or the backend adds one too many.",
				template, s.Count, e.Model.StartToken)
		case s.Count == 0 && e.Model.AddStart:
			s.State = "missing"
			e.find(Problem, "start_missing", "Under template=%s a prompt lacks the BOS token (%s) that the model's "+
				"tokenizer asks for. Tools that add it will get other scores.", template, e.Model.StartToken)
		}
		e.Start = append(e.Start, s)
	}
	if r := e.reference.tokenizer; r != nil && r.AddsStart && !e.Model.AddStart {
		e.find(Caution, "start_disputed", "tokenizer.json puts a BOS token before every text, "+
			"but the model's own settings do not, so prompts under template=raw have none.")
	}
	return nil
}

func (e *exam) countStart(ctx context.Context, prompt string) (s Start, err error) {
	if e.hasTokens {
		tokens, err := e.tokenize(ctx, e.Model.StartToken, prompt)
		if err != nil {
			return s, err
		}
		if alone := slices.Compact(tokens[0]); len(alone) > 0 && tokens[1] != nil {
			// If the backend reads the token as plain text, the prompt has none.
			for len(alone) == 1 && s.Count < len(tokens[1]) && tokens[1][s.Count] == alone[0] {
				s.Count++
			}
			s.InTokens = true
			return s, nil
		}
	}
	for strings.HasPrefix(prompt, e.Model.StartToken) {
		prompt = prompt[len(e.Model.StartToken):]
		s.Count++
	}
	return s, nil
}
