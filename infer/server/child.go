package server

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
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
