package models

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/hub"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/models/internal/convert"
)

// A snapshot is one commit of a repository, fetched as it is needed.
type snapshot struct {
	client *hub.Client
	repo   hub.Repo
	commit string
	names  []string
}

// snapshot lists the repository of a name that notAPath shows to be no file.
// The tag is what follows a colon.
func (r resolver) snapshot(ctx context.Context, notAPath error) (s snapshot, tag string, err error) {
	rest, tag, _ := strings.Cut(r.name, ":")
	name, revision, _ := strings.Cut(rest, "@")
	isFile := tag == "" && strings.HasSuffix(name, ".gguf")
	hasScheme := tag != "" && !strings.Contains(name, "/") // a URL, or a Windows drive
	if !hub.ValidName(name) || isFile || hasScheme {
		return s, "", usererr.Errorf("the %s %q is not a file, a folder or a hub name (owner/repo): %w",
			r.what, r.name, notAPath)
	}
	s = snapshot{client: hub.FromEnvironment(), repo: hub.Repo{Name: name, Revision: revision}}
	s.client.Progress = r.report
	listing, err := s.client.List(ctx, s.repo)
	if err != nil {
		return s, "", fmt.Errorf("the %s %q is not a file or folder, and on the hub: %w", r.what, r.name, err)
	}
	if listing.Cached && !s.client.Offline {
		r.report.Notef("the hub can't be reached: using the cached %s (commit %.7s)", name, listing.Commit)
	}
	s.commit = listing.Commit
	for _, file := range listing.Files {
		s.names = append(s.names, file.Name)
	}
	return s, tag, nil
}

func (r resolver) fromHub(ctx context.Context, notAPath error) (Model, error) {
	s, tag, err := r.snapshot(ctx, notAPath)
	if err != nil {
		return Model{}, err
	}
	if tag == "" && isCheckpoint(s.names) {
		dir, err := s.fetchCheckpoint(ctx)
		if err != nil {
			return Model{}, err
		}
		return r.fromCheckpoint(ctx, dir)
	}
	file, err := chooseGGUF(s.repo.Name, s.names, tag)
	if err != nil {
		return Model{}, err
	}
	first, err := s.fetch(ctx, shardsOf(file))
	if err != nil {
		return Model{}, err
	}
	return r.fromGGUF(ctx, first)
}

func (s snapshot) has(name string) bool { return slices.Contains(s.names, name) }

// fetch downloads files, and returns the path of the first.
func (s snapshot) fetch(ctx context.Context, names []string) (first string, err error) {
	for _, name := range names {
		path, err := s.client.Fetch(ctx, s.repo, s.commit, name)
		if err != nil {
			return "", err
		}
		if first == "" {
			first = path
		}
	}
	return first, nil
}

// fetchCheckpoint downloads only what conversion reads, and the weights only
// once the rest has been accepted. It returns their folder.
func (s snapshot) fetchCheckpoint(ctx context.Context) (string, error) {
	first, err := s.fetch(ctx, convert.SmallFiles(s.has))
	if err != nil {
		return "", err
	}
	dir := filepath.Dir(first)
	weights, err := convert.WeightFiles(dir, s.has)
	if err != nil {
		return "", err
	}
	if !convert.In(dir)(weights[0]) {
		if err := convert.Check(dir); err != nil {
			return "", err
		}
	}
	_, err = s.fetch(ctx, weights)
	return dir, err
}
