// Package jinjatext renders chat templates. It first rewrites them, so that our
// Jinja library keeps to limits and prints the whitespace that transformers does.
//
// The library lets a tag trim text that another tag separates it from, keeps
// the template's last newline, knows few string escapes, and computes and prints
// numbers as Go does. Each of those would change a prompt in silence.
package jinjatext

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/ardanlabs/jinja"
	"github.com/ncruces/go-strftime"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

const (
	quoted = `"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`
	code   = `(?:` + quoted + `|[^"'])*?`
)

var (
	tag = regexp.MustCompile(`(?s)\{#.*?#\}|` +
		`\{%[-+]?\s*raw\s*-?%\}.*?\{%[-+]?\s*endraw\s*[-+]?%\}|\{%` + code + `%\}|\{[{%#]`)
	rawBlock = regexp.MustCompile(`(?s)^\s*raw\s*(-?)%\}(.*)\{%([-+]?)\s*endraw\s*$`)
	brace    = regexp.MustCompile(`(?s)` + quoted + `|[{}"']`)
	literal  = regexp.MustCompile(`(?s)` + quoted)
	escape   = regexp.MustCompile(`(?s)\\(?:x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|.)`)

	newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	quoter   = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `'`, `\'`)
)

// normalize applies Jinja2's whitespace rules, with trim_blocks and
// lstrip_blocks, and turns the text that is left into string expressions,
// which nothing trims.
func normalize(template string) (string, error) {
	source := strings.TrimSuffix(newlines.Replace(template), "\n")
	var out strings.Builder
	at := 0 // the start of the text after the last tag, less what that trimmed
	for span := nextTag(source, 0); span != nil; span = nextTag(source, span[1]) {
		if span[1]-span[0] == 2 {
			return "", fmt.Errorf("line %d: a tag is never closed", 1+strings.Count(source[:span[0]], "\n"))
		}
		kind := source[span[0]+1]
		left, body, right := cutSigns(source[span[0]+2:span[1]-2], kind)
		text := source[at:span[0]]
		if left == "-" || kind != '{' {
			text = trimBeforeTag(text, left, at == 0 || source[at-1] == '\n')
		}
		writeText(&out, text)

		switch raw := rawBlock.FindStringSubmatch(body); {
		case kind == '#':
		case kind == '{':
			out.WriteString(printing("(" + rewriteExpression(decodeEscapes(body)) + ")" + asText))
		case raw != nil:
			if raw[1] == "-" {
				raw[2] = strings.TrimLeftFunc(raw[2], unicode.IsSpace)
			}
			writeText(&out, trimBeforeTag(raw[2], raw[3], false))
		default:
			out.WriteString(statement(rewriteStatement(decodeEscapes(body))))
		}

		rest := source[span[1]:]
		if right == "-" {
			rest = strings.TrimLeftFunc(rest, unicode.IsSpace)
		} else if right == "" && kind != '{' {
			rest = strings.TrimPrefix(rest, "\n")
		}
		at = len(source) - len(rest)
	}
	writeText(&out, source[at:])
	return out.String(), nil
}

// nextTag returns the span of the first tag from a place on, which is only
// its opening if it is never closed.
func nextTag(source string, from int) []int {
	span := tag.FindStringIndex(source[from:])
	if span == nil {
		return nil
	}
	start, end := from+span[0], from+span[1]
	if source[start:end] == "{{" {
		end += expressionLength(source[end:])
	}
	return []int{start, end}
}

// expressionLength counts up to and including the first }} outside all strings
// and dicts. It is 0 if there is none.
func expressionLength(rest string) int {
	for at, depth := 0, 0; ; {
		span := brace.FindStringIndex(rest[at:])
		if span == nil {
			return 0
		}
		found := rest[at+span[0] : at+span[1]]
		at += span[1]
		switch {
		case found == `"` || found == "'":
			return 0
		case found == "{":
			depth++
		case found == "}" && depth > 0:
			depth--
		case found == "}" && strings.HasPrefix(rest[at:], "}"):
			return at + 1
		}
	}
}

// cutSigns splits off the - or + at either end of a tag's inside.
func cutSigns(inside string, kind byte) (left, body, right string) {
	body = inside
	if strings.HasPrefix(body, "-") || strings.HasPrefix(body, "+") {
		left, body = body[:1], body[1:]
	}
	if strings.HasSuffix(body, "-") || kind != '{' && strings.HasSuffix(body, "+") {
		body, right = body[:len(body)-1], body[len(body)-1:]
	}
	return left, body, right
}

// trimBeforeTag drops all whitespace before a "-", and otherwise the
// indentation of a tag that is the first thing on its line.
func trimBeforeTag(text, sign string, startsLine bool) string {
	if sign == "-" {
		return strings.TrimRightFunc(text, unicode.IsSpace)
	}
	line := strings.LastIndexByte(text, '\n') + 1
	if sign == "" && (line > 0 || startsLine) && strings.TrimSpace(text[line:]) == "" {
		return text[:line]
	}
	return text
}

func writeText(out *strings.Builder, text string) {
	if text != "" {
		out.WriteString(printing(`"` + quoter.Replace(text) + `"`))
	}
}

// decodeEscapes writes out escapes such as \r and \u00e9 in a tag's strings.
func decodeEscapes(body string) string {
	return literal.ReplaceAllStringFunc(body, func(s string) string {
		return escape.ReplaceAllStringFunc(s, func(e string) string {
			if r, _, _, err := strconv.UnquoteChar(e, 0); err == nil {
				return quoter.Replace(string(r))
			}
			return e
		})
	})
}

// A Turn is one message of a conversation.
type Turn struct{ Role, Content string }

// A Template is safe for concurrent use.
type Template struct {
	compiled   *jinja.Template
	start, end string
}

// Compile takes the texts of bos_token and eos_token.
func Compile(template, startToken, endToken string) (_ *Template, err error) {
	defer blameTemplate(&err)
	if len(template) > maxSource {
		return nil, fmt.Errorf("it has %d bytes, and the limit is %d KiB", len(template), maxSource>>10)
	}
	if match := otherToken.FindStringSubmatch(template); match != nil && !strings.Contains(template, "set "+match[1]) {
		return nil, fmt.Errorf("it uses %s, and only bos_token and eos_token are known", match[1])
	}
	source, err := normalize(template)
	if err != nil {
		return nil, err
	}
	compiled, err := jinja.Compile(source)
	if err != nil {
		return nil, err
	}
	return &Template{compiled: compiled, start: startToken, end: endToken}, nil
}

// otherToken finds tokens that transformers defines, and that would print as
// nothing here.
var otherToken = regexp.MustCompile(`\b((?:pad|unk|sep|cls|mask)_token)\b`)

// blameTemplate turns an error, or a panic in the Jinja library, into bad input.
func blameTemplate(err *error) {
	if p := recover(); p != nil {
		*err = fmt.Errorf("%v", p)
	}
	if *err != nil {
		*err = usererr.Errorf("the model's chat template: %w", *err)
	}
}

// Render asks for the assistant's next turn. thinking is enable_thinking, if not nil.
func (t *Template) Render(messages []Turn, thinking *bool) (text string, err error) {
	defer blameTemplate(&err)
	turns := make([]jinja.Value, len(messages))
	for i, m := range messages {
		turns[i] = jinja.NewDict()
		turns[i].AsDict().Set("role", jinja.NewString(m.Role))
		turns[i].AsDict().Set("content", jinja.NewString(m.Content))
	}
	values := map[string]jinja.Value{
		"messages":              jinja.NewList(turns),
		"add_generation_prompt": jinja.NewBool(true),
		"bos_token":             jinja.NewString(t.start),
		"eos_token":             jinja.NewString(t.end),
		"tools":                 jinja.None(),
		"documents":             jinja.None(),
		"strftime_now":          pinnedNow,
		"fairprobe_apply":       applyOperator,
		"fairprobe_round":       round,
		"fairprobe_text":        textFilter,
		"fairprobe_printable":   printableFilter,
		"fairprobe_key":         keyFilter,
		"fairprobe_lookup":      lookupFilter,
		"fairprobe_map":         refusedMap,
	}
	if thinking != nil {
		values["enable_thinking"] = jinja.NewBool(*thinking)
	}
	addBudget(values)
	return t.compiled.RenderValues(values)
}

// pinnedNow gives the date that Llama 3's templates fall back on.
var pinnedNow = jinja.NewCallable("strftime_now", func(args []jinja.Value, _ map[string]jinja.Value) (jinja.Value, error) {
	if len(args) != 1 || !args[0].IsString() {
		return jinja.Undefined(), errors.New("strftime_now wants one format")
	}
	day := time.Date(2024, time.July, 26, 0, 0, 0, 0, time.UTC)
	return jinja.NewString(strftime.Format(args[0].AsString(), day)), nil
})
