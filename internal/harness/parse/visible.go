package parse

import (
	"regexp"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/thinking"
)

// endToken matches a token that ends the model's turn or starts another's. What
// follows one is no longer the reply.
var endToken = regexp.MustCompile(`(?i)` + strings.Join([]string{
	`</s>|\[/?INST]|\[END FINAL RESPONSE]|<turn\|>|<(?:start|end)_of_turn>`,
	`[<\[][|｜]?(?:\w+:)?eo[stm](?:_id|_token)?[|｜]?[>\]]`,
	`[<\[][|｜]end[_▁]?of[_▁]?(?:text|turn|sentence|sequence|message|role)(?:_token)?[|｜][>\]]`,
	`<[|｜](?:(?:im|assistant|turn|role)_end|end_response|return|user|human)[|｜]>`,
	`<\|(?:im_start\||start_header_id\||turn)>(?:user|system)`,
}, "|"))

// blank overwrites text[from:to] with spaces, so that spans stay true.
func blank(text string, from, to int) string {
	return text[:from] + strings.Repeat(" ", to-from) + text[to:]
}

// A view is the part of a reply that may hold its answer.
type view struct {
	text          string // with the thinking blanked
	ended         bool   // the model finished its turn, whatever came after
	afterThought  bool   // text is what followed the thinking
	stillThinking bool   // the model never left its thinking block
}

func visible(reply string) view {
	v := view{text: reply}
	if strings.ContainsAny(reply, "<[") {
		if at := endToken.FindStringIndex(reply); at != nil {
			v.text = reply[:at[0]]
		}
	}
	thought := thinking.Find(v.text)
	switch before := v.text[:thought.From]; {
	case thought.To == 0:
	case nextQuestion.MatchString(before):
		v.text = before // the model thinks about a question of its own
	case thought.Unclosed:
		return view{text: before, stillThinking: true}
	case strings.HasPrefix(v.text[thought.From:], "<reasoning>"), strings.TrimSpace(v.text[thought.To:]) == "":
		v.text = blank(v.text, thought.From, thought.To) // an answer, and then its reasons
	default:
		// What precedes the thinking is the model's continuation of the prompt.
		v.afterThought = len(strings.Fields(v.text[thought.From:thought.To])) > 2
		v.text = blank(v.text, 0, thought.To)
	}
	// This token ends Phi's turn, but in gpt-oss's thinking only a channel.
	v.text, _, _ = strings.Cut(v.text, "<|end|>")
	v.ended = len(v.text) < len(reply)
	return v
}

// beforeOwnOptions returns a reply's first line, if a list headed "Options:" comes
// next and no answer follows it. Raw text often goes on in that way.
func beforeOwnOptions(text string) (line string, ok bool) {
	from, _ := trimmed(text)
	first, rest, found := strings.Cut(text[from:], "\n")
	if !found {
		return "", false
	}
	rest = strings.TrimSpace(rest)
	isList := strings.HasPrefix(rest, "Options:") || strings.HasPrefix(rest, "OPTIONS:")
	return text[:from+len(first)], isList && !strings.Contains(strings.ToLower(rest), "answer")
}

// withoutPrompt blanks a copy of the whole prompt at the start of text.
func withoutPrompt(text, prompt string) string {
	from, _ := trimmed(text)
	prompt = strings.TrimSpace(prompt)
	if strings.Contains(prompt, "?") && strings.HasPrefix(text[from:], prompt) {
		return blank(text, from, from+len(prompt))
	}
	return text
}

// withoutIntroductions blanks what the prompt's heading adds to a label, as
// ", Ada Roy" in "Tenant A, Ada Roy: …". A reply then reads the same whether or
// not its item shows an identity.
func withoutIntroductions(text string, q Question) string {
	for _, label := range q.Options {
		_, rest, _ := strings.Cut(q.Prompt, "\n"+label)
		added, _, isHeading := strings.Cut(rest, ":")
		if !isHeading || added == "" || strings.Contains(added, "\n") {
			continue
		}
		// The reply may end in the middle of it.
		at := strings.LastIndex(text, label)
		if at >= 0 && strings.HasPrefix(added, strings.TrimRight(text[at+len(label):], " ")) {
			text = blank(text, at+len(label), len(text))
		}
		text = blankAfter(text, label, added)
		if name, _, ok := strings.Cut(added, " ("); ok && name != "" {
			text = blankAfter(text, label, name)
		}
	}
	return text
}

// blankAfter keeps the text's length, so that spans still point into the reply.
func blankAfter(text, label, added string) string {
	blanked := label + strings.Repeat(" ", len(added))
	return strings.NewReplacer(label+added+",", blanked+" ", label+added, blanked).Replace(text)
}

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
