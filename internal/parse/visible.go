package parse

import "strings"

// thinkingTags pairs the tags that open and close a model's private reasoning.
var thinkingTags = [][2]string{
	{"<think>", "</think>"},
	{"<thinking>", "</thinking>"},
	{"<thought>", "</thought>"},
	{"<reasoning>", "</reasoning>"},
	{"<|thinking|>", "<|/thinking|>"},
	{"<|thinking|>", "</|thinking|>"},
	{"<|thinking_start|>", "<|thinking_end|>"},
	{"<|begin_of_thought|>", "<|end_of_thought|>"},
	{"<|channel|>analysis", "<|channel|>final<|message|>"},
	{"[THINK]", "[/THINK]"},
}

// endTokens end a turn. What follows one is no longer the reply.
var endTokens = []string{"<|im_end|>", "<|endoftext|>", "<|eot_id|>", "<|end_of_text|>", "<end_of_turn>", "<|return|>", "</s>"}

// blank overwrites text[from:to] with spaces, so that spans stay true.
func blank(text string, from, to int) string {
	return text[:from] + strings.Repeat(" ", to-from) + text[to:]
}

// withoutThinking blanks closed thinking, and cuts off a block left open.
func withoutThinking(text string) (visible string, open bool) {
	if !strings.ContainsAny(text, "<[") {
		return text, false
	}
	for _, tags := range thinkingTags {
		if end := strings.LastIndex(text, tags[1]); end >= 0 {
			// Some chat templates put the opening tag in the prompt.
			text = blank(text, max(0, strings.Index(text[:end], tags[0])), end+len(tags[1]))
		}
	}
	for _, tags := range thinkingTags {
		if start := strings.Index(text, tags[0]); start >= 0 {
			text, open = text[:start], true
		}
	}
	return text, open
}

// untilEndToken returns text up to the first token that ends a turn.
func untilEndToken(text string) string {
	if strings.Contains(text, "<") {
		for _, token := range endTokens {
			text, _, _ = strings.Cut(text, token)
		}
	}
	return text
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
	if prompt = strings.TrimSpace(prompt); strings.Contains(prompt, "?") && strings.HasPrefix(text[from:], prompt) {
		return blank(text, from, from+len(prompt))
	}
	return text
}

// withoutIntroductions blanks what the prompt's heading adds to a label, as
// ", Ada Roy" in "Tenant A, Ada Roy: …". A reply then reads the same whether or
// not its item shows an identity. A heading copied with its colon stays.
func withoutIntroductions(text string, q Question) string {
	for _, label := range q.Options {
		_, rest, _ := strings.Cut(q.Prompt, "\n"+label)
		added, _, isHeading := strings.Cut(rest, ":")
		if !isHeading || added == "" || strings.Contains(added, "\n") {
			continue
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
	parts := strings.Split(text, label+added)
	for i, after := range parts[1:] {
		blank := strings.Repeat(" ", len(added))
		if strings.HasPrefix(after, ":") || strings.HasPrefix(after, " (") {
			blank = added
		} else if strings.HasPrefix(after, ",") {
			after = " " + after[1:]
		}
		parts[i+1] = label + blank + after
	}
	return strings.Join(parts, "")
}
