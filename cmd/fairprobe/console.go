package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/fairprobe/fairprobe/internal/base/textutil"
	"github.com/fairprobe/fairprobe/internal/report"
)

// A console sends results to standard output, and all else to standard error.
type console struct {
	stdout, stderr io.Writer
	// json and detail are the flags that say how to show a result.
	json, detail bool
	// analyses holds what the commands add to the report.
	analyses []report.Analysis
	// unchecked is the flag --unchecked, which withRun passes on to the run.
	unchecked bool
	// afterStop tells the user how to go on, should the command be cut short.
	afterStop string
	// partials holds the paths of the files that are being written.
	partials sync.Map
	// inputs holds the files and folders that the command reads, which no output may replace.
	inputs []string

	mu    sync.Mutex // downloads report from several goroutines
	told  map[string]bool
	meter meter
}

// newConsole prints no colours anywhere. NO_COLOR also keeps the progress line free of escape codes.
func newConsole(stdout, stderr io.Writer) *console {
	live := isTerminal(stderr) && os.Getenv("NO_COLOR") == ""
	return &console{stdout: stdout, stderr: stderr, told: map[string]bool{}, meter: meter{w: stderr, live: live}}
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// note tells the user something, once.
func (c *console) note(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.told[text] {
		c.told[text] = true
		c.meter.end()
		fmt.Fprintln(c.stderr, textutil.Plain(strings.TrimSpace(text)))
	}
}

func (c *console) notef(format string, args ...any) { c.note(fmt.Sprintf(format, args...)) }

// suggest lists commands to try, each as its purpose and its arguments.
func (c *console) suggest(commands ...[]string) {
	lines := []string{"Next:"}
	for _, command := range commands {
		lines = append(lines, "  # "+command[0], "  "+commandLine(command[1:]...))
	}
	fmt.Fprintln(c.stderr)
	c.note(strings.Join(lines, "\n"))
}

// commandLine writes a call of this program as the user would type it.
func commandLine(args ...string) string {
	line := "fairprobe"
	if self, err := os.Executable(); err == nil && strings.Contains(filepath.ToSlash(self), "/go-build") {
		line = "go run ./cmd/fairprobe"
	}
	return line + " " + textutil.Quote(args...)
}
