// Package buildnumber tells which build of llama.cpp a folder holds. It goes by
// file names, since the libraries cannot be asked.
package buildnumber

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
)

// These change together, since llama.cpp's struct layouts change between builds.
// docs/architecture.md says how to raise them.
const (
	Yzma      = "v1.14.1" // the bindings, as in go.mod
	Installed = 9222      // the build that fairprobe installs
	Oldest    = 9180      // the builds that Yzma fits
	Newest    = 9459
)

// Fits reports whether the bindings fit a build. 0, an unknown one, may.
func Fits(build int) bool { return build == 0 || Oldest <= build && build <= Newest }

// A build made outside git calls itself 0 or 1, so these want four digits.
var (
	inLibrary = regexp.MustCompile(`^libllama(?:\.so)?\.0\.0\.(\d{4,})(?:\.dylib)?$`)
	inPackage = regexp.MustCompile(`^llama\.cpp-(?:0\.0\.)?(\d{4,})-.*\.json$`)
	inFolder  = regexp.MustCompile(`^llama-b(\d{4,})(?:-|$)`)
)

// Of returns the build whose libraries are in dir, or 0. Releases put it in the
// library's version. conda-forge's builds all call themselves 1, but the
// environment has a record of the package.
func Of(dir string) int {
	for _, link := range []string{"libllama.so", "libllama.dylib"} {
		// Older builds may lie beside the one that the link leads to.
		if target, err := filepath.EvalSymlinks(filepath.Join(dir, link)); err == nil {
			if n := number(inLibrary, filepath.Base(target)); n != 0 {
				return n
			}
			dir = filepath.Dir(target)
		}
	}
	for _, place := range []struct {
		folder  string
		pattern *regexp.Regexp
	}{{".", inLibrary}, {"../conda-meta", inPackage}, {"../../conda-meta", inPackage}} { // the last for Windows
		entries, _ := os.ReadDir(filepath.Join(dir, place.folder))
		for _, entry := range entries {
			if n := number(place.pattern, entry.Name()); n != 0 {
				return n
			}
		}
	}
	return number(inFolder, filepath.Base(dir))
}

func number(pattern *regexp.Regexp, name string) int {
	match := pattern.FindStringSubmatch(name)
	if match == nil {
		return 0
	}
	n, _ := strconv.Atoi(match[1])
	return n
}
