package testenv

import (
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// Must returns the value of a call that only prepares a test, and panics if the call failed.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// NoError ends the test if err is not nil.
func NoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WantBadInput checks that err is the user's to fix (exit status 2), and that it says each of parts.
func WantBadInput(t testing.TB, err error, parts ...string) {
	t.Helper()
	if !usererr.Is(err) {
		t.Errorf("got %v, want bad input that says %q", err, parts)
		return
	}
	WantText(t, err.Error(), parts...)
}

// WantText checks that text contains each of parts.
func WantText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}
