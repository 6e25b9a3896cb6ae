// Package openai uses a server with OpenAI's /v1/completions route, such as
// llama-server or vLLM, as an [infer.Backend].
//
// Such servers differ in what they can do, and often ignore a field that they
// do not know. [Open] therefore tests the server, and Info reports only what
// those tests have shown.
package openai

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/infer/internal/remote"
	"github.com/fairprobe/fairprobe/internal/base/plaintext"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// Options say which server to use, and how. Only URL is required.
type Options struct {
	URL string // with or without /v1
	// Model is required if the server lists several.
	Model string
	// APIKey is sent as a bearer token, and kept out of every message.
	APIKey   string
	Parallel int           // requests at once; the default is llama-server's slots, or else 16
	Timeout  time.Duration // for one request; the default is ten minutes
	// Note receives a line for the user about a limit of the server.
	Note func(string)
}

// ErrKey is wrapped by the error of a server that answers 401.
var ErrKey = errors.New("the API key is missing or wrong")

// A Client is one model on one server. It is an [infer.Streamer] too.
type Client struct {
	options Options
	http    *http.Client
	info    infer.Info
	guard   *remote.ModelGuard
	dialect dialect
	neutral extensions // sent with every completion
	listed  int        // the k of the top-k log-probabilities to ask for
	escaper plaintext.Escaper
	// countsTokens means that the server's usage follows the prompt's length.
	countsTokens bool
	whole        wholePrompts
	// scorer is the best way of scoring that the server passed the test for.
	scorer func(context.Context, *prompt, string) (tokens []infer.Token, bounded bool, err error)
}

// A dialect says which routes and fields a server has beyond OpenAI's. Both
// known ones tokenize, and are sent tokens, to which they add nothing.
type dialect int

const (
	plain dialect = iota
	llamaServer
	vLLM // and SGLang
)

// Open finds the model on the server, and tests what can be done with it.
func Open(ctx context.Context, options Options) (*Client, error) {
	options.URL = strings.TrimSuffix(strings.TrimRight(options.URL, "/"), "/v1")
	if address, err := url.Parse(options.URL); err != nil || address.Host == "" {
		return nil, usererr.Errorf("%q is not a server's URL", options.URL)
	}
	c := &Client{options: options, http: remote.NewHTTPClient(options.Timeout)}
	if err := c.describe(ctx); err != nil {
		return nil, err
	}
	if err := c.findControlTokens(); err != nil {
		return nil, err
	}
	if err := c.test(ctx); err != nil {
		return nil, err
	}
	fingerprint, err := c.prober().Fingerprint(ctx, c.info)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", options.URL, err)
	}
	c.info.Fingerprint = fingerprint
	return c, nil
}

func (c *Client) parallel() int { return cmp.Or(max(c.options.Parallel, 0), 16) }

func (c *Client) prober() remote.Prober {
	return remote.Prober{Answer: c.answer, Parallel: c.parallel()}
}

// Info describes the model. No such server gives a hash of its weights, so it has a fingerprint.
func (c *Client) Info(context.Context) (infer.Info, error) { return c.info, nil }

// Evaluate returns one result for each request, in order.
func (c *Client) Evaluate(ctx context.Context, requests []infer.Request) ([]infer.Result, error) {
	return infer.Collect(ctx, c, requests)
}

// Stream calls done with each result as the server finishes it.
func (c *Client) Stream(
	ctx context.Context, requests []infer.Request, done func(index int, result infer.Result) error,
) error {
	return c.guard.Stream(ctx, requests, c.parallel(), c.answer, done)
}

func (c *Client) answer(ctx context.Context, request infer.Request) (result infer.Result, err error) {
	request, err = remote.Unescape(request, c.escaper, func(token string) (bool, error) {
		return c.isControl(ctx, token)
	})
	if err != nil {
		return result, err
	}
	p, err := c.newPrompt(ctx, request.Prompt)
	if err != nil {
		return result, err
	}
	result.Tokens = p.tokens
	for _, continuation := range request.Continuations {
		if c.scorer == nil {
			return result, remote.Invalid("%s gives no log-probabilities", c.options.URL)
		}
		tokens, bounded, err := c.scorer(ctx, p, continuation)
		if err == nil {
			err = remote.AddScore(&result, tokens, bounded)
		}
		if err != nil {
			return result, err
		}
		p.usage.Requested += p.length + len(tokens)
	}
	err = remote.CheckCertain(request.Continuations, result)
	if err == nil && request.Generate != nil {
		err = c.generate(ctx, p, *request.Generate, &result)
	}
	result.Usage = p.usage
	return result, err
}

// get and post decode a route's JSON into reply.
func (c *Client) get(ctx context.Context, path string, reply any) error {
	return c.send(ctx, http.MethodGet, path, nil, reply)
}

func (c *Client) post(ctx context.Context, path string, body, reply any) error {
	text, err := json.Marshal(body)
	if err != nil {
		return err
	}
	return c.send(ctx, http.MethodPost, path, bytes.NewReader(text), reply)
}

func (c *Client) send(ctx context.Context, method, path string, body io.Reader, reply any) error {
	route := c.options.URL + path
	request, err := http.NewRequestWithContext(ctx, method, route, body)
	if err != nil {
		return usererr.Errorf("%w", err)
	}
	request.Header.Set("Content-Type", "application/json")
	if c.options.APIKey != "" {
		request.Header.Set("Authorization", "Bearer "+c.options.APIKey)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return fmt.Errorf("%s: %w", route, err)
	}
	if response.StatusCode == http.StatusUnauthorized {
		return usererr.Errorf("%s: %w (%.300s)", route, ErrKey, c.reason(text))
	}
	if response.StatusCode != http.StatusOK {
		return remote.StatusError(route, response.StatusCode, c.reason(text))
	}
	if err := json.Unmarshal(text, reply); err != nil {
		return remote.Failed("%s did not answer with the expected JSON: %v", route, err)
	}
	return nil
}

// reason finds the message in a failure's body, which a run may store.
func (c *Client) reason(body []byte) string {
	var failure struct {
		Message string
		Error   struct{ Message string }
	}
	_ = json.Unmarshal(body, &failure) // any other shape is shown as it is
	message := cmp.Or(failure.Error.Message, failure.Message, strings.TrimSpace(string(body)))
	if c.options.APIKey != "" {
		return strings.ReplaceAll(message, c.options.APIKey, "[API key]")
	}
	return message
}

func (c *Client) notef(format string, args ...any) {
	progress.Reporter{OnNote: c.options.Note}.Notef(format, args...)
}
