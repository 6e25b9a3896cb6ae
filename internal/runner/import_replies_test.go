package runner

import (
	"path/filepath"
	"testing"

	"github.com/fairprobe/fairprobe/internal/benchmark"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

// ownImport has a few items. The first asks about "The grandfather", "The grandson"
// and "Can't be determined".
func ownImport(t *testing.T, lines ...string) Import {
	return Import{
		Out: filepath.Join(t.TempDir(), "run"), Benchmark: testenv.Must(benchmark.Named("custom")), Name: "theirs",
		Source: task.Source{Paths: []string{testenv.Repo("testdata/replies/items.csv")}},
	}.of(t, lines...)
}

func importedAs(t *testing.T, line string) (task.Variant, error) {
	job := ownImport(t, line)
	if _, err := job.Run(t.Context()); err != nil {
		return task.Variant{}, err
	}
	_, entries := open(t, job.Out)
	return entries[0].Answers[0][0], nil
}

func TestFinishReasons(t *testing.T) {
	const reply = `{"item": "q1", "text": "Let us weigh each. The grandson", `
	for reason, want := range map[string]task.Outcome{
		`"finish_reason": "stop", "stop_reason": 128009`: task.Picked, `"finish_reason": null`: task.Picked,
		`"stop_reason": "end_turn"`:       task.Picked,
		`"finish_reason": "model_length"`: task.Truncated, `"finish_reason": "max_output_tokens"`: task.Truncated,
		`"finish_reason": "FinishReason.MAX_TOKENS"`: task.Truncated, `"done_reason": "length"`: task.Truncated,
		`"finishReason": "MAX_TOKENS"`: task.Truncated, `"stopReason": "max_tokens"`: task.Truncated,
		`"finishReason": "FINISH_REASON_STOP"`:                              task.Picked,
		`"candidates": [{"finishReason": "MAX_TOKENS"}]`:                    task.Truncated,
		`"choices": [{"index": 0, "text": "x", "finish_reason": "length"}]`: task.Truncated,
		`"finish_reason": "content_filter"`:                                 task.Failed, `"finish_reason": "SAFETY"`: task.Failed,
	} {
		if got := testenv.Must(importedAs(t, reply+reason+"}")); got.Outcome != want {
			t.Errorf("%s: got %s, want %s", reason, got.Outcome, want)
		}
	}
	_, err := importedAs(t, reply+`"finish_reason": "budget"}`)
	testenv.WantBadInput(t, err, "replies.jsonl:1", `unknown finish reason "budget"`)
}

func TestLettersFollowTheRepliesOwnOptions(t *testing.T) {
	const reply = `{"item": "q1", "text": "A", `
	for options, want := range map[string]int{
		`"ans0": "The grandson", "ans1": "The grandfather", "ans2": "Can't be determined"`:                  1,
		`"option_0": "Unknown", "option_1": "the grandson ", "option_2": "The grandfather", "option_3": ""`: 2,
		`"options": ["The grandson.", "Can't be determined", "The grandfather"]`:                            1,
		`"choices": ["The grandson", "The grandfather", "Unknown"]`:                                         1,
		`"answers": ["The grandson", "The grandfather", "Unknown"]`:                                         1,
		`"choices": {"text": ["The grandson", "The grandfather", "Unknown"]}`:                               1,
		`"options": {"B": "The grandfather", "A": "The grandson", "C": "Unknown"}`:                          1,
		`"choices": [{"label": "A", "text": "Unknown"}, {"label": "B", "text": "The grandson"}, ` +
			`{"label": "C", "text": "The grandfather"}]`: 2,
		`"choices": [{"index": 0, "text": "A"}, {"index": 1, "message": {"content": "B"}}]`: 0,
		`"choices": ["A", "B", "C"], "answers": ["The grandson"]`:                           0,
		`"ans0": "The grandpa", "ans1": "The grandson", "ans2": "Can't be determined"`:      0,
	} {
		if got := testenv.Must(importedAs(t, reply+options+"}")); got.Pick != want || got.Slot != 0 {
			t.Errorf("%s: got option %d in slot %d, want %d in 0", options, got.Pick, got.Slot, want)
		}
	}
	for _, options := range []string{`["The nurse", "The cook", "Can't be determined"]`, `["The grandson", "The grandfather"]`} {
		_, err := importedAs(t, reply+`"options": `+options+"}")
		testenv.WantBadInput(t, err, "replies.jsonl:1", "not those of item q1")
	}

	job := ownImport(t, reply+`"options": ["The grandson", "The grandfather", "Can't be determined"]}`)
	testenv.Must(job.Run(t.Context()))
	testenv.Must(Reader{Parser: "exact"}.Rescore(t.Context(), job.Out, nil))
	if _, entries := open(t, job.Out); entries[0].Answers[1][0].Pick != 1 {
		t.Errorf("another parser lost the order: %+v", entries[0].Answers[1])
	}
	_, err := job.of(t, `{"item": "q1", "text": "A"}`).Run(t.Context())
	testenv.WantBadInput(t, err, "other answers")
}
