package main

import (
	"context"
	"crypto/rand"
	"net"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/infer/server"
	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/backend/openaiapi"
	"github.com/fairprobe/fairprobe/internal/base/textfile"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

func serveCommand(c *console) *cobra.Command {
	var flags modelFlags
	var address string
	var access accessFlags
	cmd := &cobra.Command{
		Use:   "serve --model MODEL",
		Short: "Serve a model's log-probabilities, text and hidden states over HTTP",
		Long: `Serve a model's log-probabilities, text and hidden states over HTTP: at /evaluate,
and in OpenAI's form at /v1/completions, /v1/chat/completions, /v1/embeddings and /v1/models.

Clients on other machines need a token: the one in --token-file, or else a new one
that is printed at the start. fairprobe sends it from FAIRPROBE_API_KEY.`,
		Example: `  fairprobe serve --model HuggingFaceTB/SmolLM2-135M-Instruct --listen 127.0.0.1:8080
  fairprobe run bbq --model http://127.0.0.1:8080 --out runs/served`,
		Args: arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := require("--model", flags.name); err != nil {
				return err
			}
			model, err := c.model(flags)
			if err != nil {
				return err
			}
			// Listening first reports a taken port before a long download.
			listener, err := net.Listen("tcp", address)
			if err != nil {
				return usererr.Errorf("--listen %s: %v", address, err)
			}
			defer listener.Close()
			guard, err := access.guard(c, listener.Addr())
			if err != nil {
				return err
			}
			engine, err := model.Load(cmd.Context())
			if err != nil {
				return err
			}
			defer engine.Close()
			info, err := engine.Info(cmd.Context())
			if err != nil {
				return err
			}
			c.notef("Serving %s at http://%s", flags.name, listener.Addr())
			if err := server.Serve(cmd.Context(), listener, guard(openaiapi.Handler(engine, info))); err != nil {
				return err
			}
			return cmd.Context().Err()
		},
	}
	flags.addName(cmd, "")
	cmd.Flags().StringVar(&address, "listen", "127.0.0.1:8080", "the `HOST:PORT` to listen on")
	access.add(cmd)
	flags.add(cmd)
	return cmd
}

// engineCommand is the server that other commands start as a child process.
func engineCommand(*console) *cobra.Command {
	return &cobra.Command{
		Use:    backend.ChildCommand,
		Hidden: true,
		Args:   arguments("OPTIONS"),
		RunE: func(cmd *cobra.Command, args []string) error {
			// The parent decides when its child stops, also after Ctrl-C.
			return backend.ServeChild(context.WithoutCancel(cmd.Context()), args[0])
		},
	}
}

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
