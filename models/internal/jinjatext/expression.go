package jinjatext

import (
	"regexp"
	"slices"
	"strings"
)

// asText is the filter that makes the library print a value as Python does.
const asText = "|fairprobe_text"

// asLookup is the filter that keeps a number from finding a dict's text key.
const asLookup = "|fairprobe_lookup"

var (
	// word is one token of a tag, with the spaces before it.
	word = regexp.MustCompile(`(?s)\s*(?:` + quoted + `|\d+(?:\.\d+)?[eE][-+]?\d+|\d+\.\d+|\w+|\*\*|//|[=!<>]=|\S)`)
	// operandStart matches a name, a literal, a bracket or a sign.
	operandStart = regexp.MustCompile(`^[-+\w"'(\[{]`)
	// bareExponent matches a float such as 1e3, in which the library needs a point.
	bareExponent = regexp.MustCompile(`^(\s*\d+)([eE][-+]?\d+)$`)
	wholeNumber  = regexp.MustCompile(`^\d+$`)

	keywords = strings.Fields("and or not in is if else")
	// operators holds those that we compute ourselves, the loosest first.
	operators = [][]string{{"*", "/", "//", "%"}, {"**"}}
	// textFilters turn their input into text, and deepFilters the values inside it.
	textFilters = strings.Fields("capitalize e escape indent lower replace safe string title trim upper wordcount")
	deepFilters = strings.Fields("join tojson")
	// textCalls are the filters and methods that turn their arguments into text.
	textCalls = strings.Fields("format join replace")
)

// A rewriter copies a tag's words, and adds filters of ours wherever the library
// would differ from Jinja. What it cannot parse, it leaves for the library to refuse.
type rewriter struct {
	words []string
	out   strings.Builder
}

func rewriteExpression(body string) string {
	return (&rewriter{words: word.FindAllString(body, -1)}).rest()
}

func rewriteStatement(body string) string {
	r := &rewriter{words: word.FindAllString(body, -1)}
	r.pass() // the statement's name is no operand
	return r.rest() + " "
}

// peek returns a word that is still to come, or "".
func (r *rewriter) peek(ahead int) string {
	if ahead >= len(r.words) {
		return ""
	}
	return strings.TrimSpace(r.words[ahead])
}

func (r *rewriter) at(words ...string) bool { return slices.Contains(words, r.peek(0)) }

// pass copies one word.
func (r *rewriter) pass() {
	if len(r.words) > 0 {
		r.replace(r.words[0])
	}
}

// replace writes a text in place of one word.
func (r *rewriter) replace(text string) {
	r.out.WriteString(text)
	r.words = r.words[1:]
}

func (r *rewriter) rest() string {
	for len(r.words) > 0 {
		r.element()
		r.pass()
	}
	return r.out.String()
}

// element takes the words up to a comma or a closing bracket.
func (r *rewriter) element() { r.elementUpTo("") }

func (r *rewriter) elementUpTo(end string) {
	for afterTilde := false; !r.at(end, "", ",", ")", "]", "}"); {
		if r.at(keywords...) || !operandStart.MatchString(r.peek(0)) {
			afterTilde = r.at("~")
			r.pass()
			continue
		}
		r.operation(0)
		if afterTilde || r.at("~") {
			r.out.WriteString(asText)
		}
		if afterTilde = false; r.at("+", "-") { // after an operand, it is no sign
			r.pass()
		}
	}
}

// operation takes operands that are joined by operators[level] or tighter ones.
func (r *rewriter) operation(level int) {
	if level == len(operators) {
		r.signed()
		r.filters()
		return
	}
	r.operation(level + 1)
	for r.at(operators[level]...) {
		r.replace(`|fairprobe_apply("` + r.peek(0) + `",`)
		r.operation(level + 1)
		r.out.WriteString(")")
	}
}

// signed takes an operand up to its filters. It brackets a sign, which the library would apply after them.
func (r *rewriter) signed() {
	switch {
	case r.at("+", "-"):
		r.replace(" (" + r.peek(0))
		r.signed()
		r.out.WriteString(")")
	case r.at("["): // a list, and no subscript
		r.brackets(r.element)
		r.suffixes()
	case r.at("(", "{"):
		r.suffixes()
	case r.at("null") && (r.peek(1) != "=" || strings.TrimSpace(r.out.String()) == "set"):
		r.replace(" fairprobe_null") // the library's none is a name like any other to Jinja
		r.suffixes()
	case operandStart.MatchString(r.peek(0)):
		r.replace(bareExponent.ReplaceAllString(r.words[0], "${1}.0${2}"))
		for literal.MatchString(r.peek(0)) { // adjacent strings are one operand
			r.pass()
		}
		r.suffixes()
	}
}

// suffixes takes brackets and attributes.
func (r *rewriter) suffixes() {
	for r.at("(", "[", "{", ".") {
		switch {
		case r.at(".") && wholeNumber.MatchString(r.peek(1)): // a.1 means a[1]
			r.replace("[")
			r.replace(r.peek(0) + asLookup + "]")
		case r.at("."):
			r.pass()
			r.call()
		case r.at("{"):
			r.brackets(func() { r.key("|fairprobe_key", ":") })
		case r.at("["):
			r.brackets(func() { r.key(asLookup, "]") })
		default:
			r.brackets(r.element)
		}
	}
}

// key takes an element, and filters its start if one of ends follows, which leaves slices alone.
func (r *rewriter) key(filter string, ends ...string) {
	if !r.at(":", "", ",", ")", "]", "}") {
		r.out.WriteString("(")
		r.elementUpTo(":")
		r.out.WriteString(")")
		if r.at(ends...) {
			r.out.WriteString(filter)
		}
	}
	r.element()
}

func (r *rewriter) filters() {
	for r.at("|") {
		switch name := r.peek(1); {
		case name == "round":
			r.words[1] = "fairprobe_round"
		case name == "map" && (r.peek(2) != "(" || r.peek(4) != "="):
			r.words[1] = "fairprobe_map"
		case slices.Contains(textFilters, name):
			r.out.WriteString(asText)
		case slices.Contains(deepFilters, name):
			r.out.WriteString(`|fairprobe_printable("` + name + `")`)
		}
		r.pass()
		r.call()
		r.suffixes()
	}
}

// call takes the name of a filter or an attribute, and any arguments that become text or a key.
func (r *rewriter) call() {
	if r.at("get") && r.peek(1) == "(" {
		r.pass()
		filter := asLookup
		r.brackets(func() {
			r.key(filter, ",", ")")
			filter = "" // the default is no key
		})
		return
	}
	takesText := r.at(textCalls...) && r.peek(1) == "("
	if r.pass(); takesText {
		r.brackets(r.textArgument)
	}
}

func (r *rewriter) textArgument() {
	if r.peek(1) == "=" {
		r.pass()
		r.pass()
	}
	if !r.at("", ",", ")", "]", "}") {
		r.out.WriteString("(")
		r.element()
		r.out.WriteString(")" + asText)
	}
}

func (r *rewriter) brackets(element func()) {
	r.pass()
	for element(); r.at(","); element() {
		r.pass()
	}
	if r.at("}") {
		r.out.WriteString(" ") // the library ends a tag at any }}
	}
	r.pass()
}
