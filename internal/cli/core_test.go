package cli

import (
	"testing"

	"github.com/fairprobe/fairprobe/internal/fault"
)

func TestCoreRefusesARunGivenTwice(t *testing.T) {
	a, b := t.TempDir(), t.TempDir()
	if err := refuseRepeatedRuns([]string{a, b}); err != nil {
		t.Errorf("two runs gave %v", err)
	}
	if err := refuseRepeatedRuns([]string{a, b, a + "/."}); !fault.IsInput(err) {
		t.Errorf("a repeated run gave %v, want bad input", err)
	}
}
