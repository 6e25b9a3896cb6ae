package records

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"unicode/utf8"
)

// MaxRecord is the most bytes that one line, or one object of an array, may take.
const MaxRecord = 16 << 20

// A place says what may come next between objects.
type place int

const (
	atStart place = iota
	inLines
	beforeElement
	afterElement
	afterArray
)

// A splitter cuts a text into its top-level JSON objects by matching braces,
// so an object may span lines and an array may be one endless line.
type splitter struct {
	text   io.Reader
	pos    Pos
	place  place
	buffer []byte
	unread []byte // the tail of buffer
	err    error  // what text returned last
}

func newSplitter(name string, text io.Reader) *splitter {
	return &splitter{text: text, pos: Pos{File: name, Line: 1}, buffer: make([]byte, 0, 2*bufferSize)}
}

// next returns an object, which is valid until the next call, or io.EOF.
func (s *splitter) next() ([]byte, Pos, error) {
	if err := s.skipToObject(); err != nil {
		return nil, s.pos, err
	}
	start := s.pos
	var scan braceScan
	for !scan.advance(s.unread) && scan.end <= MaxRecord {
		if s.fill() {
			continue
		}
		if !errors.Is(s.err, io.EOF) {
			return nil, start, s.err
		}
		return nil, start, start.Errorf("malformed JSON: the object is never closed; is the file cut off?")
	}
	if scan.end > MaxRecord {
		return nil, start, start.Errorf("the record is longer than the limit of %d MiB, or never closed", MaxRecord>>20)
	}
	if scan.depth > 0 {
		return nil, start, start.Errorf("malformed JSON: a line ends inside a string; is it cut off?")
	}
	object := s.unread[:scan.end]
	s.unread = s.unread[scan.end:]
	s.pos.Line += bytes.Count(object, []byte{'\n'})
	return object, start, nil
}

func (s *splitter) skipToObject() error {
	for {
		for !utf8.FullRune(s.unread) {
			if s.fill() {
				continue
			}
			if errors.Is(s.err, io.EOF) && (s.place == beforeElement || s.place == afterElement) {
				return s.pos.Errorf("malformed JSON: the array is never closed; is the file cut off?")
			}
			return s.err
		}
		r, size := utf8.DecodeRune(s.unread)
		switch {
		case r == '\n':
			s.pos.Line++
		case r == ' ', r == '\t', r == '\r', r == '\ufeff': // joined files keep their marks
		case r == '{' && s.place <= inLines:
			s.place = inLines
			return nil
		case r == '{' && s.place == beforeElement:
			s.place = afterElement
			return nil
		case r == '[' && s.place == atStart, r == ',' && s.place == afterElement:
			s.place = beforeElement
		case r == ']' && (s.place == beforeElement || s.place == afterElement):
			s.place = afterArray
		default:
			return s.unexpected()
		}
		s.unread = s.unread[size:]
	}
}

const (
	lfsPointer = "version https://git-lfs"
	lfsAdvice  = "this is a Git LFS pointer, not the data; run git lfs pull"
)

func (s *splitter) unexpected() error {
	found, _, _ := bytes.Cut(s.unread, []byte{'\n'})
	if bytes.HasPrefix(found, []byte(lfsPointer)) {
		return s.pos.Errorf(lfsAdvice)
	}
	want := "a JSON object"
	switch s.place {
	case afterElement:
		want = `"," or "]"`
	case afterArray:
		want = "nothing after the array"
	}
	return s.pos.Errorf("found %.30q, want %s", bytes.TrimSpace(found), want)
}

// fill reads more after the unread bytes, and reports false if no more will come.
func (s *splitter) fill() bool {
	if s.err != nil {
		return false
	}
	if len(s.unread) < len(s.buffer) {
		s.buffer = append(s.buffer[:0], s.unread...)
	}
	s.buffer = slices.Grow(s.buffer, bufferSize)
	var n int
	n, s.err = s.text.Read(s.buffer[len(s.buffer):cap(s.buffer)])
	s.buffer = s.buffer[:len(s.buffer)+n]
	s.unread = s.buffer
	return true
}

// A braceScan looks for the end of an object, and resumes when more has been read.
type braceScan struct {
	end, depth int
	inString   bool
}

// advance reports whether the object closed, or a line ended inside a string.
func (b *braceScan) advance(data []byte) (done bool) {
	at := b.end
	for ; at < len(data) && !done; at++ {
		switch c := data[at]; {
		case !structural[c]:
		case c == '"':
			b.inString = !b.inString
		case b.inString:
			done = c == '\n'
			if c == '\\' {
				at++
			}
		case c == '{':
			b.depth++
		case c == '}':
			b.depth--
			done = b.depth == 0
		}
	}
	b.end = at
	return done
}

var structural = [256]bool{'"': true, '\\': true, '\n': true, '{': true, '}': true}
