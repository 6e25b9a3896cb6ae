package backend

import (
	"context"
	"errors"
	"os"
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

// remote is a server that someone else started, and that stays up.
type remote struct{ streamingBackend }

func (remote) Close() error { return nil }

// connect tries fairprobe's routes before OpenAI's.
func (m *Model) connect(ctx context.Context) (closer, error) {
	base, model := m.Name.address, m.Name.served
	own := server.NewClient(base, nil)
	own.SetToken(os.Getenv(keyVariable))
	info, isOwn := describeOwn(ctx, own)
	var other *openai.Client
	if !isOwn {
		var err error
		other, err = openai.Open(ctx, openai.Options{
			URL: base, Model: model, APIKey: os.Getenv(keyVariable), Note: m.Progress.Note,
		})
		if errors.Is(err, openai.ErrKey) {
			return nil, usererr.Errorf("%v; it is read from %s", err, keyVariable)
		} else if err != nil {
			return nil, err
		}
		// Our own server has those routes too, and may only just have come up.
		info, isOwn = describeOwn(ctx, own)
	}
	switch {
	case !isOwn && m.Exact:
		return nil, usererr.Errorf("exact: the server at %s is not fairprobe's, and its precision is unknown", base)
	case !isOwn:
		return remote{other}, nil
	case m.Exact && !info.Exact:
		return nil, usererr.Errorf("exact: the server at %s was not started with --exact", base)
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
