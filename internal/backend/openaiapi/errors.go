package openaiapi

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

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
