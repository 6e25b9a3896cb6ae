package jinjatext

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/ardanlabs/jinja"
	"github.com/ncruces/go-strftime"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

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
