package textfile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
)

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
