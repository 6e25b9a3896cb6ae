// Package records turns tables and JSON files, as people save them, into
// records with line numbers.
//
// Every reader goes through it, so that CRLF, blank lines, titles and quoted
// numbers are handled once. What it cannot read with certainty is an error,
// marked as bad input, that names the file and line.
package records

import (
	"archive/tar"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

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

// Files lists the files that paths name, each once. A file stands for itself,
// whatever it is called. A folder stands for the files below it, sorted, that
// end in one of the extensions (such as ".jsonl", with or without a further
// ".gz") and are not hidden.
//
// A missing path, an empty file that is named itself, and a folder without any
// such file are bad input.
func Files(paths []string, extensions ...string) ([]string, error) {
	var files []string
	listed := map[string]bool{}
	for _, path := range paths {
		found, err := expand(path, extensions)
		if err != nil {
			return nil, err
		}
		for _, file := range found {
			if key := identity(file); !listed[key] {
				listed[key] = true
				files = append(files, file)
			}
		}
	}
	return files, nil
}

func expand(path string, extensions []string) ([]string, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, Pos{File: path}.ReadError(err)
	case info.Mode().IsRegular() && info.Size() == 0:
		return nil, Pos{File: path}.Errorf("the file is empty")
	case !info.IsDir():
		return []string{path}, nil
	}
	files, err := walk(path, extensions, []fs.FileInfo{info})
	if err == nil && len(files) == 0 && len(extensions) == 0 {
		err = Pos{File: path}.Errorf("the folder has no files")
	} else if err == nil && len(files) == 0 {
		err = Pos{File: path}.Errorf("the folder has no %s files", strings.Join(extensions, " or "))
	}
	return files, err
}

// walk follows links, of which the Hugging Face cache is made, but not back
// into one of the folders above.
func walk(folder string, extensions []string, above []fs.FileInfo) ([]string, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, Pos{File: folder}.ReadError(err)
	}
	var files []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		path := filepath.Join(folder, entry.Name())
		info, err := os.Stat(path)
		if err != nil || !info.IsDir() {
			// A broken link is listed, so that opening it reports the gap.
			if hasExtension(entry.Name(), extensions) {
				files = append(files, path)
			}
			continue
		}
		if slices.ContainsFunc(above, func(a fs.FileInfo) bool { return os.SameFile(a, info) }) {
			continue
		}
		below, err := walk(path, extensions, append(above, info))
		if err != nil {
			return nil, err
		}
		files = append(files, below...)
	}
	return files, nil
}

func hasExtension(name string, extensions []string) bool {
	name = strings.TrimSuffix(strings.ToLower(name), ".gz")
	return len(extensions) == 0 || slices.ContainsFunc(extensions, func(extension string) bool {
		return strings.HasSuffix(name, "."+strings.TrimPrefix(extension, "."))
	})
}

func identity(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}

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

// IsPipe reports whether a path is a pipe or a device, which may be readable only once.
func IsPipe(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir() && !info.Mode().IsRegular()
}
