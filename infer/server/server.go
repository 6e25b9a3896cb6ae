// Package server puts an [infer.Backend] behind HTTP, and makes such a server
// a Backend again. Running the server as a child process turns a crash in the
// inference library into an error.
package server

import (
	"cmp"
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/fairprobe/fairprobe/infer"
)

// Handler serves GET /health, GET /info, POST /evaluate, POST /evaluate/stream
// and POST /backward. Work stops when its client goes away.
func Handler(backend infer.Backend) http.Handler {
	return routes{backend: backend, timeouts: defaultTimeouts}.handler()
}

func (s routes) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+healthPath, s.health)
	mux.HandleFunc("GET "+infoPath, s.info)
	mux.HandleFunc("POST "+evaluatePath, s.evaluate)
	mux.HandleFunc("POST "+streamPath, s.stream)
	s.addGradientRoutes(mux)
	return refuseWebPages(mux)
}

// Serve answers on listener until ctx is done. It then stops the work in
// progress, closes the listener and returns nil. The handler is a [Handler],
// perhaps with other routes beside it. On loopback, web pages are kept out of all.
// On any other address, wrap the handler in [RequireToken].
func Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	return serve(ctx, listener, refuseWebPages(handler))
}

// shutdownGrace is how long calls in progress get to tell their clients why they end.
const shutdownGrace = time.Second

var errShutdown = errors.New("the server is shutting down")

func serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	work, stopWork := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stopWork(errShutdown)
	server := &http.Server{
		Handler:           handler,
		BaseContext:       func(net.Listener) context.Context { return work },
		ReadHeaderTimeout: time.Minute,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	stopWork(errShutdown)
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		_ = server.Close()
	}
	<-failed
	return nil
}

type routes struct {
	backend  infer.Backend
	timeouts timeouts
	// soleClient means that no other call can be waiting. Each result is then sent
	// before the work goes on, so that a crash loses none.
	soleClient bool
}

func (routes) health(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, struct {
		Status string `json:"status"`
	}{"ok"})
}

func (s routes) info(w http.ResponseWriter, r *http.Request) {
	info, err := s.backend.Info(r.Context())
	if err != nil {
		writeError(w, r, err)
		return
	}
	writeJSON(w, http.StatusOK, info)
}

func (s routes) evaluate(w http.ResponseWriter, r *http.Request) {
	requests, err := readCall(w, r)
	if err != nil {
		writeError(w, r, err)
		return
	}
	answer := reply{Results: make([]infer.Result, len(requests))}
	err = infer.Stream(r.Context(), s.backend, requests, func(i int, result infer.Result) error {
		answer.Results[i] = result
		answer.Usage.Add(result.Usage)
		return nil
	})
	if err != nil {
		writeError(w, r, err)
		return
	}
	writeJSON(w, http.StatusOK, answer)
}

func (s routes) stream(w http.ResponseWriter, r *http.Request) {
	requests, err := readCall(w, r)
	if err != nil {
		writeError(w, r, err)
		return
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	lines := &flusher{w: w}
	if r.Header.Get(heartbeatHeader) != "" {
		defer lines.beat(s.timeouts.heartbeat)()
	}
	unread := newBacklog(lines, len(requests), s.timeouts.backlog)
	ctx, endProgress := r.Context(), func() {}
	if r.Header.Get(progressHeader) != "" {
		ctx, endProgress = relayProgress(ctx, lines)
	}
	usage, err := s.relay(ctx, requests, unread)
	endProgress()
	unread.close()
	last := event{Usage: &usage}
	if err != nil {
		last = event{Error: explain(r, err)}
	}
	_ = json.NewEncoder(lines).Encode(last) // If this fails, the client has gone.
}

var errSlowClient = errors.New("the client is not reading its results")

// relay adds a line for each request's result. When the client falls too far
// behind, the backend is left to other calls until it has caught up.
func (s routes) relay(ctx context.Context, requests []infer.Request, unread *backlog) (usage infer.Usage, err error) {
	answered := make([]bool, len(requests))
	for {
		open, places := unanswered(requests, answered)
		var line []byte
		err := infer.Stream(infer.WithIndexes(ctx, places), s.backend, open, func(i int, result infer.Result) error {
			text, err := json.Marshal(resultEvent(places[i], result))
			if err != nil {
				return err
			}
			usage.Add(result.Usage)
			text = append(text, '\n')
			answered[places[i]], line = true, text
			if !unread.addWithin(ctx, s.timeouts.catchUp, line) {
				return errSlowClient
			}
			if s.soleClient {
				return unread.drain(ctx)
			}
			return nil
		})
		if !errors.Is(err, errSlowClient) {
			return usage, err
		}
		if err := unread.add(ctx, line); err != nil {
			return usage, err
		}
	}
}

// explain replaces a bare "context canceled" with its cause.
func explain(r *http.Request, err error) *failure {
	return newFailure(cmp.Or(context.Cause(r.Context()), err))
}

func writeError(w http.ResponseWriter, r *http.Request, err error) {
	f := explain(r, err)
	status := http.StatusInternalServerError
	switch {
	case errors.Is(err, errTooLarge):
		status = http.StatusRequestEntityTooLarge
	case f.Input:
		status = http.StatusBadRequest
	}
	writeJSON(w, status, event{Error: f})
}

func writeJSON[T any](w http.ResponseWriter, status int, body T) {
	text, err := json.Marshal(body)
	if err != nil {
		status = http.StatusInternalServerError
		text, _ = json.Marshal(event{Error: newFailure(err)})
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(text, '\n')) // If this fails, the client has gone.
}

// refuseWebPages keeps a page in the user's browser from using a server on
// loopback, whether it calls directly (Origin) or by DNS rebinding (Host).
func refuseWebPages(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
		onLoopback := local != nil && local.IP.IsLoopback()
		switch origin := r.Header.Get("Origin"); {
		case onLoopback && r.Host != "" && !isLocal("http://"+r.Host):
			refuse(w, http.StatusForbidden,
				"on loopback this server answers only to localhost or a loopback address, not to "+r.Host)
		case onLoopback && origin != "" && !isLocal(origin):
			refuse(w, http.StatusForbidden, "this server does not answer web pages from "+origin)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func isLocal(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	if ip, err := netip.ParseAddr(u.Hostname()); err == nil {
		return ip.IsLoopback() || ip.IsUnspecified()
	}
	return strings.EqualFold(u.Hostname(), "localhost")
}

// RequireToken answers only requests with the header "Authorization: Bearer token".
func RequireToken(token string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		given := []byte(r.Header.Get("Authorization"))
		if token == "" || subtle.ConstantTimeCompare(given, []byte("Bearer "+token)) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			refuse(w, http.StatusUnauthorized,
				`this server needs its token, in the header "Authorization: Bearer TOKEN"`)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func refuse(w http.ResponseWriter, status int, message string) {
	writeJSON(w, status, event{Error: &failure{Message: message, Input: true}})
}
