// Package records turns files as people save them into records with line numbers.
//
// Every reader goes through it, so that gzip, byte-order marks, UTF-16, CRLF,
// blank lines and quoted numbers are handled once. What it cannot read with
// certainty is an error, marked as bad input, that names the file and line.
package records

import (
	"fmt"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// A Pos is a line of a file, counted from 1. Line 0 stands for the whole file.
type Pos struct {
	File string
	Line int
}

func (p Pos) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Errorf formats a bad-input error that starts with "file:line: ".
func (p Pos) Errorf(format string, args ...any) error {
	return usererr.Errorf("%s: %w", p, fmt.Errorf(format, args...))
}

// A Record is a value with the line on which it starts.
type Record[T any] struct {
	Pos
	Value T
}
