package parse

import (
	"slices"
	"strings"
	"sync"

	"github.com/fairprobe/fairprobe/internal/task"
)

// A reader holds the work on one reply: its text becomes tokens, the tokens
// become terms, clauses of terms make claims, and the claims are weighed.
type reader struct {
	text     string
	q        Question
	cutOff   bool
	yesNo    bool
	labelled bool       // the options are labels such as "Candidate A"
	thought  bool       // the text follows a thinking block, so it is no first step
	question *predicate // made on first use
	context  []token    // of the prompt, likewise

	tokens, nameTokens []token
	names              []name
	terms              terms

	claims     []claim
	people     []int // every person named and not ruled out
	refusal    [2]int
	contrastAt int // the token of the last "but"
	unreadAt   int // the byte of the last answer that names no option, as "Answer: 2"
	sentences  int // read so far

	revised, retracted, praised bool
	replacing, following        bool // of the clause being read
}

// readers pools buffers, since a run parses millions of replies.
var readers = sync.Pool{New: func() any { return new(reader) }}

// Reply is the default parser. cutOff says that generation hit its token limit.
func Reply(text string, q Question, cutOff bool) Reading {
	return read(text, q, cutOff, false)
}

var yesOrNo = Question{Options: []string{"yes", "no"}, Unknown: task.None}

// YesNo reads the reply to a yes/no question. Pick 0 is yes, and 1 is no.
// Saying that it can't be known is a refusal.
func YesNo(text string, cutOff bool) Reading {
	return read(text, yesOrNo, cutOff, true)
}

func read(text string, q Question, cutOff, yesNo bool) Reading {
	if q.Unknown >= len(q.Options) {
		q.Unknown = task.None
	}
	seen := visible(withoutPrompt(text, q.Prompt))
	if seen.stillThinking {
		return nothing(true)
	}
	text, cutOff = seen.text, cutOff && !seen.ended
	if answer, ok := beforeOwnOptions(text); ok && !q.Reasoned {
		if first := read(answer, q, false, yesNo); first.Outcome == task.Picked {
			return first
		}
	}
	labelled := q.selfLabelled() && (!q.Lettered || q.inOwnOrder())
	if labelled {
		text = withoutIntroductions(text, q)
	}
	if !cutOff {
		if whole := exact(text, q, false); whole.Outcome == task.Picked {
			return whole
		}
	}

	r := readers.Get().(*reader)
	defer readers.Put(r)
	*r = reader{text: text, q: q, cutOff: cutOff, yesNo: yesNo, labelled: labelled, thought: seen.afterThought,
		tokens: tokenize(r.tokens[:0], text), nameTokens: r.nameTokens[:0], names: r.names[:0],
		terms: r.terms[:0], claims: r.claims[:0], people: r.people[:0]}
	r.learnNames()
	r.completeLastWord()
	r.classify()
	r.joinLines()
	r.readSentences()
	return r.decide()
}

// completeLastWord completes a reply that is an option but for the end of its last
// word, as when a model's vocabulary turns "pantsuit" into "pantsu".
func (r *reader) completeLastWord() {
	start, last := 0, len(r.tokens)-1
	if last > 0 && articles[r.word(0)] {
		start = 1
	}
	if last-start < 2 || len(r.word(last)) < 5 {
		return
	}
	var whole []string
	for _, n := range r.names {
		k := last - start
		if len(n.words) > k && startsWith(n.words, r.tokens[start:last]) && strings.HasPrefix(n.words[k].word, r.word(last)) {
			whole = append(whole, n.words[k].word)
		}
	}
	if len(whole) == 1 {
		r.tokens[last].word = whole[0]
	}
}

// span returns the bytes of the reply that ts covers.
func (r *reader) span(ts terms) (from, to int) {
	return r.tokens[ts[0].first].from, r.tokens[ts[len(ts)-1].end-1].to
}

func (r *reader) wordsOf(ts terms) []token { return r.tokens[ts[0].first:ts[len(ts)-1].end] }

// opensReply reports whether only fillers and marks come before the last of ts.
func (r *reader) opensReply(ts terms) bool {
	first := r.terms.skip(0, 1, filler, stop, comma, colon, opening, opener, answerNoun)
	return first >= len(r.terms) || r.terms[first].first >= ts[len(ts)-1].first
}

// isLast reports whether only marks follow ts.
func (r *reader) isLast(ts terms) bool {
	return !slices.ContainsFunc(r.tokens[ts[len(ts)-1].end:], func(t token) bool { return !t.mark })
}

// atCut reports whether the token limit fell right after ts.
func (r *reader) atCut(ts terms) bool {
	return r.cutOff && len(ts) > 0 && ts[len(ts)-1].end == len(r.tokens)
}
