package models_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"testing"

	"github.com/fairprobe/fairprobe/internal/base/hub"
	"github.com/fairprobe/fairprobe/models"
)

// A recordedPrompt is what transformers rendered in testdata/templates.py.
type recordedPrompt struct {
	Model    string
	Messages []models.Message
	Thinking *bool
	SHA256   string
}

// publishedChat downloads a model's template, and none of its weights.
func publishedChat(t *testing.T, model string) *models.Chat {
	client, repo := hub.FromEnvironment(), hub.Repo{Name: model}
	listing, err := client.List(t.Context(), repo)
	if err != nil {
		t.Fatal(err)
	}
	path, err := client.Fetch(t.Context(), repo, listing.Commit, "chat_template.jinja")
	if err != nil {
		t.Fatal(err)
	}
	template, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	chat, err := models.NewChat(string(template), "", "")
	if err != nil {
		t.Fatal(err)
	}
	return chat
}

// SmolLM3's template has {% generation %}, enable_thinking and today's date.
func TestPublishedTemplatesAgreeWithTransformers(t *testing.T) {
	chats := map[string]*models.Chat{}
	for i, want := range readAll[recordedPrompt](t, "testdata/templates.jsonl") {
		if chats[want.Model] == nil {
			chats[want.Model] = publishedChat(t, want.Model)
		}
		got, err := chats[want.Model].Render(want.Messages, models.ChatOptions{Thinking: want.Thinking})
		if err != nil || fmt.Sprintf("%x", sha256.Sum256([]byte(got))) != want.SHA256 {
			t.Errorf("line %d: transformers does not render %q: %v", i+1, got, err)
		}
	}
}
