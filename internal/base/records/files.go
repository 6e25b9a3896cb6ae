package records

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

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
	if err == nil && len(files) == 0 {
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
