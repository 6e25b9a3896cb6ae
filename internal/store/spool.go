package store

import (
	"errors"
	"fmt"
	"os"

	"github.com/fairprobe/fairprobe/internal/base/safefile"
)

const spoolChunk = 64 << 10

// A spool sorts bytes into buckets, and keeps in memory only the last chunk of
// each. The others go to a temporary file.
type spool struct {
	dir     string // not the system's, which is often small or held in memory
	buckets []bucket
	file    *os.File
	size    int64
}

type bucket struct {
	packer
	chunks [][2]int64 // offset and length in the file
}

// settle moves a bucket's bytes to the file if they fill a chunk.
func (s *spool) settle(b *bucket) (err error) {
	if len(b.data) < spoolChunk {
		return nil
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.dir, "import-*"+safefile.Unfinished); err != nil {
			return err
		}
		_ = os.Remove(s.file.Name()) // where an open file can go, not even a crash leaves it
	}
	if _, err := s.file.Write(b.data); err != nil {
		return fmt.Errorf("sorting the replies: %w", err)
	}
	b.chunks = append(b.chunks, [2]int64{s.size, int64(len(b.data))})
	s.size += int64(len(b.data))
	b.data = b.data[:0]
	return nil
}

// read returns a bucket's chunks, in the order in which they were filled.
func (s *spool) read(b *bucket) ([]string, error) {
	var chunks []string
	for _, chunk := range b.chunks {
		data := make([]byte, chunk[1])
		if _, err := s.file.ReadAt(data, chunk[0]); err != nil {
			return nil, fmt.Errorf("sorting the replies: %w", err)
		}
		chunks = append(chunks, string(data))
	}
	return append(chunks, string(b.data)), nil
}

func (s *spool) close() error {
	if s.file == nil {
		return nil
	}
	return errors.Join(s.file.Close(), os.RemoveAll(s.file.Name()))
}
