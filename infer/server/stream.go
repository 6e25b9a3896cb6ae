package server

import (
	"context"
	"io"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// A backlog holds the lines that a client has yet to read. The backend serves one
// call at a time, so it must not wait on any one client's connection.
type backlog struct {
	lines   chan []byte
	size    int64
	free    *semaphore.Weighted // in bytes
	written chan struct{}
}

// newBacklog writes up to count lines to w, and holds about size bytes of them.
func newBacklog(w io.Writer, count int, size int64) *backlog {
	b := &backlog{
		lines: make(chan []byte, count), size: size, free: semaphore.NewWeighted(size), written: make(chan struct{}),
	}
	go func() {
		defer close(b.written)
		for line := range b.lines {
			_, _ = w.Write(line) // If this fails, the client has gone, which ends its call.
			b.free.Release(b.weight(line))
		}
	}()
	return b
}

func (b *backlog) weight(line []byte) int64 { return min(int64(len(line)), b.size) }

// add queues a line. If the backlog is full, it first waits until all of it is
// read, so that a client cannot hold on by reading a little now and then.
func (b *backlog) add(ctx context.Context, line []byte) error {
	if !b.free.TryAcquire(b.weight(line)) {
		if err := b.drain(ctx); err != nil {
			return err
		}
		return b.add(ctx, line)
	}
	b.lines <- line
	return nil
}

// drain waits until every line so far is written.
func (b *backlog) drain(ctx context.Context) error {
	if err := b.free.Acquire(ctx, b.size); err != nil {
		return err
	}
	b.free.Release(b.size)
	return nil
}

// addWithin is add, and reports whether it succeeded in time.
func (b *backlog) addWithin(ctx context.Context, limit time.Duration, line []byte) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return b.add(ctx, line) == nil
}

// close returns once every line is written.
func (b *backlog) close() {
	close(b.lines)
	<-b.written
}

// A call may wait hours for its turn or its next result, so silence alone proves
// nothing. A client that sends this header gets blank lines while it waits.
const heartbeatHeader = "Fairprobe-Heartbeat"

// A flusher sends each line at once, between any heartbeats.
type flusher struct {
	mu sync.Mutex
	w  http.ResponseWriter
}

func (f *flusher) Write(line []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	n, err := f.w.Write(line)
	if err != nil {
		return n, err
	}
	return n, http.NewResponseController(f.w).Flush()
}

// beat sends blank lines until the function that it returns is called.
func (f *flusher) beat(every time.Duration) (stop func()) {
	f.w.Header().Set(heartbeatHeader, "1")
	ctx, cancel := context.WithCancel(context.Background())
	var beating sync.WaitGroup
	beating.Go(func() {
		for ticks := time.Tick(every); ; {
			_, _ = f.Write([]byte{'\n'}) // If this fails, the client has gone.
			select {
			case <-ticks:
			case <-ctx.Done():
				return
			}
		}
	})
	return func() { cancel(); beating.Wait() }
}
