package backend

import (
	"context"
	"errors"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/infer/openai"
	"github.com/fairprobe/fairprobe/infer/server"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// keyVariable is fairprobe's own, so that a key meant for another service is
// never sent to whichever server is named.
const keyVariable = "FAIRPROBE_API_KEY"

type streamingBackend interface {
	infer.Backend
	infer.Streamer
}

// remote is a server that others started, and that stays up.
type remote struct{ streamingBackend }

func (remote) Close() error { return nil }

// connect takes URL or URL#MODEL, and tries fairprobe's routes before OpenAI's.
func connect(ctx context.Context, given string, options Options) (Backend, error) {
	base, model, _ := strings.Cut(given, "#")
	base = strings.TrimSuffix(strings.TrimRight(base, "/"), "/v1")
	switch address, err := url.Parse(base); {
	case err != nil || address.Host == "":
		return nil, usererr.Errorf("the model's URL is malformed; want http://HOST:PORT, or http://HOST:PORT#MODEL")
	case address.User != nil || address.RawQuery != "":
		return nil, usererr.Errorf("a run stores the model's URL, so it cannot hold a password or a query; put an API key in %s", keyVariable)
	case options.Quantize != "":
		return nil, usererr.Errorf("--quantize does not apply to a server, which has loaded its own weights")
	}

	own := server.NewClient(base, nil)
	own.SetToken(os.Getenv(keyVariable))
	info, isOwn := describeOwn(ctx, own)
	var other *openai.Client
	if !isOwn {
		var err error
		other, err = openai.Open(ctx, openai.Options{URL: base, Model: model, APIKey: os.Getenv(keyVariable), Note: options.Note})
		if errors.Is(err, openai.ErrKey) {
			return nil, usererr.Errorf("%v; it is read from %s", err, keyVariable)
		} else if err != nil {
			return nil, err
		}
		// Our own server has those routes too, and may only just have come up.
		info, isOwn = describeOwn(ctx, own)
	}
	switch {
	case !isOwn && options.Exact:
		return nil, usererr.Errorf("--exact: the server at %s is not fairprobe's, and its precision is unknown", base)
	case !isOwn:
		return remote{other}, nil
	case options.Exact && !info.Exact:
		return nil, usererr.Errorf("--exact: the server at %s was not started with --exact", base)
	case model != "" && model != info.Name:
		return nil, usererr.Errorf("the server at %s has %s, not %s", base, info.Name, model)
	}
	return remote{own}, nil
}

func describeOwn(ctx context.Context, client *server.Client) (info infer.Info, isOwn bool) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	info, err := client.Info(ctx)
	return info, err == nil && info.Can != (infer.Abilities{})
}
