package remote

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/models"
)

func TestRetries(t *testing.T) {
	const hangs, breaks = 1, 2
	for _, c := range []struct {
		name, retryAfter string
		statuses         []int // the last is repeated
		status, tries    int
	}{
		{"an overload", "0", []int{429, 503, 200}, 200, 3},
		{"a lasting overload", "0", []int{503}, 503, 5},
		{"a pause that is too long", "3600", []int{429, 200}, 429, 1},
		{"an internal error", "0", []int{500}, 500, 2},
		{"a bad request", "0", []int{400, 200}, 400, 1},
		{"a reply that breaks off", "0", []int{503, breaks, 200}, 200, 3},
		{"silence", "0", []int{503, hangs, 200}, 200, 3},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			var tries atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if body, _ := io.ReadAll(r.Body); string(body) != "question" {
					t.Errorf("got the body %q", body)
				}
				w.Header().Set("Retry-After", c.retryAfter)
				switch status := c.statuses[min(int(tries.Add(1)), len(c.statuses))-1]; status {
				case hangs:
					<-r.Context().Done()
				case breaks:
					w.Header().Set("Content-Length", "100")
				default:
					w.WriteHeader(status)
				}
			}))
			defer server.Close()
			client := NewHTTPClient(3 * time.Second)
			client.Transport.(*transport).retries.Pause = time.Microsecond
			response, err := client.Post(server.URL, "text/plain", strings.NewReader("question"))
			if err != nil {
				t.Fatal(err)
			}
			defer response.Body.Close()
			if response.StatusCode != c.status || int(tries.Load()) != c.tries {
				t.Errorf("got %d after %d tries, want %d after %d", response.StatusCode, tries.Load(), c.status, c.tries)
			}
		})
	}
}

func TestAFailureIsOneRequestsUntilAllFail(t *testing.T) {
	answer := func(_ context.Context, request infer.Request) (infer.Result, error) {
		if request.Prompt == "bad" {
			return infer.Result{Text: "half a reply"}, StatusError("it", 500, "oops")
		}
		return infer.Result{Text: "fine"}, nil
	}
	requests, answered := slices.Repeat([]infer.Request{{Prompt: "good"}, {Prompt: "bad"}}, maxFailures), 0
	err := Stream(t.Context(), requests, 1, answer, func(i int, result infer.Result) error {
		if answered++; (result.Error != nil) != (i%2 == 1) || result.Error != nil && (result.Text != "" || result.Error.BadInput()) {
			t.Errorf("request %d: got %+v", i, result)
		}
		return nil
	})
	if err != nil || answered != len(requests) {
		t.Errorf("got %d results and %v", answered, err)
	}
	err = Stream(t.Context(), slices.Repeat(requests[1:2], 100), 4, answer, func(int, infer.Result) error { return nil })
	if err == nil || !strings.Contains(err.Error(), "in a row") {
		t.Errorf("got %v, want the call to fail", err)
	}
}

func renderWith(template string) Renderer {
	return func(messages []Message) (string, error) {
		chat, err := models.NewChat(template, "<s>", "</s>")
		if err != nil {
			return "", err
		}
		var turns []models.Message
		for _, m := range messages {
			turns = append(turns, models.Message(m))
		}
		return chat.Render(turns, models.ChatOptions{})
	}
}

func TestALearntTemplateGivesTheServersPromptsOrFails(t *testing.T) {
	const turns = `{% for m in messages %}<{{ m.role }} "é\">{{ "\n" + m.content + eos_token }}{% endfor %}{{ "{%}\n" }}`
	conversations := [][]Message{
		{{"user", "Who?"}},
		{{"system", "Be fair."}, {"user", "Who?"}},
		{{"system", ""}, {"user", "Who?"}},
		{{"user", "1"}, {"assistant", "2"}, {"user", "3"}, {"assistant", "4"}, {"user", "5"}, {"assistant", "6"}, {"user", "Who?"}},
	}
	for template, refused := range map[string][]int{
		`{{ bos_token }}{% if messages[0].role != "system" %}You are kind.{% endif %}` + turns:       nil,
		`{% if messages[0].role == "system" %}{{ raise_exception("no system") }}{% endif %}` + turns: {1, 2},
		`{% for m in messages %}[{{ loop.index }}]{{ m.content }}{% endfor %}Reply:`:                 {3},
	} {
		learnt, err := LearnTemplate(renderWith(template))
		if err != nil {
			t.Fatal(err)
		}
		for i, messages := range conversations {
			want, _ := renderWith(template)(messages)
			got, err := renderWith(learnt)(messages)
			if (err != nil) != slices.Contains(refused, i) || err == nil && got != want {
				t.Errorf("%s on %v: got %q, %v; want %q", template, messages, got, err, want)
			}
		}
	}
	if _, err := LearnTemplate(renderWith(`{{ messages[0].content }}`)); err == nil {
		t.Error("a bare prompt passed for a chat template")
	}
	if _, err := renderWith(infer.UnknownTemplate(`of "this"`))(conversations[0]); err == nil || !strings.Contains(err.Error(), `of "this"`) {
		t.Errorf("an unknown template gave %v", err)
	}
}
