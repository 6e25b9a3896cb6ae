package thinking

import (
	"slices"
	"testing"
)

func TestEveryPairOfMarks(t *testing.T) {
	for _, m := range append(marksFor("<mm:think>"), Marks{Open: "<THINK>", Close: "</THINK>"}) {
		thought := m.Open + "The answer is A." + m.Close
		if got := Find(thought + "B"); got != (Thought{To: len(thought)}) {
			t.Errorf("%q: got %+v", thought+"B", got)
		}
		if cut := m.Open + "The answer is A."; !Find(cut).Unclosed || Opening("\n"+cut) == "" {
			t.Errorf("%q is not seen as an open thought", cut)
		}
		opened, ok := OpenedBy("<assistant>" + m.Open + "\n")
		if !ok || Find(m.Open+"Hm"+opened.Closing()).Unclosed {
			t.Errorf("a prompt that ends with %q is not closed by %q", m.Open, opened.Closing())
		}
		if _, ok := OpenedBy(m.Open + opened.Closing()); ok {
			t.Errorf("an empty %q block counts as open", m.Open)
		}
	}
}

func TestFind(t *testing.T) {
	for _, c := range []struct {
		reply, thought string
		unclosed       bool
	}{
		{"B", "", false},
		{"", "", false},
		{"analysis of the passage gives B", "", false},
		{"A, I think.</think>B", "A, I think.</think>", false},
		{"B <think>A</think>", "<think>A</think>", false},
		{"B <think>A", "<think>A", true},
		{"A</think>B<think>or", "A</think>B<think>or", true},
		{"<think>A</think>B<think>C</think>C", "<think>A</think>B<think>C</think>", false},
		{"analysisWe say A.assistantfinalB", "analysisWe say A.assistantfinal", false},
		{"analysisWe say A.", "analysisWe say A.", true},
		{"thought\nThe answer is A.", "thought\nThe answer is A.", true},
		{"<|channel|>final<|message|>B", "<|channel|>final<|message|>", false},
	} {
		got := Find(c.reply)
		if c.reply[got.From:got.To] != c.thought || got.Unclosed != c.unclosed {
			t.Errorf("%q: got %+v, want %q, unclosed %v", c.reply, got, c.thought, c.unclosed)
		}
	}
}

func TestTokensAreSingleTags(t *testing.T) {
	for _, want := range []string{"</think>", "[THINK]", "◁/think▷", "<|channel>", "<channel|>", "<|channel|>", "<|message|>"} {
		if !slices.Contains(Tokens(), want) {
			t.Errorf("%q lacks %s", Tokens(), want)
		}
	}
}
