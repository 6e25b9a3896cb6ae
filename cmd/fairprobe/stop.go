package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// stopGrace is how long a command may take to wind down after a signal. Some waits
// cannot be interrupted, as for a busy database, and every write survives a kill.
const stopGrace = 1500 * time.Millisecond

var errTerminated = errors.New("terminated")

// signalContext ends at the first signal. A second one kills the process.
func signalContext() (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		defer signal.Stop(signals)
		select {
		case received := <-signals:
			if received == syscall.SIGTERM {
				cancel(errTerminated)
			}
			cancel(nil)
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}

// untilStopped returns what work does, or leaves it running once ctx has been
// done for stopGrace.
func untilStopped(ctx context.Context, work func() error) error {
	ended := make(chan error, 1)
	go func() { ended <- work() }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-ended:
		return err
	case <-time.After(stopGrace):
		return ctx.Err()
	}
}

// stopped tells the user how to go on after a signal, and returns the exit status.
func (c *console) stopped(ctx context.Context) int {
	c.removePartials()
	if c.afterStop == "" {
		c.note("Stopped. Repeat the command to finish it.")
	} else {
		c.note("Stopped. " + c.afterStop)
	}
	if errors.Is(context.Cause(ctx), errTerminated) {
		return exitTerminated
	}
	return exitInterrupted
}

// awaitSignal waits a moment, since a signal to the whole process group may end
// a child, and so fail the command, before this process has seen it.
func awaitSignal(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-time.After(250 * time.Millisecond):
	}
}
