package main

import (
	"context"
	"net"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/infer/server"
	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/backend/openaiapi"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

func serveVerb(c *console) *cobra.Command {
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

// engineVerb is the server that other commands start as a child process.
func engineVerb(*console) *cobra.Command {
	return &cobra.Command{
		Use:    backend.ChildVerb,
		Hidden: true,
		Args:   arguments("OPTIONS"),
		RunE: func(cmd *cobra.Command, args []string) error {
			// The parent decides when its child stops, also after Ctrl-C.
			return backend.ServeChild(context.WithoutCancel(cmd.Context()), args[0])
		},
	}
}
