package pack

import (
	"regexp"
	"strings"
)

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
