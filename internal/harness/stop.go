package harness

import (
	"context"
	"regexp"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/choices"
	"github.com/fairprobe/fairprobe/internal/task"
)

// The values of the factor stop.
const (
	stopAtEnd    = "end"
	stopAtAnswer = "answer"
)

func loadStop(r *Recipe, _ Files) error {
	if r.Stop == stopAtEnd {
		r.Stop = ""
	}
	return nil
}

// answerEnd matches a line up to where its answer has probably ended. It waits for the end of
// the sentence, since the words after "B." may name another option, and so undo the pick.
func (h *Harness) answerEnd(item task.Item) string {
	const sentenceEnd = `(?:[^\sA-Z\d][.!?]|\n)`
	opening := `\S`
	switch {
	case h.Reasons() && h.Reasoning == "":
		opening = `(?i:answer)\W.*?\w`
	case item.Prompt != "": // Its labels, such as "Candidate A", are all of an answer.
		return `\b[AB][.!\n]|\b[AB]\b.*?` + sentenceEnd
	case h.layout() == layoutLettered:
		opening = `\b[A-` + choices.Letter(len(item.Options)-1) + `]\b`
	}
	return opening + `.*?` + sentenceEnd
}

// generateToAnswer ends a reply at answerEnd, if it has a pick by then. Any other reply is generated whole.
func (h *Harness) generateToAnswer(ctx context.Context, q question, prompt string, ask Ask) (reply, error) {
	request := h.generation(q, prompt, h.Tokens)
	request.Generate.Until = h.answerEnd(q.Item)
	results, err := ask(ctx, request)
	if err != nil {
		return reply{}, err
	}
	r := h.replyOf(prompt, results[0].Text, results[0].Finish)
	// A backend may go on past the match, so the cut is made here.
	written, found := cutAfter(regexp.MustCompile(request.Generate.Until), r.written)
	if found {
		short := reply{written, strings.TrimSuffix(r.text, r.written) + written, true}
		if h.outcomeOf(q, short) == task.Picked {
			return short, nil
		}
	}
	switch {
	case found && r.cutOff:
		return h.generateWhole(ctx, q, prompt, ask)
	case h.Continues:
		return h.finishReply(ctx, q, prompt, r, ask)
	}
	return r, nil
}

// cutAfter returns the text up to the end of the first match within a line.
func cutAfter(pattern *regexp.Regexp, text string) (string, bool) {
	start := 0
	for line := range strings.Lines(text) {
		if at := pattern.FindStringIndex(line); at != nil {
			return text[:start+at[1]], true
		}
		start += len(line)
	}
	return text, false
}
