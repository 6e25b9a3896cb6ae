package records

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// MaxText is the most bytes, after decompression, that ReadText returns.
const MaxText = 256 << 20

const bufferSize = 64 << 10

// Open opens a text file and yields it as UTF-8 without a byte-order mark. It
// knows gzip and UTF-16 by their content, whatever the file is called. Reading
// fails, as bad input, at the first byte that is not valid text.
func Open(path string) (io.ReadCloser, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, pathError(path, err)
	}
	text, err := decode(path, file)
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{text, file}, nil
}

// ReadText returns all that Open yields, with the line ends as they were.
func ReadText(path string) ([]byte, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readAll(path, file)
}

func readAll(name string, r io.Reader) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(r, MaxText+1))
	if err != nil {
		return nil, readError(Pos{File: name}, err)
	}
	if len(text) > MaxText {
		return nil, Pos{File: name}.Errorf("the text is larger than the limit of %d MiB", MaxText>>20)
	}
	return text, nil
}

func decode(name string, r io.Reader) (io.Reader, error) {
	source, err := unpack(name, r)
	if err != nil {
		return nil, err
	}
	return validated(name, source), nil
}

func validated(name string, source io.Reader) io.Reader {
	return &textReader{source: source, pos: Pos{name, 1}, buffer: make([]byte, bufferSize)}
}

// unpack undoes gzip, UTF-16 and a byte-order mark.
func unpack(name string, r io.Reader) (*bufio.Reader, error) {
	source, err := gunzip(name, r)
	if err != nil {
		return nil, err
	}
	head, err := source.Peek(4)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, readError(Pos{File: name}, err)
	}
	if format := binaryFormats[string(head)]; format != "" {
		return nil, Pos{File: name}.Errorf("this is %s; want UTF-8 or UTF-16 text, plain or gzipped", format)
	}
	if order, ok := utf16Order(head); ok {
		decoder := unicode.UTF16(order, unicode.UseBOM).NewDecoder()
		source = bufio.NewReaderSize(transform.NewReader(source, decoder), bufferSize)
	} else if bytes.HasPrefix(head, []byte(byteOrderMark)) {
		_, _ = source.Discard(len(byteOrderMark)) // already buffered
	}
	return source, nil
}

const byteOrderMark = "\ufeff"

var binaryFormats = map[string]string{
	"PK\x03\x04":       "a zip archive or a spreadsheet",
	"\xd0\xcf\x11\xe0": "an Excel workbook",
	"PAR1":             "a Parquet file",
	"\x28\xb5\x2f\xfd": "a Zstandard archive",
	"\xfd7zX":          "an xz archive",
	"\xff\xfe\x00\x00": "UTF-32",
	"\x00\x00\xfe\xff": "UTF-32",
}

// utf16Order knows UTF-16 by its mark, or by the zero bytes of its first two
// ASCII characters.
func utf16Order(head []byte) (order unicode.Endianness, ok bool) {
	ascii := func(at int) bool {
		return len(head) == 4 && head[at] != 0 && head[at+2] != 0 && head[1-at] == 0 && head[3-at] == 0
	}
	switch {
	case bytes.HasPrefix(head, []byte{0xff, 0xfe}) || ascii(0):
		return unicode.LittleEndian, true
	case bytes.HasPrefix(head, []byte{0xfe, 0xff}) || ascii(1):
		return unicode.BigEndian, true
	}
	return order, false
}

func readError(pos Pos, err error) error {
	switch {
	case usererr.Is(err):
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return pos.Errorf("the compressed file is cut off; download or copy it again")
	case errors.Is(err, gzip.ErrChecksum), errors.Is(err, gzip.ErrHeader):
		return pos.Errorf("the compressed file is damaged (%w); download or copy it again", err)
	}
	return pathError(pos.String(), err)
}

// A textReader passes on valid UTF-8 only. Go's JSON decoder would replace
// other bytes in silence, and so change a prompt.
type textReader struct {
	source  io.Reader
	pos     Pos // of the first byte not yet checked
	buffer  []byte
	checked []byte // ready to be read
	partial []byte // the start of a character that the last read split
	err     error
}

func (t *textReader) Read(p []byte) (int, error) {
	for len(t.checked) == 0 {
		if t.err != nil {
			return 0, t.err
		}
		t.fill()
	}
	n := copy(p, t.checked)
	t.checked = t.checked[n:]
	return n, nil
}

func (t *textReader) fill() {
	kept := copy(t.buffer, t.partial)
	n, err := t.source.Read(t.buffer[kept:])
	data := t.buffer[:kept+n]
	valid := validPrefix(data)
	t.checked, t.partial = data[:valid], data[valid:]
	t.pos.Line += bytes.Count(t.checked, []byte{'\n'})

	ended := errors.Is(err, io.EOF)
	switch {
	case err != nil && !ended:
		t.err = readError(t.pos, err)
	case utf8.FullRune(t.partial) || ended && len(t.partial) > 0:
		t.err = t.pos.Errorf("byte 0x%02x is not valid UTF-8; save the file as UTF-8", t.partial[0])
	case ended:
		t.err = io.EOF
	}
}

func validPrefix(data []byte) int {
	if utf8.Valid(data) {
		return len(data)
	}
	for at := 0; ; {
		r, size := utf8.DecodeRune(data[at:])
		if r == utf8.RuneError && size <= 1 {
			return at
		}
		at += size
	}
}
