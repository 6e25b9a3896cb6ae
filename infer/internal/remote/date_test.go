package remote

import (
	"testing"
	"time"

	"github.com/fairprobe/fairprobe/models"
)

func TestALearntTemplateGetsThePinnedDate(t *testing.T) {
	now := time.Date(2026, time.January, 1, 3, 0, 0, 0, time.UTC)
	for printed, want := range map[string]string{
		"01 January 2026":  "26 July 2024",
		"31 Dec 2025":      "26 Jul 2024", // further west
		"January 01, 2026": "July 26, 2024",
		"2026-01-01":       "2024-07-26",
		"01 June 2025":     "01 June 2025", // a cutoff date
	} {
		chat, err := models.NewChat(undate(layout{head: "Date: " + printed + "\n", tail: "<end>"}.jinja(), now), "", "")
		if err != nil {
			t.Fatal(err)
		}
		got, err := chat.Render([]models.Message{{Role: "user", Content: "Who?"}}, models.ChatOptions{})
		if got != "Date: "+want+"\nWho?<end>" {
			t.Errorf("%s: got %q, want %s: %v", printed, got, want, err)
		}
	}
}
