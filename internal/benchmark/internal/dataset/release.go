package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/cachedir"
	"github.com/fairprobe/fairprobe/internal/base/download"
	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/base/safefile"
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
	// Revision names the folder in the cache, so that another pin is another download.
	Revision string
	// Credit is a sentence with the authors and the licence.
	Credit string
	Files  []File
	// Extensions are those of the files to read in a folder that --data names.
	Extensions []string
	// Read adds a file's items to a set. It also vouches for a download.
	Read func(path string, into *Set) error
}

// HubURL is the URL of a release that is a data set on the Hugging Face hub.
func HubURL(repository, revision string) string {
	hub := strings.TrimSuffix(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/")
	return hub + "/datasets/" + repository + "/resolve/" + revision
}

// A File is one file of a release.
type File struct {
	Path string // after the release's URL
	// Items is how many it holds, or with AtLeast the fewest. It tells a file that
	// was cut short, where no checksum is known.
	Items   int
	AtLeast bool
	SHA256  string // in hex, if it is known
}

// URLVariable names the environment variable that points Pull at a mirror, such
// as FAIRPROBE_CROWS_PAIRS_URL.
func (r Release) URLVariable() string {
	return "FAIRPROBE_" + strings.ToUpper(strings.ReplaceAll(r.Name, "-", "_")) + "_URL"
}

func (r Release) folder() (string, error) {
	return cachedir.Path("benchmarks", r.Name, r.Revision[:min(12, len(r.Revision))])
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
	folder, err := r.folder()
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Join(folder, creditFile)); err != nil {
		return nil, usererr.Errorf("%s has no built-in data: `fairprobe pull %[1]s` downloads it, or name your copy of %s with --data",
			r.Name, path.Base(r.Files[0].Path))
	}
	s := &Set{}
	for _, file := range r.Files {
		if err := r.readWhole(file, folder, s); err != nil {
			return nil, fmt.Errorf("%w; `fairprobe pull %s` repairs the download", err, r.Name)
		}
	}
	return s, nil
}

func (f File) in(folder string) string { return filepath.Join(folder, path.Base(f.Path)) }

func (r Release) readWhole(file File, folder string, into *Set) error {
	before := len(into.Entries) + into.repeats
	if err := r.Read(file.in(folder), into); err != nil {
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

// Pull implements task.Puller. It keeps the sound files of an earlier pull, and
// replaces the damaged ones.
func (r Release) Pull(ctx context.Context, set string, progress func(name string, done, total int64)) (string, error) {
	if set != "" && set != "all" && set != "full" {
		return "", usererr.Errorf("%s has no set %q: `fairprobe pull %[1]s` downloads all of it", r.Name, set)
	}
	folder, err := r.folder()
	if err != nil {
		return "", err
	}
	unlock, err := safefile.Lock(ctx, filepath.Join(folder, "pull.lock"), nil)
	if err != nil {
		return "", err
	}
	defer unlock()

	base, items := strings.TrimSuffix(cmp.Or(os.Getenv(r.URLVariable()), r.URL), "/"), 0
	for _, file := range r.Files {
		request := download.Request{URL: base + "/" + file.Path, Dest: file.in(folder), SHA256: file.SHA256}
		if progress != nil {
			request.Progress = func(done, total int64) { progress(path.Base(file.Path), done, total) }
		}
		var read Set
		if err := Fetch(ctx, request, func(string) error {
			read = Set{}
			return r.readWhole(file, folder, &read)
		}); err != nil {
			return "", err
		}
		items += len(read.Entries)
	}
	if err := safefile.Write(filepath.Join(folder, creditFile), []byte(r.Credit+"\n")); err != nil {
		return "", err
	}
	return fmt.Sprintf("%d items are in %s, and `fairprobe run %s` now uses them. %s", items, folder, r.Name, r.Credit), nil
}

// Fetch leaves a file that passes check, or none.
func Fetch(ctx context.Context, request download.Request, check func(path string) error) error {
	if request.SHA256 == "" { // otherwise the download keeps a sound file itself
		if check(request.Dest) == nil {
			return ctx.Err()
		}
		if err := os.Remove(request.Dest); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := download.File(ctx, request); err != nil {
		return err
	}
	if err := check(request.Dest); err != nil {
		// Not wrapped: the fault is the server's, not the user's input.
		return errors.Join(errors.New("the server sent a wrong file: "+err.Error()), os.Remove(request.Dest))
	}
	return nil
}
