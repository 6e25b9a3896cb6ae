package openaiapi

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// A reply is a completion of either kind, or one chunk of it.
type reply[Choice any] struct {
	ID      string   `json:"id"`
	Object  string   `json:"object"`
	Created int64    `json:"created"`
	Model   string   `json:"model"`
	Choices []Choice `json:"choices"`
	Usage   *usage   `json:"usage,omitempty"`
}

func newReply[Choice any](idPrefix, object, model string, u *usage) reply[Choice] {
	return reply[Choice]{ID: idPrefix + rand.Text(), Object: object, Created: time.Now().Unix(), Model: model, Usage: u}
}

// delivery says how a reply is to be sent.
type delivery struct{ stream, streamUsage bool }

func (p *params) delivery() delivery {
	d := delivery{stream: p.flag("stream")}
	p.object("stream_options", func(options *params) { d.streamUsage = options.flag("include_usage") })
	return d
}

// send writes the reply whole, or as server-sent events with a choice each.
func (r reply[Choice]) send(w http.ResponseWriter, d delivery) error {
	if !d.stream {
		return writeJSON(w, http.StatusOK, r)
	}
	var chunks []reply[Choice]
	for i := range r.Choices {
		chunk := r
		chunk.Choices, chunk.Usage = r.Choices[i:i+1], nil
		chunks = append(chunks, chunk)
	}
	if d.streamUsage {
		r.Choices = []Choice{}
		chunks = append(chunks, r)
	}
	var events bytes.Buffer
	for _, chunk := range chunks {
		events.WriteString("data: ")
		if err := encode(&events, chunk); err != nil {
			return err
		}
		events.WriteString("\n")
	}
	events.WriteString("data: [DONE]\n\n")
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = events.WriteTo(w) // If this fails, the client has gone.
	return nil
}

func writeJSON[T any](w http.ResponseWriter, status int, body T) error {
	var text bytes.Buffer
	if err := encode(&text, body); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = text.WriteTo(w) // If this fails, the client has gone.
	return nil
}

// encode writes one line, and leaves a token such as <|im_end|> readable.
func encode[T any](to *bytes.Buffer, value T) error {
	encoder := json.NewEncoder(to)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// An apiError is OpenAI's error object.
type apiError struct {
	status  int
	Message string  `json:"message"`
	Type    string  `json:"type"`
	Param   *string `json:"param"`
	Code    *string `json:"code"`
}

func (e *apiError) Error() string { return e.Message }

func refusal(status int, code, param, format string, args ...any) error {
	return &apiError{
		status: status, Message: fmt.Sprintf(format, args...),
		Type: "invalid_request_error", Param: orNull(param), Code: orNull(code),
	}
}

func invalid(param, format string, args ...any) error {
	return refusal(http.StatusBadRequest, "invalid_value", param, format, args...)
}

func unsupported(param, format string, args ...any) error {
	return refusal(http.StatusBadRequest, "unsupported_parameter", param, format, args...)
}

func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// A requestError is the backend's error in one request of a call.
type requestError struct {
	index int
	cause *infer.Error
}

func (e *requestError) Error() string { return e.cause.Message }

// attribute ties the error of one request to the parameter that it came from, whose
// elements made perPrompt requests each.
func attribute(err error, param string, prompts, perPrompt int) error {
	e, ok := errors.AsType[*requestError](err)
	if !ok {
		return err
	}
	where := param
	if prompts > 1 {
		where = fmt.Sprintf("%s[%d]", param, e.index/perPrompt)
	}
	switch e.cause.Kind {
	case infer.ErrorTooLong:
		return refusal(http.StatusBadRequest, "context_length_exceeded", param, "%s: %v", where, e)
	case infer.ErrorInvalid:
		return invalid(param, "%s: %v", where, e)
	}
	return fmt.Errorf("%s: %w", where, e)
}

func writeError(w http.ResponseWriter, err error) {
	if usererr.Is(err) {
		err = invalid("", "%v", err)
	}
	e, ok := errors.AsType[*apiError](err)
	if !ok {
		e = &apiError{status: http.StatusInternalServerError, Message: err.Error(), Type: "server_error"}
	}
	_ = writeJSON(w, e.status, struct { // Strings always encode.
		Error *apiError `json:"error"`
	}{e})
}
