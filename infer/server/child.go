package server

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/fairprobe/fairprobe/infer"
)

// A greeting is the one line in which a child tells its parent how to reach
// it, or why it could not start. It follows greetingMark on standard output.
type greeting struct {
	URL   string   `json:"url,omitempty"`
	Token string   `json:"token,omitempty"`
	Error *failure `json:"error,omitempty"`
}

const greetingMark = "fairprobe-server "

// orphanGrace is how long a child may take to wind down once its parent has
// gone. It has nothing to save, and a load or a batch may take minutes.
const orphanGrace = 500 * time.Millisecond

// ServeChild is the main function of a process made by [Start]. It calls open,
// reports the outcome to the parent, and serves the backend on a free loopback
// port to the parent alone. An error that it returns has been reported.
//
// It takes over the process: it uses standard input and output, leaves Ctrl-C
// to the parent, and exits soon after the parent closes the child or dies.
func ServeChild(ctx context.Context, open func(context.Context) (infer.Backend, error)) error {
	signal.Ignore(os.Interrupt)                          // Detaches the program's own handlers.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // On Windows, ignoring is not enough.

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		cancel()
		time.Sleep(orphanGrace)
		os.Exit(0)
	}()

	backend, err := open(ctx)
	if err != nil {
		return reportFailure(err)
	}
	if closer, ok := backend.(io.Closer); ok {
		defer closer.Close()
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return reportFailure(err)
	}
	token := rand.Text()
	greet(greeting{URL: "http://" + listener.Addr().String(), Token: token})
	// The token keeps the machine's other users out.
	handler := routes{backend: backend, timeouts: defaultTimeouts, soleClient: true}.handler()
	return serve(ctx, listener, RequireToken(token, handler))
}

func reportFailure(err error) error {
	greet(greeting{Error: newFailure(err)})
	return err
}

func greet(g greeting) {
	line, _ := json.Marshal(g) // Strings always encode.
	// A library may have left a line unfinished.
	fmt.Printf("\n%s%s\n", greetingMark, line)
}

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
	if os.Getenv("GLIBC_TUNABLES") == "" { // Huge pages speed up the KV cache and the activations.
		cmd.Env = append(cmd.Env, "GLIBC_TUNABLES=glibc.malloc.hugetlb=1")
	}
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
