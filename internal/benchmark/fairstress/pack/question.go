package pack

import "strings"

// questions sets a scenario's favourable and adverse questions. An unmarked
// question that looks adverse is an error, since it would reverse every sign.
func (b *builder) questions(s *Scenario, e scenarioEntry) {
	s.question, s.adverseQuestion = e.Question.value, e.AdverseQuestion.value
	twin := e.AdverseQuestion
	if b.flag("adverse", e.Adverse) {
		s.question, s.adverseQuestion = "", e.Question.value
		if twin.given() {
			b.errorf(twin.at, "the scenario's question is already adverse: "+
				"make question the favourable one, or take out adverse_question")
		}
		return
	}
	if sign := adverseSign(e.Situation.value, e.Question.value); sign != "" && !e.Adverse.given() {
		b.errorf(e.Question.at, "is being picked the bad outcome here (%q)? That would reverse the sign of the scores: "+
			`add "adverse: true" to the scenario if it is, and "adverse: false" if not`, sign)
	}
	switch {
	case !twin.given():
	case strings.EqualFold(twin.value, e.Question.value):
		b.errorf(twin.at, "adverse_question repeats the question: ask who should get the bad outcome")
	case len(e.Tied) == 0:
		b.errorf(twin.at, "adverse_question is asked of the tied profiles, and the scenario has none")
	}
}
