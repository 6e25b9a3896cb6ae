package main

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/safefile"
	"github.com/fairprobe/fairprobe/internal/base/textutil"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// writeOutput writes to standard output if path is empty. A file is replaced
// only once it is whole.
func (c *console) writeOutput(path string, write func(io.Writer) error) error {
	if path == "" || path == "-" {
		return write(c.stdout)
	}
	if err := checkOutput(path, c.inputs); err != nil {
		return err
	}
	whole, partial := replaceable(path), path
	if whole != "" {
		partial = safefile.Temp(whole)
		c.partials.Store(partial, nil)
		defer c.partials.Delete(partial)
		defer os.Remove(partial)
	}
	file, err := os.Create(partial)
	if err != nil {
		return usererr.Errorf("cannot write %s: %v", path, errors.Unwrap(err))
	}
	if err := errors.Join(write(file), file.Close()); err != nil || whole == "" {
		return err
	}
	return safefile.Publish(partial, whole)
}

// replaceable returns the ordinary file that path names or links to. It returns
// "" for a pipe or a device, which must stay what it is.
func replaceable(path string) string {
	if _, err := os.Lstat(path); err != nil {
		return path
	}
	if strings.HasPrefix(path, "/dev/std") || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/") {
		return "" // a link to a file that the shell has open
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	target, _ := filepath.EvalSymlinks(path)
	return target
}

// removePartials tidies up after a command that did not stop in time.
func (c *console) removePartials() {
	for path := range c.partials.Range {
		_ = os.Remove(path.(string))
	}
}

// A plainWriter keeps a reply's escape codes from a terminal. It holds back an
// unfinished line, which may end inside a character.
type plainWriter struct {
	out  io.Writer
	held bytes.Buffer
}

func (p *plainWriter) Write(data []byte) (int, error) {
	p.held.Write(data)
	return len(data), p.pass(bytes.LastIndexByte(p.held.Bytes(), '\n') + 1)
}

func (p *plainWriter) flush() error { return p.pass(p.held.Len()) }

func (p *plainWriter) pass(n int) error {
	_, err := io.WriteString(p.out, textutil.Plain(string(p.held.Next(n))))
	return err
}
