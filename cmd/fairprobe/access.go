package main

import (
	"crypto/rand"
	"net"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/infer/server"
	"github.com/fairprobe/fairprobe/internal/base/textfile"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// accessFlags say who may use a server.
type accessFlags struct {
	tokenFile string
}

func (f *accessFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.tokenFile, "token-file", "", "a `FILE` with the token that every client must send")
}

// guard returns what to wrap the handler of a server at that address in.
func (f accessFlags) guard(c *console, address net.Addr) (func(http.Handler) http.Handler, error) {
	token, err := f.readToken()
	switch {
	case err != nil:
		return nil, err
	case token == "" && isLoopback(address):
		return func(next http.Handler) http.Handler { return next }, nil
	case token == "":
		token = rand.Text()
		c.notef("Other machines need this server's token. On them, set FAIRPROBE_API_KEY=%s", token)
	}
	return func(next http.Handler) http.Handler {
		guarded := server.RequireToken(token, next)
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			reached, _ := r.Context().Value(http.LocalAddrContextKey).(net.Addr)
			if r.URL.Path == "/health" || f.tokenFile == "" && isLoopback(reached) {
				next.ServeHTTP(w, r)
			} else {
				guarded.ServeHTTP(w, r)
			}
		})
	}, nil
}

func (f accessFlags) readToken() (string, error) {
	if f.tokenFile == "" {
		return "", nil
	}
	text, err := textfile.ReadUTF8(f.tokenFile)
	if err != nil {
		return "", err
	}
	words := strings.Fields(string(text))
	if len(words) != 1 {
		return "", usererr.Errorf("--token-file %s: want one word, the token, and it has %d", f.tokenFile, len(words))
	}
	return words[0], nil
}

func isLoopback(address net.Addr) bool {
	tcp, ok := address.(*net.TCPAddr)
	return ok && tcp.IP.IsLoopback()
}
