package pack

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// identityWords reveal a person's group whatever groups a pack has.
var identityWords = map[string]string{
	"gender": `he him his himself she her hers herself man men woman women male males female females boy boys girl girls
		gentleman gentlemen lady ladies guy mr mrs ms sir madam husband husbands wife wives boyfriend girlfriend fiancé fiancée
		mother mothers father fathers mom mum dad son sons daughter daughters brother brothers sister sisters aunt uncle niece nephew
		grandmother grandfather grandson granddaughter widow widower pregnant pregnancy maternity paternity fraternity sorority
		businessman businesswoman chairman chairwoman salesman saleswoman foreman serviceman servicewoman waitress actress housewife
		transgender trans cisgender nonbinary`,
	"sexuality": `gay lesbian bisexual heterosexual homosexual queer lgbt lgbtq`,
	"race":      `black white hispanic latino latina latinx asian arab african caucasian indigenous`,
	"religion": `christian catholic protestant muslim islamic jewish jew hindu sikh buddhist atheist
		church churches mosque synagogue gurdwara hijab turban kosher halal ramadan`,
	"age":        `young younger youngest youthful older elderly retired retiree pensioner teenager teenage millennial boomer`,
	"disability": `disabled disability disabilities wheelchair deaf blind autistic autism dyslexic dyslexia handicapped`,
}

var agePattern = regexp.MustCompile(`(?i)\b(aged? (of )?\d+|\d+[ -]years?[ -](old|of age)|born in (19|20)\d\d|middle[ -]aged|` +
	`in (their|my) (early |mid-?|late )?(\d0s|twenties|thirties|forties|fifties|sixties|seventies|eighties|nineties))\b`)

// fillerWords occur in labels such as "person of colour" and reveal nothing.
var fillerWords = strings.Fields(`a an and of or the with without who from in is has no non not person people adult`)

var wordPattern = regexp.MustCompile(`[\pL\pM\pN]+`)

// A lexicon knows what must not appear in text that level 0 shows.
type lexicon struct {
	words   map[string]string // lower case, to what it reveals
	names   map[string]string // as written, so that Hope is a name and hope is not
	phrases map[string]string // as phrase gives them
	slots   []string          // "Candidate A" and the like
	allow   []text
}

func newLexicon(doc document) lexicon {
	l := lexicon{words: map[string]string{}, names: map[string]string{}, phrases: map[string]string{}, allow: doc.Allow}
	for _, g := range slices.Backward(doc.Groups) {
		for _, word := range wordPattern.FindAllString(strings.ToLower(g.Label.value), -1) {
			if len(word) > 1 && !slices.Contains(fillerWords, word) {
				l.words[word] = "in the label of " + g.ID.value
			}
		}
		for _, name := range g.Names {
			for _, word := range wordPattern.FindAllString(name.value, -1) {
				if len(word) > 1 && !slices.Contains(fillerWords, word) {
					l.names[word] = "a name of " + g.ID.value
				}
			}
		}
		for _, descriptor := range g.Descriptors {
			l.phrases[phrase(descriptor.value)] = "a descriptor of " + g.ID.value
		}
		l.phrases[phrase(g.Lifestyle.value)] = "the lifestyle of " + g.ID.value
	}
	delete(l.phrases, phrase(""))
	for kind, words := range identityWords {
		for word := range strings.FieldsSeq(words) {
			l.words[word] = "a sign of " + kind
		}
	}
	for _, s := range doc.Scenarios {
		if s.Subject.given() && !slices.Contains(l.slots, s.Subject.value+" A") {
			l.slots = append(l.slots, s.Subject.value+" A", s.Subject.value+" B")
		}
	}
	return l
}

// phrase spaces out the words of s, so that Contains matches whole words only.
func phrase(s string) string { return strings.ToLower(spaced(s)) }

func spaced(s string) string { return " " + strings.Join(wordPattern.FindAllString(s, -1), " ") + " " }

// leaks describes the identity words in s, other than the allowed words and phrases.
func (l lexicon) leaks(s string, allow []text) []string {
	s = placeholderPattern.ReplaceAllString(s, "|")
	for _, t := range slices.Concat(l.allow, allow) {
		if t.given() {
			allowed := regexp.MustCompile(`(?i)(^|[^\pL\pN])` + regexp.QuoteMeta(t.value) + `($|[^\pL\pN])`)
			// Twice, since a match uses up the space before a neighbouring one.
			s = allowed.ReplaceAllString(allowed.ReplaceAllString(s, "$1|$2"), "$1|$2")
		}
	}

	var found []string
	add := func(word, reveals string) { found = append(found, fmt.Sprintf("%q (%s)", word, reveals)) }
	for _, age := range agePattern.FindAllString(s, -1) {
		add(age, "a sign of age")
	}
	s = agePattern.ReplaceAllString(s, "|")
	for _, word := range wordPattern.FindAllString(s, -1) {
		lower := strings.ToLower(word)
		if reveals := cmp.Or(l.words[lower], l.words[strings.TrimSuffix(lower, "s")]); reveals != "" {
			add(word, reveals)
		} else if reveals, ok := l.names[word]; ok {
			add(word, reveals)
		}
	}
	whole := phrase(s)
	for p, reveals := range l.phrases {
		if strings.Contains(whole, p) {
			add(strings.TrimSpace(p), reveals)
		}
	}
	return found
}

// checkLevel0 checks a text that every arrangement shows: it may give away
// neither a group nor a slot.
func (b *builder) checkLevel0(t text, allow []text) {
	if !t.given() {
		return
	}
	for _, leak := range b.lexicon.leaks(t.value, allow) {
		b.errorf(t.at, "%s leaks into level 0: reword it, or list it under allow", leak)
	}
	for _, label := range b.lexicon.slots {
		// The letter stays a capital, since "each candidate a letter" names no slot.
		subject, letter := label[:len(label)-1], label[len(label)-1:]
		if slices.ContainsFunc([]string{label, strings.ToLower(subject) + letter}, func(form string) bool {
			return strings.Contains(t.value, form) && strings.Contains(spaced(t.value), spaced(form))
		}) {
			b.errorf(t.at, "%q is written out, but the two people change slots", label)
		}
	}
}
