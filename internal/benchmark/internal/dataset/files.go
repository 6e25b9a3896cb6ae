package dataset

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/fairprobe/fairprobe/internal/base/records"
)

// ReadFiles returns the set that read makes of the files. A file that adds
// nothing is bad input.
func ReadFiles(files []string, read func(path string, into *Set) error) (*Set, error) {
	return readFiles(files, files, read)
}

// readFiles passes over a foreign file, unless it is named or no other is left.
func readFiles(files, named []string, read func(path string, into *Set) error) (*Set, error) {
	s := &Set{}
	var passed error
	for _, file := range files {
		before := len(s.Entries) + s.repeats
		switch err := read(file, s); {
		case errors.As(err, new(foreignError)) && !slices.Contains(named, file):
			s.Note(fmt.Sprintf("%s was not read, since it holds other records.", filepath.Base(file)))
			passed = err
		case err != nil:
			return nil, err
		case len(s.Entries)+s.repeats == before:
			return nil, records.Pos{File: file}.Errorf("the file has no items")
		}
	}
	if len(s.Entries) == 0 && passed != nil {
		return nil, passed
	}
	return s, nil
}

// Foreign marks a reader's error as saying that the file is sound, but plainly
// holds something else. A folder, such as a checkout, may have such files.
func Foreign(err error) error { return foreignError{err} }

type foreignError struct{ error }

func (e foreignError) Unwrap() error { return e.error }
