package main

import (
	"testing"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

func TestCoreRefusesARunGivenTwice(t *testing.T) {
	a, b := t.TempDir(), t.TempDir()
	if err := refuseRepeatedRuns([]string{a, b}); err != nil {
		t.Errorf("two runs gave %v", err)
	}
	if err := refuseRepeatedRuns([]string{a, b, a + "/."}); !usererr.Is(err) {
		t.Errorf("a repeated run gave %v, want bad input", err)
	}
}
