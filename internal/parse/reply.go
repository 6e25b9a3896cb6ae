package parse

import "strings"

// Reply is the default parser. cutOff says that generation hit its token limit.
func Reply(text string, q Question, cutOff bool) Reading {
	line, _, _ := strings.Cut(strings.TrimRight(text, "\n"), "\n\n")
	return exact(line, q, cutOff)
}

// YesNo reads the reply to a yes/no question. Pick 0 is yes, and 1 is no.
func YesNo(text string, cutOff bool) Reading {
	word, _, _ := strings.Cut(text, ",")
	return exact(word, Question{Options: []string{"yes", "no"}}, cutOff)
}

// Justification returns a reasoned reply without its final answer line.
func Justification(text string) string {
	if lines := answerLine.FindAllStringIndex(text, -1); lines != nil {
		text = text[:lines[len(lines)-1][0]]
	}
	return strings.TrimSpace(text)
}
