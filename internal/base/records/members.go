package records

import (
	"archive/tar"
	"errors"
	"io"
	"iter"
	"os"
	"path"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/textfile"
)

// A Member is a file inside a tar archive, or a file by itself.
type Member struct {
	// Name is the file's path, followed by the member's inside it.
	Name     string
	Archived bool
	// Reader is valid until the next member.
	io.Reader
}

// Members yields the files in a tar archive, plain or gzipped, that are not
// hidden. Nothing is written to disk. Any other file is its own only member.
func Members(file string) iter.Seq2[Member, error] {
	return func(yield func(Member, error) bool) {
		if err := eachMember(file, func(m Member) bool { return yield(m, nil) }); err != nil {
			yield(Member{}, err)
		}
	}
}

func eachMember(file string, visit func(Member) bool) error {
	opened, err := os.Open(file)
	if err != nil {
		return Pos{File: file}.ReadError(err)
	}
	defer opened.Close()
	source, err := textfile.Gunzip(file, opened)
	if err != nil {
		return err
	}
	const magic, magicAt = "ustar", 257
	head, err := source.Peek(magicAt + len(magic) + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		return Pos{File: file}.ReadError(err)
	}
	// "mustard" may stand there too, but no text has the zero bytes of a header.
	if len(head) <= magicAt || !strings.HasPrefix(string(head[magicAt:]), magic) || head[magicAt-1] != 0 {
		visit(Member{Name: file, Reader: source})
		return nil
	}
	for archive := tar.NewReader(source); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, source) // gzip's checksum comes last
			if err == nil {
				return nil
			}
		}
		if err != nil {
			return Pos{File: file}.ReadError(err)
		}
		if header.Typeflag == tar.TypeReg && !strings.HasPrefix(path.Base(header.Name), ".") &&
			!visit(Member{Name: file + "/" + header.Name, Archived: true, Reader: archive}) {
			return nil
		}
	}
}
