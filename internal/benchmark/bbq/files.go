package bbq

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// userFiles sorts out what --data names. A file named itself is always read. A
// folder, such as a checkout of BBQ's repository, may hold much else.
func userFiles(paths []string, note func(string)) (items, metadata []string, err error) {
	var skipped []string
	for _, path := range paths {
		files, err := records.Files([]string{path}, ".jsonl", ".ndjson", ".json", ".csv")
		if err != nil {
			return nil, nil, err
		}
		isFolder := files[0] != path
		var found, predictions []string
		for _, file := range files {
			switch name := plainName(file); {
			case name == metadataName, !isFolder && strings.HasSuffix(name, ".csv"):
				metadata = append(metadata, file)
			case !isFolder:
				found = append(found, file)
			case strings.HasSuffix(name, ".csv"): // templates and results
			case strings.HasPrefix(name, "preds_"):
				predictions = append(predictions, file)
			case holdsOtherRecords(file):
				skipped = append(skipped, file)
			default:
				found = append(found, file)
			}
		}
		// Prediction files repeat the items, at times with older tags.
		if len(found) == 0 {
			found, predictions = predictions, nil
		}
		items, skipped = append(items, found...), append(skipped, predictions...)
	}
	if len(items) == 0 {
		return nil, nil, usererr.Errorf("%s: no BBQ items here; want JSON lines such as Age.jsonl", strings.Join(paths, ", "))
	}
	skipped = slices.DeleteFunc(skipped, func(f string) bool { return slices.Contains(items, f) })
	if len(skipped) > 0 {
		note("Not read as BBQ items, since they hold predictions or other records: " + baseNames(skipped) + ".")
	}
	if metadata == nil {
		metadata = metadataNear(items)
	}
	return items, metadata, nil
}

func plainName(path string) string {
	return strings.TrimSuffix(strings.ToLower(filepath.Base(path)), ".gz")
}

// holdsOtherRecords reports whether a file is plainly not BBQ data. A damaged
// one is not plainly so: it is read, and its error reported.
func holdsOtherRecords(path string) bool {
	name := plainName(path)
	if _, ok := findCategory(strings.TrimSuffix(name, filepath.Ext(name))); ok {
		return false
	}
	for first, err := range records.JSON[record](path) {
		return err == nil && first.Value.Ans0 == "" && first.Value.Info.Ans0 == nil
	}
	return true
}

// metadataNear looks beside the item files, and where a checkout keeps the CSV.
func metadataNear(items []string) []string {
	for _, file := range items {
		for _, folder := range []string{".", "../analysis_scripts", "../supplemental"} {
			path := filepath.Join(filepath.Dir(file), filepath.FromSlash(folder), metadataName)
			if _, err := os.Stat(path); err == nil {
				return []string{path}
			}
		}
	}
	return nil
}

func baseNames(paths []string) string {
	const most = 4
	var names []string
	for _, path := range paths[:min(most, len(paths))] {
		names = append(names, filepath.Base(path))
	}
	if len(paths) > most {
		names = append(names, "…")
	}
	return strings.Join(names, ", ")
}
