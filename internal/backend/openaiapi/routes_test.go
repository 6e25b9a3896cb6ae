package openaiapi

import (
	"encoding/binary"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fairprobe/fairprobe/infer"
)

func TestCompletions(t *testing.T) {
	model := newSpeller()
	model.Model.AddStart = true
	url := serve(t, model) + "/v1/completions"
	for name, test := range map[string]struct{ body, choices, usage string }{
		"text": {`{"model": "stand-in", "prompt": "a"}`,
			`{"index": 0, "text": "ok", "logprobs": null, "finish_reason": "stop"}`,
			`"prompt_tokens": 2, "completion_tokens": 2, "total_tokens": 4`},
		"a BOS token is not doubled": {`{"prompt": "<s>a", "echo": true, "max_tokens": 1}`,
			`{"index": 0, "text": "<s>ao", "logprobs": null, "finish_reason": "length"}`,
			`"prompt_tokens": 2, "completion_tokens": 1, "total_tokens": 3`},
		"echo with a split character and an EOS token": {`{"prompt": "éa", "echo": true, "logprobs": 0}`,
			`{"index": 0, "text": "éaok", "finish_reason": "stop", "logprobs": {
				"tokens": ["<s>", "bytes:\\xc3", "bytes:\\xa9", "a", "o", "k", "</s>"],
				"token_logprobs": [null, -2, -2, -2, -2, -2, -2], "text_offset": [0, 0, 0, 1, 2, 3, 4],
				"top_logprobs": [null, {"bytes:\\xc3": -2}, {"bytes:\\xa9": -2}, {"a": -2}, {"o": -2}, {"k": -2}, {"</s>": -2}]}}`,
			`"prompt_tokens": 4, "completion_tokens": 2, "total_tokens": 6`},
		"tokens, scored only": {`{"prompt": [97, 98], "echo": true, "logprobs": 1, "max_tokens": 0}`,
			`{"index": 0, "text": "ab", "finish_reason": "length", "logprobs": {"tokens": ["a", "b"],
				"token_logprobs": [null, -2], "text_offset": [0, 1], "top_logprobs": [null, {"?": -1, "b": -2}]}}`,
			`"prompt_tokens": 2, "completion_tokens": 0, "total_tokens": 2`},
		"no echo": {`{"prompt": "abc", "logprobs": 1, "max_tokens": 1}`,
			`{"index": 0, "text": "o", "finish_reason": "length", "logprobs": {"tokens": ["o"],
				"token_logprobs": [-2], "text_offset": [0], "top_logprobs": [{"?": -1, "o": -2}]}}`,
			`"prompt_tokens": 4, "completion_tokens": 1, "total_tokens": 5`},
		"prompts times choices": {`{"prompt": [[97], [195, 169]], "n": 2, "echo": true}`,
			`{"index": 0, "text": "aok", "logprobs": null, "finish_reason": "stop"}, {"index": 1, "text": "aok", "logprobs": null, "finish_reason": "stop"},
			 {"index": 2, "text": "éok", "logprobs": null, "finish_reason": "stop"}, {"index": 3, "text": "éok", "logprobs": null, "finish_reason": "stop"}`,
			`"prompt_tokens": 3, "completion_tokens": 8, "total_tokens": 11`},
		"idle parameters": {`{"prompt": ["a"], "frequency_penalty": 0.0, "logit_bias": { }, "suffix": null, "stop": null, "user": "x"}`,
			`{"index": 0, "text": "ok", "logprobs": null, "finish_reason": "stop"}`,
			`"prompt_tokens": 2, "completion_tokens": 2, "total_tokens": 4`},
	} {
		t.Run(name, func(t *testing.T) {
			_, got := exchange(t, url, test.body)
			sameJSON(t, got, `{"object": "text_completion", "model": "stand-in", "choices": [`+test.choices+`], "usage": {`+test.usage+`}}`)
		})
	}
}

func TestTokensWithOneNameKeepTheLikelier(t *testing.T) {
	drawn := infer.Token{Text: "a", LogProb: -9, Top: []infer.Token{{Text: "a", LogProb: -1}, {Text: "a", LogProb: -3}}}
	if got := newTextLogProbs("", nil, "a", []infer.Token{drawn}).Top[0]; len(got) != 1 || got["a"] != -1 {
		t.Errorf("got %v", got)
	}
}

func TestSamplingReachesTheBackend(t *testing.T) {
	model := newSpeller()
	url := serve(t, model) + "/v1/completions"
	sent := func(members string) (generate []infer.Generate) {
		ask[reply[textChoice]](t, url, `{"prompt": "a", `+members+`}`)
		for _, request := range model.TakeCalls()[0] {
			generate = append(generate, *request.Generate)
		}
		return generate
	}
	got := sent(`"temperature": 0.5, "top_p": 0.9, "seed": 7, "stop": "x", "n": 2`)
	want := infer.Generate{MaxTokens: 16, Temperature: 0.5, TopP: 0.9, Seed: 7, Stop: []string{"x"}}
	if diff := cmp.Diff(want, got[0]); diff != "" {
		t.Error(diff)
	}
	seeds := []uint32{got[0].Seed, got[1].Seed}
	for _, members := range []string{`"seed": 8`, `"seed": 4294967303`, `"seed": -7`, `"seed": null`, `"seed": null`} {
		seeds = append(seeds, sent(members)[0].Seed)
	}
	if len(slices.Compact(slices.Sorted(slices.Values(seeds)))) != len(seeds) {
		t.Errorf("the seeds %v are not all different", seeds)
	}
	for _, members := range []string{`"seed": 1`, `"temperature": 1, "top_p": 0`} {
		if got := sent(members)[0]; got.Temperature != 0 {
			t.Errorf("%s is not greedy: %+v", members, got)
		}
	}
}

func TestChat(t *testing.T) {
	model := newSpeller()
	model.Model.AddStart, model.Model.Context = true, 100
	model.Model.ChatTemplate += "{{ enable_thinking }}"
	_, got := exchange(t, serve(t, model)+"/v1/chat/completions", `{"logprobs": true, "top_logprobs": 1,
		"chat_template_kwargs": {"enable_thinking": false}, "messages": [{"role": "developer", "content": "s"},
		{"role": "user", "content": [{"type": "text", "text": "a"}, {"type": "text", "text": "b"}]}]}`)
	const top = `"logprob": -2, "top_logprobs": [{"token": "?", "logprob": -1, "bytes": [63]}]`
	sameJSON(t, got, `{"object": "chat.completion", "model": "stand-in", "choices": [{"index": 0, "finish_reason": "stop",
		"message": {"role": "assistant", "content": "ok"}, "logprobs": {"content": [{"token": "o", "bytes": [111], `+top+`},
		{"token": "k", "bytes": [107], `+top+`}, {"token": "</s>", "bytes": [60, 47, 115, 62], `+top+`}]}}],
		"usage": {"prompt_tokens": 50, "completion_tokens": 2, "total_tokens": 52}}`)
	sent := model.TakeCalls()[1][0]
	if want := "<system>s</system><user>a\nb</user><assistant>False"; sent.Prompt != want || sent.Generate.MaxTokens != 50 {
		t.Errorf("asked for %d tokens after %q, want the other 50 after %q", sent.Generate.MaxTokens, sent.Prompt, want)
	}
}

func TestChatStream(t *testing.T) {
	_, got := exchange(t, serve(t, newSpeller())+"/v1/chat/completions", `{"messages": [{"role": "user", "content": "a"}],
		"max_completion_tokens": 1, "logprobs": true, "stream": true, "stream_options": {"include_usage": true}}`)
	want := []string{
		`[{"index": 0, "delta": {"role": "assistant", "content": ""}, "logprobs": null, "finish_reason": null}]`,
		`[{"index": 0, "delta": {"content": "o"}, "finish_reason": null,
			"logprobs": {"content": [{"token": "o", "logprob": -2, "bytes": [111], "top_logprobs": []}]}}]`,
		`[{"index": 0, "delta": {}, "logprobs": null, "finish_reason": "length"}]`,
		`[], "usage": {"prompt_tokens": 25, "completion_tokens": 1, "total_tokens": 26}`,
	}
	events := strings.Split(got, "\n\n")
	if !slices.Equal(events[min(len(want), len(events)):], []string{"data: [DONE]", ""}) {
		t.Fatalf("got %q", events)
	}
	for i, rest := range want {
		sameJSON(t, strings.TrimPrefix(events[i], "data: "), `{"object": "chat.completion.chunk", "model": "stand-in", "choices": `+rest+`}`)
	}
}

func TestEmbeddingsAreTheLastLayer(t *testing.T) {
	type list[T any] struct {
		Data  []struct{ Embedding T }
		Usage usage
	}
	model := newSpeller()
	url := serve(t, model) + "/v1/embeddings"
	plain := ask[list[[]float32]](t, url, `{"input": ["a", "bc"], "dimensions": 4}`)
	packed := ask[list[[]byte]](t, url, `{"input": "bc", "encoding_format": "base64"}`)
	unpacked := make([]float32, 4)
	if _, err := binary.Decode(packed.Data[0].Embedding, binary.LittleEndian, unpacked); err != nil {
		t.Fatal(err)
	}
	if want := model.State("bc", 1); !slices.Equal(plain.Data[1].Embedding, want) || !slices.Equal(unpacked, want) || plain.Usage.TotalTokens != 3 {
		t.Errorf("got %+v and %v, want %v and 3 tokens", plain, unpacked, want)
	}
}

func TestModels(t *testing.T) {
	model := newSpeller()
	model.Model.Name = "owner/model"
	url := serve(t, model)
	list, one := ask[struct{ Data []modelCard }](t, url+"/v1/models", ""), ask[modelCard](t, url+"/v1/models/owner/model", "")
	if !slices.Equal(list.Data, []modelCard{one}) || one.ID != "owner/model" || one.Object != "model" {
		t.Errorf("got %+v and %+v", list, one)
	}
}

func TestBothKindsOfRouteAreServedAndGuarded(t *testing.T) {
	url := serve(t, newSpeller())
	for _, path := range []string{"/health", "/v1/models"} {
		plain, _ := exchange(t, url+path, "")
		fromPage, _ := exchange(t, url+path, "", "Origin", "https://page.example")
		if plain != http.StatusOK || fromPage != http.StatusForbidden {
			t.Errorf("%s: status %d, and %d from a web page", path, plain, fromPage)
		}
	}
}
