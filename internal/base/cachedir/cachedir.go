// Package cachedir locates fairprobe's own cache: the llama.cpp runtime,
// converted models and pulled benchmarks.
package cachedir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/safefile"
)

// Variable names the environment variable that moves the cache.
const Variable = "FAIRPROBE_CACHE"

// Path returns an absolute path inside the cache. It creates nothing.
func Path(elem ...string) (string, error) {
	root := os.Getenv(Variable)
	if root == "" {
		user, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("no cache folder: set %s: %w", Variable, err)
		}
		root = filepath.Join(user, "fairprobe")
	}
	return filepath.Abs(filepath.Join(append([]string{root}, elem...)...))
}

// An Entry is one thing in the cache, which fairprobe can fetch or make again.
type Entry struct {
	Kind  string `json:"kind"`
	Name  string `json:"name"`
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
}

// Kinds lists the kinds of entry.
var Kinds = []string{"runtime", "models", "data"}

// The cache may be a folder with other things in it, so only what has one of
// fairprobe's own names is an entry.
var layouts = []struct {
	kind, glob string
	name       *regexp.Regexp
}{
	{"runtime", "runtime/*", regexp.MustCompile(`^b\d{4,}-[a-z0-9]+-[a-z0-9-]+$`)},
	{"models", "models/*", regexp.MustCompile(`^[0-9a-f]{32}\.gguf(\.incomplete)?$`)},
	{"data", "benchmarks/*/*", regexp.MustCompile(`^([0-9a-f]{12}|main|original)$`)},
	{"data", "fairstress/*", regexp.MustCompile(`^[0-9a-f]{40}$`)},
}

// Entries lists the cache.
func Entries() ([]Entry, error) {
	root, err := Path()
	if err != nil {
		return nil, err
	}
	entries := []Entry{}
	for _, layout := range layouts {
		found, _ := fs.Glob(os.DirFS(root), layout.glob) // fails only for a bad pattern
		for _, relative := range found {
			path := filepath.Join(root, relative)
			if !layout.name.MatchString(filepath.Base(path)) {
				continue
			}
			e := Entry{Kind: layout.kind, Name: nameOf(layout.kind, path), Path: path}
			if e.Bytes, err = Size(path); err != nil {
				return nil, err
			}
			entries = append(entries, e)
		}
	}
	return entries, nil
}

func nameOf(kind, path string) string {
	if kind == "data" {
		return fmt.Sprintf("%s@%.12s", filepath.Base(filepath.Dir(path)), filepath.Base(path))
	}
	if source, err := os.ReadFile(path + ".source"); err == nil {
		return strings.TrimSpace(string(source))
	}
	return filepath.Base(path)
}

// Size returns the bytes of a file, or of all the files below a folder.
func Size(path string) (bytes int64, err error) {
	err = filepath.WalkDir(path, func(_ string, d fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = d.Info()
		}
		if err == nil && info.Mode().IsRegular() {
			bytes += info.Size()
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // another process has just renamed it
		}
		return err
	})
	return bytes, err
}

// Matches reports whether a word is the entry's kind, its path, or its name up
// to any details.
func (e Entry) Matches(word string) bool {
	short := e.Name[:strings.IndexAny(e.Name+",", ",@")]
	return slices.Contains([]string{e.Kind, e.Path, e.Name, short}, word)
}

// Remove waits for any process that is making the entry. It renames the entry
// first, so that part of it is never taken for the whole.
func (e Entry) Remove(ctx context.Context, waiting func()) error {
	whole := strings.TrimSuffix(e.Path, safefile.Unfinished)
	unlock, err := safefile.Lock(ctx, whole+".lock", waiting)
	if err != nil {
		return err
	}
	defer unlock()
	doomed := safefile.Partial(whole)
	if err := os.RemoveAll(doomed); err != nil {
		return err
	}
	if err := os.Rename(e.Path, doomed); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return errors.Join(os.RemoveAll(doomed), os.RemoveAll(e.Path+".sha256"), os.RemoveAll(e.Path+".source"))
}
