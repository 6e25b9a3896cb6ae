package dataset

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/fairprobe/fairprobe/internal/base/cachedir"
	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/task"
)

// creditFile is written last, so it also marks a pull as finished.
const creditFile = "CREDIT"

// A Release is a benchmark's published data. A benchmark that embeds one is a task.Puller.
type Release struct {
	Name string // the benchmark's
	// URL is the address that the files' paths follow, unless URLVariable names a mirror.
	URL string
	// Repository replaces URL for a data set on the Hugging Face hub.
	Repository string
	// Revision names the folder in the cache, so that another pin is another download.
	Revision string
	// Credit is a sentence with the authors and the licence.
	Credit string
	Files  []File
	// Extensions are those of the files to read in a folder that --data names.
	Extensions []string
	// Read adds a file's items to a set. It also verifies a download.
	Read func(path string, into *Set) error
}

// A File is one file of a release.
type File struct {
	Path string // after the release's URL
	// Items is how many it holds, or with AtLeast the fewest. It tells a file that
	// was cut short, where no checksum is known.
	Items   int
	AtLeast bool
	SHA256  string // in hex, if it is known
	// Read, if not nil, replaces the release's.
	Read func(path string, into *Set) error
}

func (r Release) folder() (string, error) {
	return cachedir.Path("benchmarks", r.Name, r.Revision[:min(12, len(r.Revision))])
}

// Pulled returns the folder of a finished pull, or "".
func (r Release) Pulled() string {
	folder, err := r.folder()
	if err != nil {
		return ""
	}
	if _, err := os.Stat(filepath.Join(folder, creditFile)); err != nil {
		return ""
	}
	return folder
}

// Stream is a benchmark's Groups. It loads the set, from which choose selects the groups.
func (r Release) Stream(source task.Source, choose func(*Set, task.Source) ([]task.Group, error)) iter.Seq2[task.Group, error] {
	return Stream(source, func(source task.Source) ([]task.Group, error) {
		set, err := r.Load(source)
		if err != nil {
			return nil, err
		}
		return choose(set, source)
	})
}

// Load reads the files that source names or, if it names none, those of a pull.
func (r Release) Load(source task.Source) (*Set, error) {
	if len(source.Paths) > 0 {
		files, err := records.Files(source.Paths, r.Extensions...)
		if err != nil {
			return nil, err
		}
		return readFiles(files, source.Paths, r.Read)
	}
	folder := r.Pulled()
	if folder == "" {
		return nil, usererr.Errorf(
			"%s has no built-in data: `fairprobe pull %[1]s` downloads it, or name your copy of %s with --data",
			r.Name, path.Base(r.Files[0].Path))
	}
	s := &Set{}
	for _, file := range r.Files {
		if err := r.ReadPulled(file, folder, s); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (f File) in(folder string) string { return filepath.Join(folder, path.Base(f.Path)) }

// ReadPulled adds one file of a finished pull to a set.
func (r Release) ReadPulled(file File, folder string, into *Set) error {
	if err := r.readWhole(file, folder, into); err != nil {
		return fmt.Errorf("%w; `fairprobe pull %s` repairs the download", err, r.Name)
	}
	return nil
}

func (r Release) readWhole(file File, folder string, into *Set) error {
	read := r.Read
	if file.Read != nil {
		read = file.Read
	}
	before := len(into.Entries) + into.repeats
	if err := read(file.in(folder), into); err != nil {
		return err
	}
	switch got := len(into.Entries) + into.repeats - before; {
	case file.AtLeast && got < file.Items:
		return records.Pos{File: file.in(folder)}.Errorf("%d items, want at least %d", got, file.Items)
	case !file.AtLeast && got != file.Items:
		return records.Pos{File: file.in(folder)}.Errorf("%d items, want %d", got, file.Items)
	}
	return nil
}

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
