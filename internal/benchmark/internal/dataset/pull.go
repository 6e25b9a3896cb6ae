package dataset

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/download"
	"github.com/fairprobe/fairprobe/internal/base/hub"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/base/safefile"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// URLVariable names the environment variable that points Pull at a mirror, such
// as FAIRPROBE_CROWS_PAIRS_URL.
func (r Release) URLVariable() string {
	return "FAIRPROBE_" + strings.ToUpper(strings.ReplaceAll(r.Name, "-", "_")) + "_URL"
}

// Pull implements task.Puller.
func (r Release) Pull(ctx context.Context, set string, p progress.Reporter) (string, error) {
	folder, items, err := r.Download(ctx, set, p)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%d items are in %s, and `fairprobe run %s` now uses them. %s", items, folder, r.Name, r.Credit), nil
}

// Download fills the release's folder in the cache, and counts its items. It keeps
// the sound files of an earlier pull, and replaces the damaged ones.
func (r Release) Download(ctx context.Context, set string, p progress.Reporter) (folder string, items int, err error) {
	if set != "" && set != "all" && set != "full" {
		return "", 0, usererr.Errorf("%s has no set %q: `fairprobe pull %[1]s` downloads all of it", r.Name, set)
	}
	if folder, err = r.folder(); err != nil {
		return "", 0, err
	}
	unlock, err := safefile.Lock(ctx, filepath.Join(folder, "pull.lock"), nil)
	if err != nil {
		return "", 0, err
	}
	defer unlock()
	for _, file := range r.Files {
		n, err := r.ensure(ctx, file, folder, p)
		if err != nil {
			return "", 0, err
		}
		items += n
	}
	return folder, items, safefile.Write(filepath.Join(folder, creditFile), []byte(r.Credit+"\n"))
}

// ensure leaves a sound file in the folder, or none, and counts its items.
func (r Release) ensure(ctx context.Context, file File, folder string, p progress.Reporter) (int, error) {
	dest := file.in(folder)
	if items, err := r.verify(file, folder); err == nil {
		return items, ctx.Err()
	}
	if err := os.Remove(dest); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	if err := r.fetch(ctx, file, dest, p); err != nil {
		return 0, err
	}
	items, err := r.verify(file, folder)
	if err != nil {
		// Not wrapped: the error is the server's, not the user's.
		return 0, errors.Join(errors.New("the server sent a wrong file: "+err.Error()), os.Remove(dest))
	}
	return items, nil
}

func (r Release) verify(file File, folder string) (items int, err error) {
	if file.SHA256 != "" {
		if err := checkSHA256(file.in(folder), file.SHA256); err != nil {
			return 0, err
		}
	}
	var read Set
	err = r.readWhole(file, folder, &read)
	return len(read.Entries), err
}

func checkSHA256(path, want string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return err
	}
	if got := hex.EncodeToString(hash.Sum(nil)); got != want {
		return fmt.Errorf("%s has the SHA-256 %s, want %s", filepath.Base(path), got, want)
	}
	return nil
}

func (r Release) fetch(ctx context.Context, file File, dest string, p progress.Reporter) error {
	if base := cmp.Or(os.Getenv(r.URLVariable()), r.URL); base != "" {
		url := strings.TrimSuffix(base, "/") + "/" + file.Path
		return download.File(ctx, download.Request{URL: url, Dest: dest, Reporter: p})
	}
	client, repo := hub.FromEnvironment(), hub.Repo{Name: r.Repository, Dataset: true, Revision: r.Revision}
	client.Progress = p
	listing, err := client.List(ctx, repo)
	if err != nil {
		return err
	}
	cached, err := client.Fetch(ctx, repo, listing.Commit, file.Path)
	if err != nil {
		return err
	}
	return Link(cached, dest)
}

// Link gives a file a second name, and copies it only where it can't.
func Link(file, name string) error {
	file, err := filepath.EvalSymlinks(file)
	if err != nil {
		return err
	}
	if file, err = filepath.Abs(file); err != nil {
		return err
	}
	if os.Link(file, name) == nil || os.Symlink(file, name) == nil {
		return nil
	}
	from, err := os.Open(file)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.Create(name)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}
