package remote

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
)

func TestOnlyTheFirstModelsResultsArePassedOn(t *testing.T) {
	var model atomic.Value
	model.Store("first")
	g := NewModelGuard("it", "first", func(context.Context) (string, error) { return model.Load().(string), nil })
	passed := make(chan string, 3)
	var kept []string
	err := g.Stream(t.Context(), []infer.Request{{Prompt: "a"}, {Prompt: "swap"}, {Prompt: "c"}}, 1,
		func(_ context.Context, request infer.Request) (infer.Result, error) {
			if request.Prompt == "swap" {
				<-passed // results must come while the call goes on
				model.Store("second")
			}
			return infer.Result{Text: model.Load().(string)}, nil
		},
		func(_ int, result infer.Result) error {
			kept = append(kept, result.Text)
			passed <- result.Text
			return nil
		})
	if err == nil || !strings.Contains(err.Error(), "it had first, and has second") || len(kept) != 1 || kept[0] != "first" {
		t.Errorf("got %q and %v", kept, err)
	}
}

func TestResultsBeforeAFailureArePassedOn(t *testing.T) {
	g := NewModelGuard("it", "same", func(context.Context) (string, error) { return "same", nil })
	broken, kept := errors.New("broken"), 0
	err := g.Stream(t.Context(), []infer.Request{{Prompt: "a"}, {Prompt: "break"}}, 1,
		func(_ context.Context, request infer.Request) (result infer.Result, err error) {
			if request.Prompt == "break" {
				err = broken
			}
			return result, err
		},
		func(int, infer.Result) error { kept++; return nil })
	if !errors.Is(err, broken) || kept != 1 {
		t.Errorf("got %d results and %v", kept, err)
	}
}
