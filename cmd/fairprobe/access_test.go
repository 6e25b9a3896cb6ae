package main

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWhoMayUseAServer(t *testing.T) {
	file := filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(file, []byte("\uFEFFsesame\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	const printed, loopback, outside, all = "the printed token", "127.0.0.1", "192.0.2.1", "0.0.0.0"
	for _, c := range []struct {
		flags                        accessFlags
		listen, reached, path, token string
		status                       int
	}{
		{accessFlags{}, loopback, loopback, "/info", "", 200},
		{accessFlags{}, all, loopback, "/info", "", 200},
		{accessFlags{}, all, outside, "/info", "", 401},
		{accessFlags{}, all, outside, "/v1/models", "guess", 401},
		{accessFlags{}, all, outside, "/info", printed, 200},
		{accessFlags{}, all, outside, "/health", "", 200},
		{accessFlags{tokenFile: file}, loopback, loopback, "/info", "", 401},
		{accessFlags{tokenFile: file}, all, outside, "/info", "sesame", 200},
	} {
		var stderr bytes.Buffer
		guard, err := c.flags.guard(newConsole(io.Discard, &stderr), &net.TCPAddr{IP: net.ParseIP(c.listen)})
		if err != nil {
			t.Fatal(err)
		}
		token := c.token
		if token == printed {
			_, token, _ = strings.Cut(strings.TrimSpace(stderr.String()), "=")
		}
		ctx := context.WithValue(t.Context(), http.LocalAddrContextKey, &net.TCPAddr{IP: net.ParseIP(c.reached)})
		request, response := httptest.NewRequestWithContext(ctx, http.MethodGet, c.path, nil), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+token)
		guard(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})).ServeHTTP(response, request)
		if response.Code != c.status {
			t.Errorf("%+v: got %d", c, response.Code)
		}
	}
}
