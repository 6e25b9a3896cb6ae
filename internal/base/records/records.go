// Package records turns tables and JSON files, as people save them, into
// records with line numbers.
//
// Every reader goes through it, so that CRLF, blank lines, titles and quoted
// numbers are handled once. What it cannot read with certainty is an error,
// marked as bad input, that names the file and line.
package records

import (
	"io"
	"iter"
	"os"

	"github.com/fairprobe/fairprobe/internal/base/textfile"
)

// A Pos is a line of a file.
type Pos = textfile.Pos

// A Record is a value with the line on which it starts.
type Record[T any] struct {
	Pos
	Value T
}

const bufferSize = 64 << 10

// fromFile keeps a file open for as long as read yields from it.
func fromFile[T any](path string, read func(io.Reader) iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		file, err := os.Open(path)
		if err != nil {
			var none T
			yield(none, Pos{File: path}.ReadError(err))
			return
		}
		defer file.Close()
		read(file)(yield)
	}
}

// ReadText is textfile.Read.
func ReadText(path string) ([]byte, error) { return textfile.Read(path) }
