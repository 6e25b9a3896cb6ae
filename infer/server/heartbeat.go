package server

import (
	"context"
	"net/http"
	"sync"
	"time"
)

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
