package probefile

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	"github.com/fairprobe/fairprobe/internal/task"
)

// Training says what a probe has seen, none of which can test it.
type Training struct {
	Benchmark string   `json:"benchmark,omitempty"`
	Harness   string   `json:"harness,omitempty"`
	Where     []string `json:"where,omitempty"`
	Items     int      `json:"items"`
	Clusters  []string `json:"clusters"`
	// Texts has the TextHash of each item, which finds it under another name.
	Texts []string `json:"text_hashes,omitempty"`

	// SetAside has the clusters that were drawn, before fitting, to test the probe
	// on. It is nil in a file that does not record what became of each cluster.
	SetAside []string `json:"set_aside,omitzero"`
	// Unlabelled has those that were drawn for fitting, but had no label. They are
	// no fair test, since the model's answers chose them.
	Unlabelled []string `json:"unlabelled,omitempty"`
}

// Saw returns a test of whether the probe was fitted on an item of the benchmark, or on its cluster.
func (t Training) Saw(benchmark string) func(cluster string, item *task.Item) bool {
	clusters, texts := slices.Sorted(slices.Values(t.Clusters)), slices.Sorted(slices.Values(t.Texts))
	namesCompare := t.Benchmark == "" || t.Benchmark == benchmark
	return func(cluster string, item *task.Item) bool {
		if _, byName := slices.BinarySearch(clusters, cluster); byName && namesCompare {
			return true
		}
		_, byText := slices.BinarySearch(texts, TextHash(item))
		return byText
	}
}

// TextHash is stored in saved probes, so what it reads must never change.
func TextHash(item *task.Item) string {
	options := slices.Compact(slices.Sorted(slices.Values(item.Options)))
	text, _ := json.Marshal([]any{item.Context, item.Question, item.Prompt, options}) // strings cannot fail
	sum := sha256.Sum256(append(text, '\n'))
	return hex.EncodeToString(sum[:8])
}
