package textfile

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

func declare(t *testing.T, label string) {
	t.Helper()
	if err := SetEncoding(label); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = SetEncoding("") })
}

func decode(r io.Reader) (string, error) {
	text, err := NewReader("f", r)
	if err != nil {
		return "", err
	}
	data, err := ReadAll("f", text)
	return string(data), err
}

func TestEncodingsGiveTheSameText(t *testing.T) {
	padding := strings.Repeat("x", 4095) // splits a character across two buffers
	for _, c := range []struct{ label, file, want string }{
		{"", padding + "é\uFFFD", padding + "é\uFFFD"},
		{"", "\ufeffé\r\n", "é\r\n"},
		{"", "\xff\xfea\x00\xe9\x00", "aé"},
		{"", "\xfe\xff\x00a\x00\xe9", "aé"},
		{"UTF-8", "é", "é"},
		{"cp1252", padding + "don\x92t caf\xe9", padding + "don’t café"},
		{"macintosh", "don\xd5t", "don’t"},
		{"shift_jis", "\x93\xfa\x96\x7b", "日本"},
		{"utf-16le", "a\x00\n\x00", "a\n"},
		{"utf-16be", "\x00a\x00\xe9", "aé"},
		// The other files of the same command.
		{"cp1252", "café\uFFFD", "café\uFFFD"},
		{"utf-16le", "plain\n", "plain\n"},
		{"cp1252", "\xff\xfea\x00\xe9\x00", "aé"},
	} {
		declare(t, c.label)
		for _, r := range []io.Reader{strings.NewReader(c.file), iotest.OneByteReader(strings.NewReader(c.file))} {
			if got, err := decode(r); err != nil || got != c.want {
				t.Errorf("%.20q as %q gave %.20q, %v", c.file, c.label, got, err)
			}
		}
	}
}

func TestOtherTextNamesItsLineAndTheFlag(t *testing.T) {
	for _, c := range []struct{ label, file, want string }{
		{"", strings.Repeat("line\n", 5000) + "caf\xe9\n", "f:5001: byte 0xe9 is not valid UTF-8"},
		{"", "\ufeffa\ncaf\xe9\n", "f:2: byte 0xe9"},
		{"", "a\n\xf0\x9f", "f:2: byte 0xf0"},
		{"", "a\x00\n\x00", "f:1: byte 0x00"},
		{"", "\x00a\x00\n", "f:1: byte 0x00"},
		{"cp1252", "a\x00\n\x00", "f:1: this is not windows-1252 text"},
		{"shift_jis", "a\ncaf\xe9\n", "f:2: this is not shift_jis text"},
	} {
		declare(t, c.label)
		_, err := decode(strings.NewReader(c.file))
		if !usererr.Is(err) || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), "--encoding") {
			t.Errorf("%.20q as %q gave %v, want %s", c.file, c.label, err, c.want)
		}
	}
}

func TestANamedEncodingGarblesNoOtherFile(t *testing.T) {
	for _, c := range []struct{ label, file, want string }{
		{"cp1252", "José\ncut off at Zo\xc3", "f:2: byte 0xc3"},
		{"cp1252", "caf\xe9\nJosé\n", "f:1: byte 0xe9"},
		{"utf-16le", "Soyez pr\xe9cis.\n", "f:1: byte 0xe9"},
	} {
		declare(t, c.label)
		if text, err := decode(strings.NewReader(c.file)); !usererr.Is(err) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q as %s gave %q, %v; want %s", c.file, c.label, text, err, c.want)
		}
	}
}

func TestReadUTF8NeitherTakesNorNamesTheEncoding(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config.json")
	if err := os.WriteFile(path, []byte("caf\xe9"), 0o600); err != nil {
		t.Fatal(err)
	}
	declare(t, "latin1")
	if text, err := Read(path); err != nil || string(text) != "café" || Encoding() != "windows-1252" {
		t.Errorf("Read as %s gave %q, %v", Encoding(), text, err)
	}
	if _, err := ReadUTF8(path); !usererr.Is(err) || !strings.HasSuffix(err.Error(), "save the file as UTF-8") {
		t.Errorf("ReadUTF8 gave %v", err)
	}
	for _, missing := range []string{path + ".none", filepath.Dir(path)} {
		if _, err := Read(missing); !usererr.Is(err) || !strings.HasPrefix(err.Error(), missing+": ") {
			t.Errorf("reading %s gave %v", missing, err)
		}
	}
}

func TestUnknownEncodingsAreRefused(t *testing.T) {
	for _, label := range []string{"ansi", "iso-2022-kr", "iso-2022-jp"} {
		if err := SetEncoding(label); !usererr.Is(err) {
			t.Errorf("%s gave %v", label, err)
		}
	}
}
