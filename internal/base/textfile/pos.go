package textfile

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"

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

// ReadError words an error from opening, reading or decompressing the file.
func (p Pos) ReadError(err error) error {
	switch {
	case usererr.Is(err):
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return p.Errorf("the compressed file is cut off; download or copy it again")
	case errors.Is(err, gzip.ErrChecksum), errors.Is(err, gzip.ErrHeader):
		return p.Errorf("the compressed file is damaged (%w); download or copy it again", err)
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err // without the path again, and without the system call
	}
	return p.Errorf("%w", err)
}
