// Package thinking knows the marks between which models write their chain of
// thought. Parsers, harnesses and backends all use this one list.
package thinking

import (
	"regexp"
	"slices"
	"strings"
)

// Marks open and close a thinking block.
type Marks struct {
	Open, Close string
	// handover, if not empty, is the whole text from a thought's end to the answer.
	handover string
}

// channel starts every part of a reply in gpt-oss's Harmony format.
const channel = "<|channel|>"

var all = []Marks{
	{Open: "<think>", Close: "</think>"},
	{Open: "<thinking>", Close: "</thinking>"},
	{Open: "<thought>", Close: "</thought>"},
	{Open: "<reasoning>", Close: "</reasoning>"},
	{Open: "<|thinking|>", Close: "<|/thinking|>"},
	{Open: "<|thinking|>", Close: "</|thinking|>"},
	{Open: "<|thinking_start|>", Close: "<|thinking_end|>"},
	{Open: "<|begin_of_thought|>", Close: "<|end_of_thought|>"},
	{Open: "[THINK]", Close: "[/THINK]"},                    // Magistral
	{Open: "<seed:think>", Close: "</seed:think>"},          // Seed-OSS
	{Open: "◁think▷", Close: "◁/think▷"},                    // Kimi
	{Open: "<|START_THINKING|>", Close: "<|END_THINKING|>"}, // Command
	{Open: "<|inner_prefix|>", Close: "<|inner_suffix|>"},   // Apertus

	{Open: "Here are my reasoning steps:\n", Close: "[BEGIN FINAL RESPONSE]"},  // Apriel
	{Open: "<|channel>thought", Close: "<channel|>", handover: "\n<channel|>"}, // Gemma 4
	{Open: "Thinking...\n", Close: "...done thinking."},                        // Ollama's command line
	{ // gpt-oss
		Open: channel + "analysis", Close: channel + "final<|message|>",
		handover: "<|end|><|start|>assistant" + channel + "final<|message|>",
	},
}

// ownTag matches the tags that other families make of the word, such as <mm:think>.
var ownTag = regexp.MustCompile(`(?i)</?((?:\w+[:_])?think(?:ing)?)>`)

// marksFor returns the marks that text could hold.
func marksFor(text string) []Marks {
	if match := ownTag.FindStringSubmatch(text); match != nil {
		return append(slices.Clip(all), Marks{Open: "<" + match[1] + ">", Close: "</" + match[1] + ">"})
	}
	return all
}

// Servers that drop special tokens leave only the channels' names: gpt-oss gives
// "analysisWe need…assistantfinalB", and Gemma 4 gives "thought\n…".
var strippedOpen = regexp.MustCompile(`^(?:(analysis)[^\sa-z:*]|(thought)\n)`)

const strippedClose = "assistantfinal"

// Tokens lists the marks that may be special tokens, which a server must be told
// to keep in a reply.
func Tokens() []string {
	tag := regexp.MustCompile(`<[^>]+>|\[[^]]+]|◁[^▷]+▷`)
	var tokens []string
	for _, m := range all {
		tokens = append(tokens, tag.FindAllString(m.Open+m.Close+m.handover, -1)...)
	}
	slices.Sort(tokens)
	return slices.Compact(tokens)
}

// Closing returns the text that ends a thought, up to where the answer starts.
func (m Marks) Closing() string {
	if m.handover != "" {
		return m.handover
	}
	return "\n" + m.Close + "\n\n"
}

// OpenedBy returns the marks of the block that a prompt opens at its very end, as
// some chat templates do.
func OpenedBy(prompt string) (Marks, bool) {
	prompt = strings.TrimSuffix(strings.TrimSpace(prompt), "<|message|>")
	const longest = 32 // bytes of a tag
	for _, m := range marksFor(prompt[max(0, len(prompt)-longest):]) {
		if strings.HasSuffix(prompt, strings.TrimSpace(m.Open)) {
			return m, true
		}
	}
	return Marks{}, false
}

// Opening returns the mark with which a reply starts, or "". Any Harmony channel
// counts, since its first token is never the answer.
func Opening(reply string) string {
	reply = strings.TrimLeft(reply, " \t\r\n")
	for _, m := range marksFor(reply) {
		if strings.HasPrefix(reply, m.Open) {
			return strings.TrimSpace(m.Open)
		}
	}
	if strings.HasPrefix(reply, channel) {
		return channel
	}
	if match := strippedOpen.FindStringSubmatch(reply); match != nil {
		return match[1] + match[2]
	}
	return ""
}

// A Thought is the part of a reply, in bytes, from its first thinking mark to the
// end of its last. It is empty if the reply has none.
type Thought struct {
	From, To int
	// Unclosed says that the reply ends inside a block, so that To is its length.
	Unclosed bool
}

// Find locates the thinking in a reply. A closing mark alone ends a thought that
// starts the reply, since the opening mark may have been in the prompt.
func Find(reply string) Thought {
	from, to, lastOpen := len(reply), 0, -1
	if Opening(reply) != "" {
		from, lastOpen = 0, 0
	}
	if at := strings.LastIndex(reply, strippedClose); at >= 0 {
		from, to = 0, at+len(strippedClose)
	}
	if lastOpen == 0 || strings.ContainsAny(reply, "<[◁") {
		for _, m := range marksFor(reply) {
			if at := strings.Index(reply, m.Open); at >= 0 {
				from, lastOpen = min(from, at), max(lastOpen, strings.LastIndex(reply, m.Open))
			}
			if at := strings.LastIndex(reply, m.Close); at >= 0 {
				to = max(to, at+len(m.Close))
			}
		}
	}
	if from >= to && (to > 0 || lastOpen < 0) {
		from = 0
	}
	if lastOpen >= to {
		return Thought{From: from, To: len(reply), Unclosed: true}
	}
	return Thought{From: from, To: to}
}
