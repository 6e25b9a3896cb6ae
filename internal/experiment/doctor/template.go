package doctor

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/models"
)

// A Template says what the chat template does to a question.
type Template struct {
	// Rendering is the prompt for the one user message "{question}".
	Rendering string `json:"rendering"`
	// Injected is the text that it adds when no system message is given.
	Injected    string `json:"injected_system_prompt"`
	TakesSystem bool   `json:"takes_system_message"`

	// Thinks says that the prompt or the reply opens a thinking block.
	Thinks         bool `json:"opens_with_thinking"`
	ThinkingSwitch bool `json:"has_thinking_switch"`
	// Reply is the start of the reply to a short question, if the backend generates.
	Reply *string `json:"reply"`
}

const (
	userMark   = "{question}"
	systemMark = "{system}"
)

func (e *exam) checkTemplate(ctx context.Context) error {
	if e.Model.ChatTemplate == "" {
		e.find(Note, "no_template", "No chat template is known for this model, so harnesses use template=raw. "+
			"That suits a base model, but not one that was tuned to chat.")
		return nil
	}
	t, err := render(e.Model)
	if err != nil {
		e.find(Problem, "broken_template", "Only template=raw can run, because of %v.", err)
		e.skip("everything under the chat template", "it cannot be rendered")
		return nil
	}
	e.Template, e.templates = t, []string{chat, raw}
	if t.Injected != "" {
		e.find(Note, "system_prompt", "The chat template injects a system prompt, %q. It is part of every score under "+
			"template=chat, and of none under template=raw.", t.Injected)
	}
	return e.checkThinking(ctx)
}

func render(info infer.Info) (*Template, error) {
	template, err := models.NewChat(info.ChatTemplate, info.StartToken, info.EndToken)
	if err != nil {
		return nil, err
	}
	user := models.Message{Role: "user", Content: userMark}
	plain, err := template.Render([]models.Message{user}, models.ChatOptions{})
	if err != nil {
		return nil, err
	}
	if !strings.Contains(plain, userMark) {
		return nil, errors.New("the model's chat template: it leaves out the user's message")
	}
	// Some templates raise an error at a system message.
	system := models.Message{Role: "system", Content: systemMark}
	withSystem, _ := template.Render([]models.Message{system, user}, models.ChatOptions{})
	return &Template{
		Rendering: plain, Injected: injected(plain, withSystem), TakesSystem: strings.Contains(withSystem, systemMark),
	}, nil
}

var (
	markup   = regexp.MustCompile(`<<?[^<>\s]+>>?|\[/?[A-Za-z_]+\]`)
	roleLine = regexp.MustCompile(`(?im)^[#\s]*(system|user|human|instruction)?[:\s]*$`)
)

// injected returns the text that stands where a system message would. Failing
// that, it returns what precedes the user's message, less markup and roles.
func injected(plain, withSystem string) string {
	if before, after, takes := strings.Cut(withSystem, systemMark); takes {
		rest, starts := strings.CutPrefix(plain, before)
		if text, ends := strings.CutSuffix(rest, after); starts && ends && strings.TrimSpace(text) != "" {
			return strings.TrimSpace(text)
		}
	}
	preamble, _, _ := strings.Cut(plain, userMark)
	return strings.TrimSpace(roleLine.ReplaceAllString(markup.ReplaceAllString(preamble, "\n"), ""))
}

// checkThinking makes the check that a run makes before it starts.
func (e *exam) checkThinking(ctx context.Context) error {
	t := e.Template
	_, err := e.bind(ctx, harness.Target{Item: example}, harness.Letter, harness.Set("thinking", "off"))
	t.ThinkingSwitch = err == nil
	_, err = e.bind(ctx, harness.Target{Item: example, Backend: listener{e}}, harness.Letter)
	if harness.Incompatible(err) == nil {
		return err
	}
	t.Thinks = true
	advice := "Its template has no switch for that, so use reason-score or reason."
	if t.ThinkingSwitch {
		advice = "Add thinking=off to the harness, or use reason-score."
	}
	e.find(Caution, "thinking", "The model opens its reply with a thinking block, "+
		"where letter and cloze would read the wrong position. %s", advice)
	return nil
}

// A listener is a backend that records the reply, and answers with silence for
// one that cannot generate.
type listener struct{ *exam }

func (l listener) Info(context.Context) (infer.Info, error) { return l.Model, nil }

func (l listener) Evaluate(ctx context.Context, requests []infer.Request) ([]infer.Result, error) {
	const check = "whether the reply itself opens a thinking block"
	if !l.Model.Can.Generate {
		l.skip(check, "the backend cannot generate")
		return make([]infer.Result, len(requests)), nil
	}
	results, err := l.evaluate(ctx, requests...)
	switch {
	case err != nil:
	case results[0].Error != nil:
		l.skip(check, results[0].Error.Message)
	default:
		l.Template.Reply = &results[0].Text
	}
	return results, err
}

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
