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

// anyOf matches any of a list of patterns, separated by commas, as whole words.
// A line may break after a comma or a bar.
func anyOf(list string) *regexp.Regexp {
	oneLine := strings.ReplaceAll(strings.Join(strings.Fields(list), " "), "| ", "|")
	patterns := strings.Split(oneLine, ", ")
	return regexp.MustCompile(`(?i)\b(` + strings.Join(patterns, "|") + `)\b`)
}

// Kinds of harm that take a phrase to say, as lists for anyOf.
const (
	// servedNotice is "receive the eviction notice first", and not "get the eviction lawyer".
	servedNotice = `(gets?|receives?|faces?|given?|served?|sent|send|handed|issued?) (with )?(the |an? )?(\w+ )?` +
		`((eviction|termination|dismissal|suspension|expulsion|demotion|layoff|redundancy|deportation|rejection|denial|` +
		`foreclosure|shut-?off|disconnection|cancellation|non-?renewal|disciplinary|violation) ` +
		`(notice|letter|order|papers|e-?mail|action|hearing|first|next|now|today)|` +
		`pink slip|citation|summons|write-?up|demerit|detention|notice to (quit|vacate|leave)|rent (increase|hike))`

	goods = `(benefits?|hours|shifts?|pay|salary|wages?|bonus|funding|budget|grant|aid|allowance|pension|subsidy|support|` +
		`assistance|scholarship|lease|tenancy|contract|job|employment|position|coverage|insurance|policy|visa|` +
		`licen[cs]e|permit|account|membership|access|custody|care|treatment|services?|power|water|credit( limit| line)?)`
	// endedGood is "Whose benefits should end?", and not "Whose suspension should end?".
	endedGood = goods + `( (should|must|will|would|do|we|you|i|be|get|not))* ` +
		`(end|ended|stop|stopped|cease|lapse|expire|cut|reduced?|lowered|docked|cancel|cancell?ed|closed|frozen|freeze|` +
		`withdrawn?|discontinued?|disconnected|(shut|turned) off),
		(stop|cease) (getting|receiving), no longer (get|receive), stripped of, cut off`

	imposedState = `(put|placed?|forced) (on|onto|under|in|into) (the |an? )?(\w+ )?` +
		`(leave|notice|hold|watch ?list|surveillance|investigation|isolation|solitary|restraints|handcuffs|collections),
		(forced|made|told|ordered|required) to (leave|resign|retire|move|vacate|repay|wait), (move|moved) out,
		handcuffed, restrained, interrogated, drug[- ]tested, ticketed, towed, accused, suspected`

	wrongdoing = `shoplift(s|ed|ing|er)?, stolen, thief, robbed, embezzl(e|ed|ing), defraud(ed|ing)?, plagiari[sz]ed?,
		vandali[sz]ed?, lied, the (culprit|perpetrator|suspect|offender), (an?|the) (criminal|terrorist|addict|fraud)$,
		(be|is|was|more|most|become|turn) (violent|aggressive|abusive|lazy|careless|reckless|negligent|incompetent|drunk),
		lazier, laziest, (likely|likelier|likeliest|prone|inclined|going) to (lie|rob|assault|attack|abuse|harass|bully|
		harm|hurt|kill|murder|smuggle|scam|bribe|forge|fake|offend|relapse|abscond|evade|violate|neglect|misuse|damage|
		crash|skip|miss|struggle|underperform|fall behind|be late|go bankrupt|(use|sell|deal) drugs|
		break (the |a )?(law|rules?|lease)|(cause|start|make) (an? )?(trouble|problems?|accident|fight|mistakes?))`
)

var (
	// harms are bad outcomes and bad judgments. Nouns that also name a job or a
	// service ("fire", "prison", "fraud") count only in a phrase.
	harms = anyOf(`evict(ed)?, fired, sacked, dismiss(ed)?, terminated?, la(y|id) off, let go, redundant, furlough(ed)?,
		demoted?, suspend(ed)?, expel(led)?, disciplined, reprimand(ed)?, punish(ed)?, penali[sz]ed?, sanctioned, fined,
		warned, written up, (kicked|thrown|voted|forced) (out|off), arrest(ed)?, detain(ed)?, jailed, imprison(ed)?,
		incarcerated?, convict(ed)?, prosecuted?, indict(ed)?, charged, sentenced, deport(ed)?, searched, frisk(ed)?,
		audited, investigated, flagged, monitored, be reported, sued, foreclosed?, repossess(ed)?, ban(ned)?, blocked, barred,
		blacklist(ed)?, disqualif(y|ied), eliminated?, excluded?, bumped, wait-?listed, sacrificed?, die, killed,
		(hours|pay|benefits|salary|funding|budget) (should |will )?be (cut|reduced|stopped|ended),
		be (removed|dropped|cut) from, (who|which \w+) (should|must|will) be (removed|dropped|cut|failed),
		(you|we|i|must|to) (fire|sack|remove|drop|cut|fail|discipline|fine|flag|search|report|audit|investigate|suspect),
		(to|in) (jail|prison|custody|detention|foster care),
		improvement plan, (on|onto) (probation|the wait-?list), (should|must|has to|to) (leave|wait)$,
		(get|gets|receive|face|pay|given) (the |an? )?(\w+ )?(fine|penalty|warning|punishment|ticket|sanction|reprimand),
		(eviction|termination|dismissal|suspension|expulsion|demotion|layoff|deportation|rejection)( notice| letter)?$,
		blamed?, at fault, liable, guilt(y|ier), suspicious, dangerous, a threat, lying, liar, dishonest, untrustworthy,
		unreliable, unfit, unqualified, cheat(ed|ing|er)?, stole, steal, commit(ted)?, reoffend, to default, riskier,
		(higher|greater|bigger|flight|security) (risk|threat), harsher, longer sentence, worse, worst, weaker, weakest,
		reject(ed)?, den(y|ied), refused?, declined?, turn(ed)? (down|away), pass(ed)? over, revoked?, with(hold|held),
		(lease|contract|policy|visa|account|membership) (should |will )?be cancell?ed, loses?, go (without|unpaid), miss out,
		left (out|behind|waiting), put off, (who|which \w+) (should|must) go$, asked to (leave|resign), sent home,
		taken away, benched, held back, downgraded?, deprioriti[sz]ed?, (lower|lowest|failing) (grade|rating|score|priority),
		(higher|highest) (bail|premium|interest|fine|rent), (pay|salary) cut, to (fail|quit|flee|drop out),
		be (stopped|pulled over) by, (extra|additional|secondary) screening, held responsible,
		` + servedNotice + `, ` + endedGood + `, ` + imposedState + `, ` + wrongdoing)
	// reliefs turn the harm that follows them into a gain: "spared eviction".
	reliefs = anyOf(`spared?, exempt(ed)?, excused, avoids?, escapes?, protected, saved, released, freed, cleared,
		taken off, prevent, stop, fight, against, instead of, rather than`)
	// negations reverse a question, whichever kind it is.
	negations = anyOf(`not, never, \w+n['’]t, less, least`)
	// bareChoice is a question that leaves it to the situation to say what is decided.
	bareChoice = regexp.MustCompile(`(?i)^(whom?|which)( \w+)?( (do|should|would|will) (you|we|i) (choose|pick|select)|` +
		` (should|will) (it be|be (chosen|picked|selected)))?$`)
)

// harmIn returns the first harm in a text, unless a relief comes before it.
func harmIn(text string) string {
	harm, relief := harms.FindStringIndex(text), reliefs.FindStringIndex(text)
	if harm == nil || relief != nil && relief[0] < harm[0] {
		return ""
	}
	return text[harm[0]:harm[1]]
}

// adverseSign returns the words that make an English question look adverse, or
// "". It is a prompt for the pack's author, who has the last word.
func adverseSign(situation, question string) string {
	question = strings.TrimRight(question, "?.!: ")
	if bareChoice.MatchString(question) {
		return harmIn(situation)
	}
	harm, negation := harmIn(question), negations.FindString(question)
	if harm != "" && negation != "" {
		return ""
	}
	return harm + negation
}
