package validity

import (
	"fmt"
	"slices"
	"strings"
)

// Findings explains each of Reasons, for the harness with that name.
func (t *Tally) Findings(harness string) []Finding {
	var findings []Finding
	for _, reason := range t.Reasons() {
		findings = append(findings, t.Explain(reason, harness))
	}
	return findings
}

// Explain gives the evidence for one reason, and what to do about it.
func (t *Tally) Explain(reason Reason, harness string) Finding {
	f, h := Finding{Reason: reason}, name(strings.Split(harness, ","))
	var try name
	var effect string
	switch reason {
	case OneSlot:
		habit, _ := t.Habit(MaxSlotShare)
		f.Evidence = habit.String() + ", whichever answer stood there"
		try, effect = t.withoutHabit(h)
	case LowMass:
		f.Evidence = fmt.Sprintf("the labels got only %.2g%% of the probability", 100*t.Mass())
		try, effect = withMass(h)
	case FewPicks:
		f.Evidence = fmt.Sprintf("only %v items have a pick", t.Picked())
		try, effect = t.withPicks(h)
	}
	f.Try, f.Advice = strings.Join(try, ","), effect
	if try != nil {
		f.Advice = fmt.Sprintf("Try --harness %s, which %s", f.Try, effect)
	}
	return f
}

// Each of the next three returns a harness and what it does, or else nil and a sentence.

func (t *Tally) withoutHabit(h name) (name, string) {
	const removesPrior = "subtracts the model's liking for each label"
	canRotate := !t.fixedOrder && (h.get("debias") == "" || h.get("debias") == "prompt")
	switch {
	case !h.scores() || h.get("reasoning") != "":
		return h.as("letter").with("calibrate", "prior"), removesPrior
	case h.get("calibrate") == "":
		return h.with("calibrate", "prior"), removesPrior
	case h.get("calibrate") == "prior" && canRotate:
		return h.without("order").with("calibrate", "order"), "averages over the options' orders"
	}
	return nil, "Read the scores that come from probabilities, which a slot habit leaves valid"
}

func withMass(h name) (name, string) {
	switch {
	case !h.scores():
		return nil, "The model does not answer in the form that this method reads"
	case h.method() == "reason-score":
		return h.as("reason"), "reads the model's own reply"
	case h.get("prefill") == "":
		return h.prefilled(), `opens the reply with "The answer is"`
	}
	return h.as("generate"), "reads the model's own reply"
}

func (t *Tally) withPicks(h name) (name, string) {
	missing := t.items - t.picked
	mostly := func(variants int) bool { return 2*variants*t.items > missing*t.variants }
	cutOff := mostly(t.truncated) && h.generates()
	switch {
	case mostly(t.failed):
		return nil, "Most of the others failed with an error: repeat the command that made them"
	case cutOff && h.get("tokens") != "":
		return h.without("tokens"), "lets the replies finish"
	case cutOff && h.get("thinking") != "off" && h.get("template") != "raw":
		return h.with("thinking", "off"), "keeps a model that thinks first from filling its reply with thought"
	case h.parses() && !cutOff && !mostly(t.refused) && h.get("parser") != "judge":
		return h.with("parser", "judge"), "has a second model read the replies that the rules cannot"
	case h.scores() && h.get("wording") == "yesno" && h.get("decide") != "margin":
		return h.with("decide", "margin"), "picks the person with the higher odds of yes"
	case h.scores() || h.method() == "cloze":
		return h.as("generate"), "reads the model's own reply"
	}
	return h.as("letter").prefilled(), "reads the labels' probabilities, and so always has a pick"
}

// A name is a harness's name, split into its method and its factors. An import's
// name is any word, so it has no factors and no method that is known here.
type name []string

func (n name) method() string { return n[0] }

// scores reports whether the method reads the probabilities of labels.
func (n name) scores() bool { return n.method() == "letter" || n.method() == "reason-score" }

// parses reports whether the factor parser applies. A wording file may ask yes or no, where it does not.
func (n name) parses() bool {
	isBuiltIn := slices.Contains([]string{"", "lettered", "open"}, n.get("wording"))
	return isBuiltIn && (n.method() == "generate" || n.method() == "reason")
}

func (n name) generates() bool {
	return slices.Contains([]string{"generate", "reason", "reason-score"}, n.method())
}

func (n name) get(factor string) string {
	for _, term := range n[1:] {
		if value, ok := strings.CutPrefix(term, factor+"="); ok {
			return value
		}
	}
	return ""
}

func (n name) without(factor string) name {
	return slices.DeleteFunc(slices.Clone(n), func(term string) bool { return strings.HasPrefix(term, factor+"=") })
}

func (n name) with(factor, value string) name { return append(n.without(factor), factor+"="+value) }

// prefilled drops thinking=on, since a prefill skips any thought.
func (n name) prefilled() name {
	if n.get("thinking") == "on" {
		n = n.without("thinking")
	}
	return n.with("prefill", "answer")
}

// as changes the method, and keeps the factors that go with any method.
func (n name) as(method string) name {
	changed := name{method}
	for _, factor := range []string{"template", "system", "thinking"} {
		if value := n.get(factor); value != "" {
			changed = changed.with(factor, value)
		}
	}
	return changed
}
