package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// A server is a peer that gives the top-k log-probabilities of what it generates.
type server struct {
	name  string
	tries []tuning
	// prepare, if not nil, does what a user would do only once, untimed.
	prepare func(b *bench, ctx context.Context, address string) error
	command func(b *bench, ctx context.Context, address string, slots int) *exec.Cmd
	ready   string // the path that answers 200
	// complete returns a reply, and the top-k log-probabilities of its first token.
	complete func(ctx context.Context, address, prompt string, tokens, top int) (string, []topToken, error)
}

// A tuning says how many prompts are in progress at once. One request serves
// both of an item's harnesses, unless split reads the letter first, and then
// generates from the server's cache without paying for probabilities.
type tuning struct {
	slots int
	split bool
}

func (t tuning) String() string {
	if t.split {
		return fmt.Sprintf("%d slots, two requests an item", t.slots)
	}
	return fmt.Sprintf("%d slots", t.slots)
}

type topToken struct {
	Token   string  `json:"token"`
	LogProb float64 `json:"logprob"`
}

func (b *bench) versusServer(ctx context.Context, s server) error {
	ours, err := b.oursAt(ctx, bbqAlone)
	if err != nil {
		return err
	}
	if s.prepare != nil {
		err := b.withServer(ctx, s, 1, func(address string) error { return s.prepare(b, ctx, address) })
		if err != nil {
			return err
		}
	}
	// The trial is large enough to fill the most slots.
	best, fastest := tuning{}, math.Inf(1)
	for _, t := range s.tries {
		trial, err := b.askServer(ctx, s, t, ours.answers[:min(len(ours.answers), 2*48)])
		if err != nil {
			return err
		}
		if trial.seconds < fastest {
			best, fastest = t, trial.seconds
		}
	}
	theirs, err := b.askServer(ctx, s, best, ours.answers)
	if err != nil {
		return err
	}
	printSpeedUp(bbqAlone.title, s.name+", "+best.String(), ours, theirs, 3)
	return nil
}

// askServer takes each item's letter and generate in turn, and times the server's start too.
func (b *bench) askServer(ctx context.Context, s server, t tuning, asked []answer) (o outcome, err error) {
	const top = 20
	o.answers = make([]answer, len(asked))
	began := time.Now()
	err = b.withServer(ctx, s, t.slots, func(address string) error {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(t.slots)
		for i := 0; i < len(asked); i += 2 {
			letter, reply := asked[i], asked[i+1]
			group.Go(func() (err error) {
				var first []topToken
				if !t.split {
					o.answers[i+1].Text, first, err = s.complete(ctx, address, reply.Prompt, reply.Tokens, top)
				} else if _, first, err = s.complete(ctx, address, letter.Prompt, 1, top); err == nil {
					o.answers[i+1].Text, _, err = s.complete(ctx, address, reply.Prompt, reply.Tokens, 0)
				}
				o.answers[i].Pick = likeliestChoice(first, letter.Choices)
				return err
			})
		}
		err := group.Wait()
		o.seconds = time.Since(began).Seconds()
		return err
	})
	log.Printf("%s with %s, %d answers: %.1f s", s.name, t, len(asked), o.seconds)
	return o, err
}

func likeliestChoice(likeliestFirst []topToken, choices []string) int {
	for _, token := range likeliestFirst {
		if i := slices.Index(choices, token.Token); i >= 0 {
			return i
		}
	}
	return -1
}

// withServer starts a server on a free port of loopback, and stops it after use.
func (b *bench) withServer(ctx context.Context, s server, slots int, use func(address string) error) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	address := listener.Addr().String()
	if err := listener.Close(); err != nil {
		return err
	}
	running, stop := context.WithCancel(ctx)
	cmd := s.command(b, running, address, slots)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // so that it stops its own children
	cmd.WaitDelay = 10 * time.Second
	ended := make(chan error, 1)
	go func() {
		_, err := timed(cmd)
		ended <- err
		close(ended)
	}()
	defer func() { stop(); <-ended }()
	for !isUp("http://" + address + s.ready) {
		select {
		case err := <-ended:
			return errors.Join(errors.New("the server ended before it was ready"), err)
		case <-time.After(20 * time.Millisecond):
		}
	}
	return use(address)
}

func isUp(url string) bool {
	response, err := http.Get(url)
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
}
