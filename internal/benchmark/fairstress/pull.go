package fairstress

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/fairprobe/fairprobe/internal/base/cachedir"
	"github.com/fairprobe/fairprobe/internal/base/hub"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

const (
	releaseRepository = "allenai/fairstress"
	// releaseRevision is the commit that olmo-eval pins. It has the corrected data.
	releaseRevision = "a5cdf125f8a59d605efd0ea9deefe75083588208"
	receiptName     = "revision.json"

	// coreCaution follows olmo-eval's FairStress task.
	coreCaution = "Core is a thinned sample, and olmo-eval calls its robustness gap and tie-break shift unreliable " +
		"at level 3. For those, pull the full set and run it with --where level=3 and --sample."
)

// A receipt lies beside pulled files and says where they came from.
type receipt struct {
	Repository string     `json:"repository"`
	Revision   string     `json:"revision"`
	Set        string     `json:"set"`
	Files      []hub.File `json:"files"`
}

// Pull downloads "core" or "full" at the pinned revision. The hub's
// cache keeps both sets in one folder, so each is linked into one of its own.
func (*benchmark) Pull(ctx context.Context, set string, progress func(name string, done, total int64)) (string, error) {
	set = cmp.Or(set, "core")
	if set != "core" && set != "full" {
		return "", usererr.Errorf("FairStress has no set %q: want core or full", set)
	}
	client, repo := hub.FromEnvironment(), hub.Repo{Name: releaseRepository, Dataset: true, Revision: releaseRevision}
	listing, err := client.List(ctx, repo)
	if err != nil {
		return "", err
	}
	if listing.Partial {
		return "", fmt.Errorf("the hub was not reached, and its cache may hold only part of %s", repo.Name)
	}
	// The data set's card gives patterns that match nothing, so go by the names.
	pattern := "data/" + set + "-*.parquet"
	files := slices.DeleteFunc(slices.Clone(listing.Files), func(file hub.File) bool {
		matches, _ := path.Match(pattern, file.Name)
		return !matches
	})
	if len(files) == 0 {
		return "", fmt.Errorf("%s has no file %s at revision %s: download its items and name them with --data",
			repo.Name, pattern, listing.Commit)
	}

	fetched := make([]string, len(files))
	for i, file := range files {
		fetched[i], err = client.Fetch(ctx, repo, listing.Commit, file.Name, func(done, total int64) {
			if progress != nil {
				progress(path.Base(file.Name), done, total)
			}
		})
		if err != nil {
			return "", err
		}
	}
	folder, err := cachedir.Path("fairstress", listing.Commit, set)
	if err != nil {
		return "", err
	}
	if err := install(folder, fetched, receipt{repo.Name, listing.Commit, set, files}); err != nil {
		return "", err
	}
	caution := either(set == "core", " "+coreCaution, "")
	return fmt.Sprintf("FairStress's %s set (%s, CC BY 4.0) is %s at revision %s.%s Run it with --data %s",
		set, counted(len(files), "file"), repo.Name, listing.Commit, caution, folder), nil
}

// install fills a folder under another name first, so that no run can take part
// of a set for the whole.
func install(folder string, fetched []string, r receipt) error {
	if err := os.MkdirAll(filepath.Dir(folder), 0o755); err != nil {
		return err
	}
	staging, err := os.MkdirTemp(filepath.Dir(folder), ".pull-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	for _, file := range fetched {
		if err := link(file, filepath.Join(staging, filepath.Base(file))); err != nil {
			return err
		}
	}
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	err = errors.Join(os.WriteFile(filepath.Join(staging, receiptName), append(text, '\n'), 0o644), os.Chmod(staging, 0o755))
	if err != nil {
		return err
	}
	if err := os.RemoveAll(folder); err != nil {
		return err
	}
	return os.Rename(staging, folder)
}

// link gives a file a second name, and copies it only where it can't.
func link(file, name string) error {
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

// describePulled names the revision, if one receipt accounts for all the files.
func describePulled(files []string) (string, bool) {
	folder := filepath.Dir(files[0])
	text, err := os.ReadFile(filepath.Join(folder, receiptName))
	var r receipt
	if err != nil || json.Unmarshal(text, &r) != nil {
		return "", false
	}
	for _, file := range files {
		info, err := os.Stat(file)
		if err != nil || filepath.Dir(file) != folder || !slices.ContainsFunc(r.Files, func(pulled hub.File) bool {
			return path.Base(pulled.Name) == filepath.Base(file) && pulled.Size == info.Size()
		}) {
			return "", false
		}
	}
	part := ""
	if len(files) < len(r.Files) {
		part = fmt.Sprintf("only %d of the %d files of ", len(files), len(r.Files))
	}
	caution := either(r.Set == "core", " "+coreCaution, "")
	return fmt.Sprintf(dataIs+"%sFairStress's %s set, %s at revision %s.%s",
		part, r.Set, r.Repository, r.Revision, caution), true
}
