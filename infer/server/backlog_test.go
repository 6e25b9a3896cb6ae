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

func TestPartialsOutlastAFullQueueOfProgress(t *testing.T) {
	slow := stalledClient{httptest.NewRecorder(), func() {}, make(chan struct{})}
	ctx, stop := relayProgress(t.Context(), slow)
	for i := range 100 {
		p := infer.Progress{Decoded: i}
		if i == 50 {
			p.Partials = []infer.Partial{{Index: 3, Tokens: []int32{7}}}
		}
		infer.ProgressFunc(ctx)(p)
	}
	close(slow.resume)
	stop()
	if n := bytes.Count(slow.Body.Bytes(), []byte(`"partials":[{"index":3,"tokens":[7]}]`)); n != 1 {
		t.Errorf("the partial was sent %d times in %s", n, slow.Body)
	}
}

// lastInProgress reports the last of its requests as partial, and calls ended after each call.
type lastInProgress struct {
	infer.Backend
	calls int
	ended func()
}

func (b *lastInProgress) Stream(ctx context.Context, requests []infer.Request, done func(int, infer.Result) error) error {
	b.calls++
	infer.ProgressFunc(ctx)(infer.Progress{Partials: []infer.Partial{{Index: len(requests) - 1}}})
	defer b.ended()
	return infer.Stream(ctx, b.Backend, requests, done)
}

func TestPartialsKeepTheirIndexesInACallThatWasSetAside(t *testing.T) {
	slow := stalledClient{httptest.NewRecorder(), func() {}, make(chan struct{})}
	backend := &lastInProgress{Backend: testenv.NewStandIn(), ended: sync.OnceFunc(func() { close(slow.resume) })}
	s := routes{backend: backend, timeouts: timeouts{catchUp: time.Millisecond}}
	requests := slices.Repeat([]infer.Request{{Prompt: "Hi"}}, 5)
	unread := newBacklog(slow, len(requests), 1)
	defer unread.close()
	testenv.Must(s.relay(infer.WithProgress(t.Context(), func(p infer.Progress) {
		if len(p.Partials) > 0 && p.Partials[0].Index != 4 {
			t.Errorf("call %d reported %v", backend.calls, p.Partials)
		}
	}), requests, unread))
	if backend.calls < 2 {
		t.Error("the call was never set aside")
	}
}
