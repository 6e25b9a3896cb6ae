package server

import (
	"context"
	"encoding/json"
	"io"
	"sync"

	"github.com/fairprobe/fairprobe/infer"
)

// A client that sends this header gets lines of progress between its results.
const progressHeader = "Fairprobe-Progress"

// relayProgress writes what the backend reports under the returned context, until
// stop is called. It drops reports sooner than hold the backend up for a slow client.
func relayProgress(ctx context.Context, w io.Writer) (_ context.Context, stop func()) {
	reports := make(chan infer.Progress, 16)
	var writing sync.WaitGroup
	writing.Go(func() {
		for p := range reports {
			_ = json.NewEncoder(w).Encode(event{Progress: &p}) // If this fails, the client has gone.
		}
	})
	var unsent infer.Progress
	ctx = infer.WithProgress(ctx, func(p infer.Progress) {
		if len(p.Partials) == 0 { // Few reports have them, so they go with the next that fits.
			p.Partials = unsent.Partials
		}
		select {
		case reports <- p:
			unsent = infer.Progress{}
		default:
			unsent = p
		}
	})
	return ctx, func() {
		if len(unsent.Partials) > 0 {
			reports <- unsent
		}
		close(reports)
		writing.Wait()
	}
}
