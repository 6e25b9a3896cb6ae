package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/fairprobe/fairprobe/internal/fault"
	"github.com/fairprobe/fairprobe/internal/report"
)

// writeOutput writes to standard output if path is empty. A file is replaced
// only once it is whole.
func (c *console) writeOutput(path string, write func(io.Writer) error) error {
	if path == "" || path == "-" {
		return write(c.stdout)
	}
	partial := fmt.Sprintf("%s.%d.partial", path, os.Getpid())
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		partial = path // a pipe, a device or a link must stay what it is
	}
	file, err := os.Create(partial)
	if err != nil {
		return fault.Input("cannot write %s: %v", path, errors.Unwrap(err))
	}
	err = errors.Join(write(file), file.Close())
	switch {
	case partial == path:
		return err
	case err != nil:
		return errors.Join(err, os.Remove(partial))
	}
	return os.Rename(partial, path)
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
	_, err := io.WriteString(p.out, report.Plain(string(p.held.Next(n))))
	return err
}
