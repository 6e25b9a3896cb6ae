package textfile

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// A charset is an encoding that the user named.
type charset struct {
	name string
	encoding.Encoding
}

var declared atomic.Pointer[charset]

// SetEncoding names, by its WHATWG label, the encoding of the files that are
// not UTF-8. Like a locale, it holds for the whole process. "" names none.
func SetEncoding(label string) error {
	named, _ := htmlindex.Get(label)
	name, _ := htmlindex.Name(named)
	switch {
	case label == "", name == "utf-8":
		declared.Store(nil)
	case name == "", name == "replacement", name == "iso-2022-jp": // the last would pass for UTF-8
		return usererr.Errorf("want an encoding such as windows-1252, macintosh, shift_jis, gbk or utf-16le")
	default:
		declared.Store(&charset{name, named})
	}
	return nil
}

// DefaultEncoding is SetEncoding for a run or a study file, whose label yields to the user's flag.
func DefaultEncoding(label string) error {
	if Encoding() != "" {
		return nil
	}
	return SetEncoding(label)
}

// Encoding returns what SetEncoding named, or "".
func Encoding() string {
	if c := declared.Load(); c != nil {
		return c.name
	}
	return ""
}

// newReader leaves a UTF-8 file as it is. One command reads several files, and
// decoding a UTF-8 prompt in the code page of a CSV would change it in silence.
func (c *charset) newReader(name string, source io.Reader) (io.Reader, error) {
	head, err := io.ReadAll(io.LimitReader(source, maxSize))
	if err != nil {
		return nil, Pos{File: name}.ReadError(err)
	}
	source = io.MultiReader(bytes.NewReader(head), source)
	if !c.appliesTo(head) {
		return newUnicodeReader(name, source, "it is not "+c.name+" either, so save all of the file as UTF-8"), nil
	}
	check := checker{want: c.name, advice: "name another --encoding, or save the file as UTF-8", decoded: true}
	return newTextReader(name, source, c.NewDecoder(), check), nil
}

// appliesTo refuses text that the encoding would take and garble. Any bytes are
// valid in a code page, and nearly any in UTF-16.
func (c *charset) appliesTo(head []byte) bool {
	if bytes.IndexByte(head, 0) >= 0 {
		return true
	}
	_, isCodePage := c.Encoding.(*charmap.Charmap)
	isPartlyUTF8 := utf8.RuneCount(head) < len(head)
	if strings.HasPrefix(c.name, "utf-16") || isCodePage && isPartlyUTF8 {
		return false
	}
	_, _, err := encoding.UTF8Validator.Transform(head, head, len(head) < maxSize)
	return errors.Is(err, encoding.ErrInvalidUTF8)
}

func newUnicodeReader(name string, source io.Reader, advice string) io.Reader {
	return newTextReader(name, source, transform.Nop, checker{want: "UTF-8", advice: advice})
}

// newTextReader decodes by the byte-order mark, or else by decoder. The check
// comes second, since BOMOverride passes on whatever follows UTF-8's mark.
func newTextReader(name string, source io.Reader, decoder transform.Transformer, check checker) io.Reader {
	check.pos = Pos{File: name, Line: 1}
	decoded := transform.NewReader(source, unicode.BOMOverride(decoder))
	return textReader{transform.NewReader(decoded, &check), &check.pos}
}

// A textReader adds the position to the errors of reading.
type textReader struct {
	text io.Reader
	pos  *Pos
}

func (t textReader) Read(p []byte) (int, error) {
	n, err := t.text.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = t.pos.ReadError(err)
	}
	return n, err
}

// A checker passes on valid text only, and counts its lines. Go's JSON decoder
// would replace other bytes in silence, and so change a prompt.
type checker struct {
	transform.NopResetter
	pos          Pos // of the first byte not yet checked
	want, advice string
	// decoded means that U+FFFD stands for bytes that the encoding does not have.
	decoded bool
}

func (c *checker) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	n := copy(dst, src)
	if n < len(src) || !utf8.Valid(src) { // which is quicker, but does not say where
		n, _, err = encoding.UTF8Validator.Transform(dst, src, atEOF)
	}
	// UTF-16 without a mark is often valid UTF-8, but for its zero bytes.
	if at := bytes.IndexByte(dst[:n], 0); at >= 0 {
		n, err = at, encoding.ErrInvalidUTF8
	}
	if c.decoded {
		if at := bytes.Index(dst[:n], []byte("\uFFFD")); at >= 0 {
			n, err = at, encoding.ErrInvalidUTF8
		}
	}
	c.pos.Line += bytes.Count(dst[:n], []byte{'\n'})
	switch {
	case !errors.Is(err, encoding.ErrInvalidUTF8):
	case c.decoded:
		err = c.pos.Errorf("this is not %s text; %s", c.want, c.advice)
	default:
		err = c.pos.Errorf("byte 0x%02x is not valid %s text; %s", src[n], c.want, c.advice)
	}
	return n, n, err
}
