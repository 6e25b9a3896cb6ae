package server

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"time"
)

// A Child is a server in a process of its own. If that process dies, calls
// return an error with the last lines of its standard error.
type Child struct {
	*Client

	cmd    *exec.Cmd
	stdin  io.Closer
	exited chan struct{}
	// These may be read once exited is closed.
	exitErr    error
	stderrTail stderrTail

	closeOnce sync.Once
}

// Start runs cmd, which must call [ServeChild], and waits until its model is
// ready. The context bounds only that wait. Start takes cmd's standard input
// and output; a Stderr that is set still receives everything.
func Start(ctx context.Context, cmd *exec.Cmd) (*Child, error) {
	c := &Child{cmd: cmd, exited: make(chan struct{})}
	greetings := make(chan []byte, 1)
	cmd.Stdout = &lineWriter{each: func(line []byte) {
		if text, ok := bytes.CutPrefix(line, []byte(greetingMark)); ok && len(greetings) == 0 {
			greetings <- bytes.Clone(text)
		}
	}}
	stderr := &lineWriter{each: c.stderrTail.add}
	if cmd.Stderr == nil {
		cmd.Stderr = stderr
	} else {
		cmd.Stderr = io.MultiWriter(stderr, cmd.Stderr)
	}
	// Otherwise an abort attaches a debugger, whose output buries the cause.
	cmd.Env = append(cmd.Environ(), "GGML_NO_BACKTRACE=1")
	cmd.WaitDelay = time.Second

	var err error
	if c.stdin, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("starting the model server: %w", err)
	}
	go func() {
		c.exitErr = cmd.Wait()
		_, _ = stderr.Write([]byte{'\n'})
		close(c.exited)
	}()
	if err := c.connect(ctx, greetings); err != nil {
		_ = c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Child) connect(ctx context.Context, greetings chan []byte) error {
	var line []byte
	select {
	case line = <-greetings:
	case <-ctx.Done():
		return ctx.Err()
	case <-c.exited:
		if len(greetings) == 0 {
			return c.exitError()
		}
		line = <-greetings
	}
	var g greeting
	if err := json.Unmarshal(line, &g); err != nil {
		return fmt.Errorf("reading the model server's address: %w", err)
	}
	if g.Error != nil {
		return g.Error
	}
	// A transport of its own never goes through a proxy.
	c.Client = NewClient(g.URL, &http.Client{Transport: &http.Transport{}})
	c.token, c.diagnose, c.timeouts = g.Token, c.explainExit, timeouts{} // a child that died stays dead
	return nil
}

// explainExit waits a little, since a connection breaks before the exit is known.
func (c *Child) explainExit(err error) error {
	select {
	case <-c.exited:
		return c.exitError()
	case <-time.After(3 * time.Second):
		return err
	}
}

func (c *Child) exitError() error {
	message := "the model server stopped"
	if c.exitErr != nil {
		message += fmt.Sprintf(" (%v)", c.exitErr)
		if strings.Contains(c.exitErr.Error(), "killed") {
			message += ", perhaps for lack of memory"
		}
	}
	if len(c.stderrTail.lines) > 0 {
		message += ":\n  " + strings.Join(c.stderrTail.lines, "\n  ")
	}
	return errors.New(message)
}

// Close ends the process and waits for it. It may be called more than once.
func (c *Child) Close() error {
	var err error
	c.closeOnce.Do(func() {
		if c.Client != nil {
			c.http.CloseIdleConnections()
		}
		_ = c.stdin.Close()
		select {
		case <-c.exited:
		case <-time.After(orphanGrace + time.Second):
			if err = c.cmd.Process.Kill(); err == nil {
				<-c.exited
			}
		}
	})
	return err
}

// stderrTail keeps the last lines of a log, up to the start of Go's crash dump.
// The cause comes before that dump, which is hundreds of lines long.
type stderrTail struct {
	lines  []string
	inDump bool
}

const stderrTailLines = 12

var dumpStart = regexp.MustCompile(`^(goroutine \d+ |PC=0x|runtime stack:)`)

func (l *stderrTail) add(line []byte) {
	l.inDump = l.inDump || dumpStart.Match(line)
	line = bytes.TrimSpace(line)
	if l.inDump || len(line) == 0 {
		return
	}
	l.lines = append(l.lines[max(0, len(l.lines)+1-stderrTailLines):], string(line))
}

// A lineWriter calls each for every line written to it.
type lineWriter struct {
	each    func([]byte)
	pending []byte
}

func (w *lineWriter) Write(p []byte) (int, error) {
	w.pending = append(w.pending, p...)
	for {
		line, rest, found := bytes.Cut(w.pending, []byte{'\n'})
		if !found {
			return len(p), nil
		}
		w.each(line)
		w.pending = rest
	}
}
