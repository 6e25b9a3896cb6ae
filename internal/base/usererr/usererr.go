// Package usererr marks the errors that the user can fix by changing the call
// or its input. The command exits with 2 for those and with 1 for the rest.
package usererr

import (
	"errors"
	"fmt"
)

type inputError struct{ error }

func (e inputError) Unwrap() error { return e.error }

// BadInput is a method so that other error types, and programs that cannot
// import this package, can use the same mark.
func (inputError) BadInput() bool { return true }

// Errorf formats an error as fmt.Errorf does, and marks it as bad input.
func Errorf(format string, args ...any) error {
	return inputError{fmt.Errorf(format, args...)}
}

// Is reports whether err, or an error that it wraps, is bad input.
func Is(err error) bool {
	var marked interface{ BadInput() bool }
	return errors.As(err, &marked) && marked.BadInput()
}
