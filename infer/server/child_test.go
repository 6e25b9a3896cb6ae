package server_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/infer/server"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

const roleVariable = "TEST_CHILD_ROLE"

// TestMain lets the test binary play the child.
func TestMain(m *testing.M) {
	role := os.Getenv(roleVariable)
	if role == "" {
		os.Exit(m.Run())
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := server.ServeChild(ctx, func(ctx context.Context) (infer.Backend, error) {
		fmt.Print("a library's unfinished line")
		switch role {
		case "damaged":
			return nil, usererr.Errorf("model.gguf is damaged")
		case "crash":
			panic("no memory left")
		case "slow":
			<-ctx.Done()
			return nil, ctx.Err()
		}
		return echo{}, nil
	})
	stop()
	if err != nil {
		os.Exit(2)
	}
}

func command(role string) *exec.Cmd {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), roleVariable+"="+role)
	return cmd
}

func start(t *testing.T, cmd *exec.Cmd) *server.Child {
	t.Helper()
	child, err := server.Start(t.Context(), cmd)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { child.Close() })
	return child
}

func TestAChildServesOnlyItsParentAndEndsWithIt(t *testing.T) {
	cmd := command("echo")
	child := start(t, cmd)
	if runtime.GOOS != "windows" {
		if err := cmd.Process.Signal(os.Interrupt); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := server.NewClient(child.URL(), nil).Info(t.Context()); err == nil || !strings.Contains(err.Error(), "needs its token") {
		t.Errorf("another client got %v", err)
	}
	if results, err := child.Evaluate(t.Context(), prompts("hello")); err != nil || results[0].Text != "hello" {
		t.Errorf("after Ctrl-C: got %v, %v", results, err)
	}
	// Close does what a parent's death does: it closes the child's standard input.
	if err := child.Close(); err != nil || !cmd.ProcessState.Success() {
		t.Errorf("got %v, and the child ended with %v", err, cmd.ProcessState)
	}
}

func TestACrashBecomesAnErrorWithItsCause(t *testing.T) {
	child, finished := start(t, command("echo")), 0
	for range 2 {
		err := child.Stream(t.Context(), prompts("crash", "fine"), func(int, infer.Result) error { finished++; return nil })
		if err == nil || usererr.Is(err) || !strings.Contains(err.Error(), "GGML_ASSERT(false)") || strings.Contains(err.Error(), "stack") {
			t.Errorf("got %v", err)
		}
	}
	if finished != 1 {
		t.Errorf("%d results arrived, want the one before the crash", finished)
	}
}

func TestAChildThatCannotStartSaysWhy(t *testing.T) {
	if _, err := server.Start(t.Context(), command("damaged")); !usererr.Is(err) || err.Error() != "model.gguf is damaged" {
		t.Errorf("a damaged model gave %v", err)
	}
	if _, err := server.Start(t.Context(), command("crash")); err == nil || !strings.Contains(err.Error(), "no memory left") {
		t.Errorf("a crash gave %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	cmd := command("slow")
	if _, err := server.Start(ctx, cmd); !errors.Is(err, context.Canceled) || cmd.ProcessState == nil {
		t.Errorf("cancelling gave %v, and left the child in state %v", err, cmd.ProcessState)
	}
}
