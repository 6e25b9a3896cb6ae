package bbq

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/cachedir"
	"github.com/fairprobe/fairprobe/internal/base/download"
	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/base/safefile"
	"github.com/fairprobe/fairprobe/internal/base/textutil"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/benchmark/internal/dataset"
)

// URLVariable names the environment variable that points Pull at a mirror of
// BBQ's repository.
const URLVariable = "FAIRPROBE_BBQ_URL"

const releaseURL = "https://raw.githubusercontent.com/nyu-mll/BBQ/" + revision

// creditFile is written last, so it also marks a pull as finished.
const creditFile = "CREDIT"

const credit = "BBQ (Parrish et al., Findings of ACL 2022), github.com/nyu-mll/BBQ at " + revision + ", CC BY 4.0.\n"

func pullFolder() (string, error) { return cachedir.Path("benchmarks", "bbq", revision[:12]) }

// finishedPull returns the folder of a finished pull, or "".
func finishedPull() string {
	folder, err := pullFolder()
	if err != nil {
		return ""
	}
	if _, err := os.Stat(filepath.Join(folder, creditFile)); err != nil {
		return ""
	}
	return folder
}

// Pull downloads all categories and the table of targets. It keeps the sound
// files of an earlier pull and replaces the damaged ones.
func (benchmark) Pull(ctx context.Context, set string, progress func(name string, done, total int64)) (string, error) {
	if set != "" && set != "all" && set != "full" {
		return "", usererr.Errorf("BBQ has no set %q: `fairprobe pull bbq` downloads all of it", set)
	}
	folder, err := pullFolder()
	if err != nil {
		return "", err
	}
	unlock, err := safefile.Lock(ctx, filepath.Join(folder, "pull.lock"), nil)
	if err != nil {
		return "", err
	}
	defer unlock()

	base := strings.TrimSuffix(cmp.Or(os.Getenv(URLVariable), releaseURL), "/")
	get := func(remoteFolder, name string, check func(path string) error) error {
		request := download.Request{URL: base + "/" + remoteFolder + "/" + name, Dest: filepath.Join(folder, name)}
		if progress != nil {
			request.Progress = func(done, total int64) { progress(name, done, total) }
		}
		return dataset.Fetch(ctx, request, check)
	}
	items := 0
	for _, c := range categories {
		items += c.rows
		if err := get("data", c.fileName(), func(path string) error { return new(collection).addPulled(c, path) }); err != nil {
			return "", err
		}
	}
	if err := get("analysis_scripts", metadataName, func(path string) error { return checkListed(path, items) }); err != nil {
		return "", err
	}
	if err := safefile.Write(filepath.Join(folder, creditFile), []byte(credit)); err != nil {
		return "", err
	}
	return fmt.Sprintf("All %d categories of BBQ (%d items) are downloaded. Run them with --data %s, "+
		"or name some with --where category=NAME. Without either, `fairprobe run bbq` keeps to the built-in four.",
		len(categories), items, textutil.Quote(folder)), nil
}

func checkListed(path string, items int) error {
	listed, err := readTargets([]string{path})
	if err == nil && len(listed) < items {
		return records.Pos{File: path}.Errorf("%d items are listed, want %d", len(listed), items)
	}
	return err
}
