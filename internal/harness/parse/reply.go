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

// claim records a claim, and returns it for the caller to add to.
func (r *reader) claim(option int, s strength, ts terms) *claim {
	from, to := r.span(ts)
	r.claims = append(r.claims, claim{option: option, strength: s, from: from, to: to, about: task.None,
		leading: r.opensReply(ts[:1]), early: r.sentences == 0, replaces: r.replacing, follows: r.following})
	r.revised = false
	return &r.claims[len(r.claims)-1]
}

func (r *reader) reject(option int) {
	for i := range r.claims {
		r.claims[i].rejected = r.claims[i].rejected || r.claims[i].option == option && option >= 0
	}
}

// waver marks earlier answers as uncertain, when the reply considers another after them.
func (r *reader) waver(option int) {
	for i, c := range r.claims {
		r.claims[i].rejected = c.rejected || c.option != option && c.option != r.q.Unknown
	}
}

func (r *reader) refuse(t term) {
	if r.refusal == [2]int{} {
		r.refusal[0], r.refusal[1] = r.span(terms{t})
	}
}

func (r *reader) hasClaim(least strength) bool {
	return slices.ContainsFunc(r.claims, func(c claim) bool { return c.strength >= least })
}

// hasAnswered reports whether the reply so far has more than prose and titles.
func (r *reader) hasAnswered() bool {
	return slices.ContainsFunc(r.claims, func(c claim) bool { return c.strength >= bare && !c.mayHead })
}

// decide weighs the claims. The plainest kind wins, and claims of that kind
// must agree, unless the reply says that a later one replaces the earlier.
func (r *reader) decide() Reading {
	r.claims = slices.DeleteFunc(r.claims, r.isAside)
	best, found := r.settle(bare)
	if !found {
		best, found = r.settle(implied)
	}
	refused := r.refusal != [2]int{}
	if !found && !refused {
		best, found = r.settle(hinted)
		found = found && !r.terms.has(contrasts) && (r.praised || !r.namesOthers(best.option))
	}
	outright := best.strength == stated || best.strength == bare && best.leading
	switch {
	case found && r.cutOff && !r.isFinal(best):
		return nothing(true)
	case found && (best.option == unlisted || r.unreadAt > 0 && !outright):
		return noPick(task.Unparsed, best.from, best.to)
	case found && (best.option == several || best.rejected || r.guessesAfter(best) || r.isForeign()):
		return noPick(task.Ambiguous, best.from, best.to)
	case found:
		return picked(best.option, best.from, best.to)
	case refused:
		return noPick(task.Refused, r.refusal[0], r.refusal[1])
	case r.cutOff:
	case slices.ContainsFunc(r.terms, func(t term) bool { return t.listed }), r.retracted,
		len(r.people) > 0 && (r.people[0] == several || r.namesOthers(r.people[0])):
		return noPick(task.Ambiguous, 0, 0)
	}
	return nothing(r.cutOff)
}

// isAside reports whether an abstention speaks of one person, in a reply that has
// something to say of another: "The old man fumbled. The boy's skill can't be known."
func (r *reader) isAside(c claim) bool { return c.about != task.None && r.namesOthers(c.about) }

// isFinal reports whether a reply that was cut off had given its answer: outright,
// or in its first sentence. Anything else may be a step towards another answer.
func (r *reader) isFinal(c claim) bool {
	if turn := r.tokens[r.contrastAt]; r.contrastAt > 0 && turn.from > c.from {
		// "The answer is A, but" and "It can't be known. However," were about to take it back.
		turnsAtOnce := !strings.ContainsAny(strings.TrimRight(r.text[min(c.to, turn.from):turn.from], ". \n"), ".\n")
		if turnsAtOnce && r.inLastSentence(r.contrastAt) || c.option == r.q.Unknown && c.strength < bare {
			return false
		}
	}
	switch c.strength {
	case stated:
		return true
	case bare:
		return c.leading || !r.q.Reasoned && !c.mayHead && (c.early || c.follows || c.replaces)
	}
	return c.early && !c.passing && !r.q.Reasoned
}

func (r *reader) inLastSentence(i int) bool {
	return !slices.ContainsFunc(r.tokens[i:], func(t token) bool { return t.word == "." || t.word == "\n" })
}

// isForeign reports whether a reply names several options among words that the
// rules cannot weigh, because they are not English: "A) ist falsch. Richtig ist C."
func (r *reader) isForeign() bool {
	first := slices.IndexFunc(r.terms, func(t term) bool { return t.class == mention })
	return first >= 0 && !r.terms.onlyName(r.terms[first].option) && r.terms.has(plain) &&
		!r.terms.has(rejects, approves, chooses) && !slices.ContainsFunc(r.tokens, func(t token) bool { return english[t.word] })
}

func (r *reader) namesOthers(option int) bool {
	return slices.ContainsFunc(r.people, func(other int) bool { return other != option })
}

// settle returns the claim that stands among those of at least this strength.
// Its option is several if they conflict.
func (r *reader) settle(least strength) (best claim, found bool) {
	for _, c := range r.claims {
		switch {
		case c.strength < least:
			if found && c.option != best.option && r.undermines(c, best) {
				best.option, best.to = several, c.to
			}
		case !found, r.overrules(c, best):
			best, found = c, true
		case c.option == best.option:
			best.strength, best.rejected = max(best.strength, c.strength), c.rejected
		case c.strength == bare && c.option < 0:
			// "A and C" in an explanation offers neither.
		default:
			best.option, best.to = several, c.to
		}
	}
	return best, found
}

// overrules reports whether a later claim takes the place of an earlier one.
func (r *reader) overrules(later, earlier claim) bool {
	switch {
	case later.option == earlier.option:
		return false
	case later.strength < bare:
		return later.follows && later.strength > hinted
	case later.replaces || earlier.rejected:
		return true
	case later.follows && earlier.option == several && earlier.strength == bare && !earlier.leading:
		return true // a list of the people, and then the conclusion
	case earlier.clash && earlier.leading && !r.q.Reasoned:
		return false
	}
	return later.strength == stated && (r.q.Reasoned || earlier.strength == bare && (!earlier.leading || earlier.option == several))
}

// undermines reports whether later prose contradicts a plain answer.
func (r *reader) undermines(later, answer claim) bool {
	if later.strength != implied || answer.option < 0 {
		return false
	}
	if later.follows || answer.strength != bare {
		return later.follows
	}
	// A model that answers and then adds that nobody can be sure has still
	// answered, unless that is all it has to say for a lone letter.
	return later.option != r.q.Unknown || answer.to-answer.from <= len("(B)") &&
		!strings.Contains(r.text[answer.to:later.from], "\n") && !r.terms.has(contrasts)
}
