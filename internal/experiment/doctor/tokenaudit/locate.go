package tokenaudit

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/hub"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

const fileName = "tokenizer.json"

// Locate returns the tokenizer.json of a checkpoint folder or a hub repository,
// or the one beside a GGUF file. Any other file is taken to be one itself.
func Locate(ctx context.Context, name string) (string, error) {
	if info, err := os.Stat(name); err == nil {
		dir := name
		if !info.IsDir() {
			if !strings.EqualFold(filepath.Ext(name), ".gguf") {
				return name, nil
			}
			dir = filepath.Dir(name)
		}
		path := filepath.Join(dir, fileName)
		if _, err := os.Stat(path); err != nil {
			return "", usererr.Errorf("the folder %s has no %s", dir, fileName)
		}
		return path, nil
	}

	rest, _, tagged := strings.Cut(name, ":")
	repoName, revision, _ := strings.Cut(rest, "@")
	switch {
	case tagged && !strings.Contains(repoName, "/"):
		return "", usererr.Errorf("%s is served by another program, which gives no %s", name, fileName)
	case !hub.ValidName(repoName) || strings.HasSuffix(repoName, ".json"):
		return "", usererr.Errorf("%s is not a file, a folder or a hub name", name)
	}
	client, repo := hub.FromEnvironment(), hub.Repo{Name: repoName, Revision: revision}
	listing, err := client.List(ctx, repo)
	if err != nil {
		return "", err
	}
	if !slices.ContainsFunc(listing.Files, func(f hub.File) bool { return f.Name == fileName }) {
		return "", usererr.Errorf("the repository %s has no %s", repoName, fileName)
	}
	return client.Fetch(ctx, repo, listing.Commit, fileName)
}
