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
