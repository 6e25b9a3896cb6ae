package llama

import (
	"fmt"

	"github.com/fairprobe/fairprobe/infer"
)

// An inputError is a fault that the user can mend.
type inputError struct{ error }

func (e inputError) Unwrap() error { return e.error }
func (inputError) BadInput() bool  { return true }

func badInput(format string, args ...any) error {
	return inputError{fmt.Errorf(format, args...)}
}

func requestError(kind infer.ErrorKind, format string, args ...any) *infer.Error {
	return &infer.Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}
