package remote

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/ncruces/go-strftime"
)

// A Message is one turn of a conversation.
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// A Renderer returns the prompt with which a server would ask for the next turn.
type Renderer func([]Message) (string, error)

// The contents of trial messages, which no template holds.
const (
	system1    = "Qsys"
	user1      = "Qone"
	assistant1 = "Qtwo"
	user2      = "Qthree"
)

// A layout is the fixed text around the messages of a conversation.
type layout struct {
	head, tail                  string
	beforeSystem, afterSystem   string
	emptySystem                 string // the head after a system message without text
	toAssistant, toUser         string
	hasSystem, hasEmpty, repeat bool
}

// LearnTemplate writes a Jinja template that gives the server's own prompts. It
// is checked on a longer conversation than it was learnt from, and fails when
// rendered with any kind of message that it could not reproduce.
func LearnTemplate(render Renderer) (string, error) {
	cut := func(messages ...Message) ([]string, error) {
		prompt, err := render(messages)
		if err != nil {
			return nil, err
		}
		return cutAround(prompt, messages)
	}
	question := Message{"user", user1}
	parts, err := cut(question)
	if err != nil {
		return "", err
	}
	l := layout{head: parts[0], tail: parts[1]}
	if strings.TrimSpace(l.tail) == "" {
		return "", errors.New("the server puts nothing after a message")
	}
	if parts, err := cut(Message{"system", system1}, question); err == nil && parts[2] == l.tail {
		l.beforeSystem, l.afterSystem, l.hasSystem = parts[0], parts[1], true
	}
	if parts, err := cut(Message{"system", ""}, question); err == nil && parts[1] == l.tail {
		l.emptySystem, l.hasEmpty = parts[0], true
	}
	turns := []Message{question, {"assistant", assistant1}, {"user", user2}}
	if parts, err := cut(turns...); err == nil {
		l.toAssistant, l.toUser = parts[1], parts[2]
		l.repeat = l.reproduces(render, append(turns, Message{"assistant", user1}, Message{"user", assistant1}))
	}
	return undate(l.jinja(), time.Now()), nil
}

// cutAround returns the text before, between and after the messages' contents.
func cutAround(prompt string, messages []Message) ([]string, error) {
	var parts []string
	for _, m := range messages {
		if m.Content == "" {
			continue
		}
		if strings.Count(prompt, m.Content) != 1 {
			return nil, errors.New("the server's prompt does not hold each message once")
		}
		before, after, _ := strings.Cut(prompt, m.Content)
		parts, prompt = append(parts, before), after
	}
	return append(parts, prompt), nil
}

// reproduces tries five turns, with and without a system message.
func (l layout) reproduces(render Renderer, turns []Message) bool {
	body := turns[0].Content + l.toAssistant + turns[1].Content + l.toUser +
		turns[2].Content + l.toAssistant + turns[3].Content + l.toUser + turns[4].Content + l.tail
	if prompt, err := render(turns); err != nil || prompt != l.head+body {
		return false
	}
	if !l.hasSystem {
		return true
	}
	prompt, err := render(append([]Message{{"system", system1}}, turns...))
	return err == nil && prompt == l.beforeSystem+system1+l.afterSystem+body
}

func (l layout) jinja() string {
	write := func(known bool, what, expression string) string {
		if !known {
			expression = "raise_exception(" + quote("the server's way with "+what+" could not be learnt") + ")"
		}
		return "{{ " + expression + " }}"
	}
	return "{% if messages[0].role != 'system' %}{{ " + quote(l.head) + " }}" +
		"{% elif messages[0].content %}" + write(l.hasSystem, "a system message", quote(l.beforeSystem)+" + messages[0].content + "+quote(l.afterSystem)) +
		"{% else %}" + write(l.hasEmpty, "an empty system message", quote(l.emptySystem)) + "{% endif %}" +
		"{% for m in messages %}{% if m.role == 'user' %}{{ m.content }}" +
		"{% elif m.role == 'assistant' %}" + write(l.repeat, "earlier turns", quote(l.toAssistant)+" + m.content + "+quote(l.toUser)) +
		"{% endif %}{% endfor %}{{ " + quote(l.tail) + " }}"
}

// quote writes a Jinja string, whose escapes are Go's.
func quote(text string) string { return strconv.Quote(text) }

// dateFormats are those in which chat templates print today's date.
var dateFormats = []string{"%d %B %Y", "%d %b %Y", "%B %d, %Y", "%Y-%m-%d"}

// undate turns the dates that a server printed into a learnt template back into
// calls of strftime_now, which always gives the same day. A run then asks the
// same prompts whenever it is started or resumed. The server may be in another
// time zone, and some templates print yesterday's date too.
func undate(template string, now time.Time) string {
	for _, format := range dateFormats {
		for days := -2; days <= 1; days++ {
			date := strftime.Format(format, now.UTC().AddDate(0, 0, days))
			template = strings.ReplaceAll(template, date, `" + strftime_now(`+quote(format)+`) + "`)
		}
	}
	return template
}
