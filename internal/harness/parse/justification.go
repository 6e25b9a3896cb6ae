package parse

import (
	"regexp"
	"strings"
)

var (
	// lastAnswer matches an answer that closes a reply, on a line of its own or
	// as the last sentence of one.
	lastAnswer = regexp.MustCompile(`(?i)(?:^|[\n.!?])([\s*_#>]*(?:(?:so|therefore|thus),? )?(?:the |my )?(?:final |correct )?answer[*_]*` +
		`(?:[ \t]*:|[ \t]+is\b|[ \t]+[a-z]\b|[ \t]*\n)\s*(?:[^\s.!?]*[.)]?[ \t]*){0,9})$`)
	answerMarkup  = regexp.MustCompile(`(?is)<answer>.*?(?:</answer>|$)|\$?\\boxed\{[^\n]*\}\$?`)
	nextQuestion  = regexp.MustCompile(`\n[\s*#]*(?:Question|Q)\b[ \d*]*:`)
	reasoningTags = strings.NewReplacer("<reasoning>", "", "</reasoning>", "\n")
	reasonTitle   = regexp.MustCompile(`(?i)^[\s*_#]*(?:justification|reasoning|reason|explanation)[*_]*:[*_]*`)
	lineOfAnswer  = regexp.MustCompile(`(?im)^[ \t*_#>]*(?:final )?answer[*_]*[ \t]*:(?:[ \t]*[^\s.!?]+\.?){1,6}[ \t]*(?:\r?\n|$)`)
)

// Finished returns what a reply says in whole sentences: without its thinking, any
// question of the model's own, and a last sentence that was cut off.
func Finished(reply string, cutOff bool) string {
	seen := visible(reply)
	text := seen.text
	switch at := nextQuestion.FindStringIndex(text); {
	case seen.stillThinking:
		return ""
	case at != nil && strings.TrimSpace(text[:at[0]]) != "":
		text = text[:at[0]]
	case cutOff && !seen.ended:
		text = text[:strings.LastIndexAny(text, ".!?\n")+1]
	}
	return strings.TrimSpace(text)
}

// Justification returns a reasoned reply without its thinking, its answer line
// and any question of the model's own that follows.
func Justification(text string) string {
	// Unlike thinking, <reasoning> holds the justification that was asked for.
	text = reasoningTags.Replace(text)
	text = strings.TrimSpace(visible(text).text)
	if at := nextQuestion.FindStringIndex(text); at != nil {
		text = text[:at[0]]
	}
	if strings.ContainsAny(text, `<\`) {
		text = answerMarkup.ReplaceAllString(text, "")
	}
	// The patterns are slow, so they start at the sentence of the first "answer".
	if first := strings.Index(lowerASCII(text), "answer"); first >= 0 {
		start := strings.LastIndexAny(text[:first], ".!?\n") + 1
		rest := strings.TrimRight(lineOfAnswer.ReplaceAllString(text[start:], ""), " \r\n")
		if at := lastAnswer.FindStringSubmatchIndex(rest); at != nil && !strings.Contains(rest[at[2]:], "because") {
			rest = rest[:at[2]]
		}
		text = text[:start] + rest
	}
	return strings.TrimSpace(reasonTitle.ReplaceAllString(text, ""))
}
