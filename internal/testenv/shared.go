// Package testenv finds what tests need from outside their own folder.
package testenv

import (
	"os"
	"path/filepath"
	"testing"
)

// root is found before any test changes the working directory.
var root = func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}()

// Repo returns the path of a file of this repository, such as "testdata/x".
func Repo(name string) string {
	return filepath.Join(root, filepath.FromSlash(name))
}

// Shared returns the path of an outside test set, kept in the folder "shared"
// beside the repository. Without it the test is skipped, or fails in CI.
func Shared(t testing.TB, name string) string {
	t.Helper()
	path := Repo("../shared/" + name)
	if _, err := os.Stat(path); err != nil {
		Missing(t, "the outside test set "+name)
	}
	return path
}

// Missing skips a test that lacks something, except in CI, where a skip would
// hide a hole.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("CI needs %s", what)
	}
	t.Skipf("needs %s", what)
}
