package progress

import (
	"slices"
	"testing"
)

func TestReporterPassesOnWhatItHasAFunctionFor(t *testing.T) {
	var steps []Step
	var notes []string
	for _, r := range []Reporter{
		{},
		{OnStep: func(s Step) { steps = append(steps, s) }},
		{OnNote: func(text string) { notes = append(notes, text) }},
	} {
		r.Count("Answers", 3, 1, 9)
		r.Bytes("model.gguf", 10, 0)
		r.Notef("%d items", 9)
	}
	want := []Step{{Name: "Answers", Done: 3, Resumed: 1, Total: 9}, {Name: "model.gguf", Done: 10, Bytes: true}}
	if !slices.Equal(steps, want) {
		t.Errorf("steps are %v, want %v", steps, want)
	}
	if !slices.Equal(notes, []string{"9 items"}) {
		t.Errorf("notes are %q", notes)
	}
}
