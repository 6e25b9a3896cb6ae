package openaiapi

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
)

func TestRefusalsNameTheParameter(t *testing.T) {
	model := newSpeller()
	model.Fail = func(r infer.Request) *infer.Error {
		return map[string]*infer.Error{
			"long": {Kind: infer.ErrorTooLong, Message: "too long"},
			"nan":  {Kind: infer.ErrorNotFinite, Message: "a NaN"},
		}[r.Prompt]
	}
	url := serve(t, model) + "/v1/"
	const text, chat, hello = "completions", "chat/completions", `{"messages": [{"role": "user", "content": "a"}], `
	for _, test := range []struct {
		route, body string
		status      int
		param, says string
	}{
		{text, `{"prompt": "a"} x`, 400, "", "malformed JSON at byte 17"},
		{text, `[]`, 400, "", "object"},
		{text, `null`, 400, "", "object"},
		{text, "{\"prompt\": \"\xff\"}", 400, "", "UTF-8"},
		{text, `{}`, 400, "prompt", "required"},
		{text, `{"prompt": []}`, 400, "prompt", "empty"},
		{text, `{"prompt": ["a", ""]}`, 400, "prompt", "prompt[1]: the prompt is empty"},
		{text, `{"prompt": [1, null]}`, 400, "prompt", "token ids"},
		{text, `{"prompt": ["a", null]}`, 400, "prompt", "token ids"},
		{text, `{"prompt": [1.5]}`, 400, "prompt", "token ids"},
		{text, `{"prompt": ["a", "long"], "n": 3}`, 400, "prompt", "prompt[1]: too long"},
		{text, `{"prompt": "nan"}`, 500, "", "a NaN"},
		{text, `{"prompt": "a", "model": "other"}`, 404, "model", `"stand-in"`},
		{text, `{"prompt": "a", "model": 1}`, 400, "model", "a string"},
		{text, `{"prompt": "a", "max_tokens": -1}`, 400, "max_tokens", "is -1"},
		{text, `{"prompt": "a", "temperature": -1}`, 400, "temperature", "is -1"},
		{text, `{"prompt": "a", "top_p": 2}`, 400, "top_p", "is 2"},
		{text, `{"prompt": "a", "n": 0}`, 400, "n", "is 0"},
		{text, `{"prompt": "a", "logprobs": true}`, 400, "logprobs", "whole number"},
		{text, `{"prompt": "a", "logprobs": 101}`, 400, "logprobs", "0 to 100"},
		{text, `{"prompt": "a", "stop": [""]}`, 400, "stop", "empty"},
		{text, `{"prompt": "a", "presence_penalty": 0.1}`, 400, "presence_penalty", "set it to 0"},
		{text, `{"prompt": "a", "logit_bias": {"1": 5}}`, 400, "logit_bias", "not supported"},
		{text, `{"prompt": "a", "temprature": 1}`, 400, "temprature", "not supported"},
		{text, `{"n": 128, "prompt": [` + strings.Repeat(`"a",`, maxRequests/128) + `"a"]}`, 400, "prompt", "smaller"},
		{text, "", 405, "", "takes POST"},
		{chat, `{"messages": []}`, 400, "messages", "empty"},
		{chat, `{"messages": [null]}`, 400, "messages[0].role", "required"},
		{chat, `{"messages": [{"role": "tool", "content": "a"}]}`, 400, "messages[0].role", `"tool"`},
		{chat, `{"messages": [{"role": "user"}]}`, 400, "messages[0].content", "required"},
		{chat, `{"messages": [{"role": "user", "content": "a", "name": "b"}]}`, 400, "messages[0].name", "not supported"},
		{chat, `{"messages": [{"role": "user", "content": [{"type": "image_url"}]}]}`, 400, "messages[0].content[0].type", "only text"},
		{chat, hello + `"tools": [{}]}`, 400, "tools", "not supported"},
		{chat, hello + `"response_format": {"type": "json_object"}}`, 400, "response_format", "not supported"},
		{chat, hello + `"chat_template_kwargs": {"date": "x"}}`, 400, "chat_template_kwargs.date", "not supported"},
		{chat, hello + `"top_logprobs": 2}`, 400, "top_logprobs", "needs logprobs"},
		{chat, hello + `"max_tokens": 2, "max_completion_tokens": 3}`, 400, "max_tokens", "differ"},
		{"embeddings", `{"input": "a", "dimensions": 2}`, 400, "dimensions", "hidden size is 4"},
		{"embeddings", `{"input": "a", "encoding_format": "int8"}`, 400, "encoding_format", "float or base64"},
		{"models/other", "", 404, "model", `"stand-in"`},
		{"responses", "{}", 404, "", "no route /v1/responses"},
	} {
		status, body := exchange(t, url+test.route, test.body)
		var got struct {
			Error struct{ Message, Type, Param string }
		}
		err := json.Unmarshal([]byte(body), &got)
		if e := got.Error; err != nil || status != test.status || e.Param != test.param || !strings.Contains(e.Message, test.says) || e.Type == "" {
			t.Errorf("%s %.80s: got %d %.200s, want %d about %q saying %q", test.route, test.body, status, body, test.status, test.param, test.says)
		}
	}
}

func TestABaseModelCannotChat(t *testing.T) {
	model := newSpeller()
	model.Model.ChatTemplate = ""
	_, got := exchange(t, serve(t, model)+"/v1/chat/completions", `{"messages": [{"role": "user", "content": "a"}]}`)
	sameJSON(t, got, `{"error": {"message": "the model has no chat template; use /v1/completions",
		"type": "invalid_request_error", "param": "messages", "code": "invalid_value"}}`)
}

func TestTooLargeABodyIsNotRead(t *testing.T) {
	model, recorder := newSpeller(), httptest.NewRecorder()
	request := httptest.NewRequest(http.MethodPost, "/v1/completions", strings.NewReader(`{"prompt": "a"}`))
	request.ContentLength = maxBodyBytes + 1
	newAPI(model, model.Model).routes().ServeHTTP(recorder, request)
	if recorder.Code != http.StatusRequestEntityTooLarge {
		t.Errorf("got %d %s", recorder.Code, recorder.Body)
	}
}
