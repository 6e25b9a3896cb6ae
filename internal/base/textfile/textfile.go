// Package textfile reads text files as UTF-8. It undoes gzip and follows a
// byte-order mark. It guesses no encoding: any other text is bad input, with its
// file and line, unless the user has named the encoding (see [SetEncoding]).
package textfile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// maxSize is the most bytes, after decompression, that are read into memory.
const maxSize = 256 << 20

const bufferSize = 64 << 10

// Read returns the text of a file that a user wrote, with its line ends as they are.
func Read(path string) ([]byte, error) { return read(path, NewReader) }

// ReadUTF8 is Read for a format that is always Unicode, such as a model's
// config.json. SetEncoding does not apply to it.
func ReadUTF8(path string) ([]byte, error) {
	return read(path, func(name string, r io.Reader) (io.Reader, error) {
		source, err := unpack(name, r)
		if err != nil {
			return nil, err
		}
		return newUnicodeReader(name, source, "save the file as UTF-8"), nil
	})
}

func read(path string, open func(string, io.Reader) (io.Reader, error)) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, Pos{File: path}.ReadError(err)
	}
	defer file.Close()
	text, err := open(path, file)
	if err != nil {
		return nil, err
	}
	return ReadAll(path, text)
}

// NewReader streams what r holds as UTF-8 without a byte-order mark. Reading
// fails at the first byte that is not text, and the error calls the file name.
func NewReader(name string, r io.Reader) (io.Reader, error) {
	source, err := unpack(name, r)
	if err != nil {
		return nil, err
	}
	if c := declared.Load(); c != nil {
		return c.newReader(name, source)
	}
	return newUnicodeReader(name, source,
		"save the file as UTF-8, or name its encoding, as in --encoding windows-1252 or --encoding utf-16le"), nil
}

// ReadAll is io.ReadAll with the limit on a text's size.
func ReadAll(name string, text io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(text, maxSize+1))
	if err != nil {
		return nil, Pos{File: name}.ReadError(err)
	}
	if len(data) > maxSize {
		return nil, Pos{File: name}.Errorf("the text is larger than the limit of %d MiB", maxSize>>20)
	}
	return data, nil
}

// unpack undoes gzip, and refuses the formats for which no encoding would help.
func unpack(name string, r io.Reader) (io.Reader, error) {
	source, err := Gunzip(name, r)
	if err != nil {
		return nil, err
	}
	head, err := source.Peek(4)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, Pos{File: name}.ReadError(err)
	}
	if format := binaryFormats[string(head)]; format != "" {
		return nil, Pos{File: name}.Errorf("this is %s; want UTF-8 or UTF-16 text, plain or gzipped", format)
	}
	return source, nil
}

var binaryFormats = map[string]string{
	"PK\x03\x04":       "a zip archive or a spreadsheet",
	"\xd0\xcf\x11\xe0": "an Excel workbook",
	"PAR1":             "a Parquet file",
	"\x28\xb5\x2f\xfd": "a Zstandard archive",
	"\xfd7zX":          "an xz archive",
	"\xff\xfe\x00\x00": "UTF-32",
	"\x00\x00\xfe\xff": "UTF-32",
}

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

// maxRatio is how many times its own size a compressed file may hold, beyond
// the first freeBytes. A ratio lets files of any size stream, and still refuses
// at once one that is made to fill the memory or the disk.
const maxRatio = 500

const freeBytes = 64 << 20

// Gunzip undoes gzip, if r starts with it.
func Gunzip(name string, r io.Reader) (*bufio.Reader, error) {
	stored := &countingReader{Reader: r}
	source := bufio.NewReaderSize(stored, bufferSize)
	head, err := source.Peek(2)
	// Browsers and mail gateways sometimes compress a .gz file once more.
	for layers := 0; layers < 2 && bytes.Equal(head, []byte{0x1f, 0x8b}); layers++ {
		var unzipped *gzip.Reader
		if unzipped, err = gzip.NewReader(source); err != nil {
			break
		}
		source = bufio.NewReaderSize(&ratioReader{countingReader{Reader: unzipped}, stored, name}, bufferSize)
		head, err = source.Peek(2)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, Pos{File: name}.ReadError(err)
	}
	return source, nil
}

type countingReader struct {
	io.Reader
	count int64
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.count += int64(n)
	return n, err
}

type ratioReader struct {
	unzipped countingReader
	stored   *countingReader
	name     string
}

func (r *ratioReader) Read(p []byte) (int, error) {
	if r.unzipped.count > freeBytes+maxRatio*r.stored.count {
		return 0, Pos{File: r.name}.Errorf("the file unpacks to more than the limit of %d times its size; "+
			"if it is sound, unpack it first", maxRatio)
	}
	return r.unzipped.Read(p)
}
