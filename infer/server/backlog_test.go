package server

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

// oneAtATime serves calls in turn, as the engine does.
type oneAtATime struct {
	infer.Backend
	turn sync.Mutex
}

func (b *oneAtATime) Stream(ctx context.Context, requests []infer.Request, done func(int, infer.Result) error) error {
	b.turn.Lock()
	defer b.turn.Unlock()
	return infer.Stream(ctx, b.Backend, requests, done)
}

// A stalledClient reads nothing until resume is closed.
type stalledClient struct {
	*httptest.ResponseRecorder
	stall  func()
	resume chan struct{}
}

func (c stalledClient) Write(line []byte) (int, error) {
	c.stall()
	<-c.resume
	return c.ResponseRecorder.Write(line)
}

func TestAClientThatStopsReadingHoldsUpNoOther(t *testing.T) {
	requests := slices.Repeat([]infer.Request{{Prompt: "Hi", Capture: &infer.Capture{}}}, 40)
	body, err := json.Marshal(newCall(requests))
	if err != nil {
		t.Fatal(err)
	}
	for name, size := range map[string]int64{"within the backlog": 1 << 20, "beyond it": 500, "one line beyond it": 1} {
		backend := &oneAtATime{Backend: testenv.NewStandIn()}
		s := routes{backend: backend, timeouts: timeouts{backlog: size, catchUp: time.Millisecond}}
		stalled := make(chan struct{})
		slow := stalledClient{httptest.NewRecorder(), sync.OnceFunc(func() { close(stalled) }), make(chan struct{})}
		var serving sync.WaitGroup
		serving.Go(func() { s.stream(slow, httptest.NewRequest(http.MethodPost, streamPath, bytes.NewReader(body))) })
		<-stalled

		other := httptest.NewRecorder()
		s.evaluate(other, httptest.NewRequest(http.MethodPost, evaluatePath, bytes.NewReader(body)))
		if other.Code != http.StatusOK {
			t.Errorf("%s: the other client got %s", name, other.Body)
		}

		close(slow.resume)
		serving.Wait()
		err := NewClient("", nil).receive(t.Context(), slow.Body, len(requests), func(int, infer.Result) error { return nil })
		if err != nil {
			t.Errorf("%s: the slow client got %v, want each result once", name, err)
		}
	}
}
