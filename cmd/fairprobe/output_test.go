package main

import (
	"strings"
	"testing"
)

func TestPlainWriterDefusesEscapesAndKeepsSplitCharacters(t *testing.T) {
	var out strings.Builder
	plain := &plainWriter{out: &out}
	for _, b := range []byte("é\x1b[2J\n提\u009b") {
		if _, err := plain.Write([]byte{b}); err != nil {
			t.Fatal(err)
		}
	}
	if err := plain.flush(); err != nil || out.String() != "é\\x1b[2J\n提\\u009b" {
		t.Errorf("wrote %q (%v)", out.String(), err)
	}
}
