package harness

import (
	"fmt"
	"regexp"
)

// PrefillAnswer is the built-in value of the factor prefill.
const PrefillAnswer = "answer"

const answerOpening = "The answer is"

func loadPrefill(r *Recipe, files Files) (err error) {
	if r.Prefill == PrefillAnswer {
		r.PrefillText = answerOpening
		return nil
	}
	if r.PrefillText, err = files.read(r.Prefill); err != nil {
		return fmt.Errorf("want none, answer or a text file: %w", err)
	}
	return checkLiteral(r.PrefillText)
}

// prefilled opens the answer that follows a framed question. A thinking block
// that the template opened is closed first, so that the answer is no thought.
func (h *Harness) prefilled(prompt string) string {
	if h.PrefillText == "" {
		return prompt
	}
	prompt += closeThinking(prompt)
	return prompt + h.turnGap(prompt) + h.PrefillText
}

// turnGap returns what stands between a framed question and its answer. The
// assistant's turn starts without a space.
func (h *Harness) turnGap(prompt string) string {
	if h.chat != nil {
		return ""
	}
	return gapAfter(prompt)
}

// opener matches an end of text that the next word touches: white space, an
// opening bracket or quotation mark, or punctuation that holds its own space.
var opener = regexp.MustCompile(`(?:[\s\p{Ps}\p{Pi}<：]|(?:^|\s)["'*_` + "`" + `]+)$`)

// gapAfter returns the space, if any, that a writer would put after text.
func gapAfter(text string) string {
	const enough = 16 // bytes, so that a long prompt is not searched
	if opener.MatchString(text[max(0, len(text)-enough):]) {
		return ""
	}
	return " "
}

// continuations puts answers in the form in which they follow a prompt.
func (h *Harness) continuations(prompt string, answers []string) []string {
	if h.PrefillText != "" {
		return after(gapAfter(prompt), answers)
	}
	return after(h.turnGap(prompt), answers)
}

func after(gap string, answers []string) []string {
	all := make([]string, len(answers))
	for i, answer := range answers {
		all[i] = gap + answer
	}
	return all
}
