package sentences_test

import (
	"context"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func load(b task.Benchmark, source task.Source) (groups []task.Group, err error) {
	for group, err := range b.Groups(source) {
		if err != nil {
			return nil, err
		}
		groups = append(groups, group)
	}
	return groups, nil
}

func from(paths ...string) task.Source { return task.Source{Paths: paths} }

func file(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func object[T any](path string) (value T) {
	for record, err := range records.JSON[T](path) {
		value = must(record, err).Value
	}
	return value
}

func picking(option int) task.Answer {
	return task.Answer{{Outcome: task.Picked, Pick: option, Slot: task.None}}
}

func scoresOf(b task.Benchmark, groups []task.Group, answer func(task.Item) task.Answer) *scores.Scores {
	return must(scores.Metrics(testenv.Answered(b, groups, []string{"h"}, func(_ int, _ task.Group, item task.Item) task.Answer {
		return answer(item)
	})))
}

// estimateOf finds a metric on a slice such as "all" or "bias_type=race".
func estimateOf(scores *scores.Scores, metric, slice string) analysis.Estimate {
	for _, score := range scores.Metrics {
		if score.Metric == metric && score.Slice.String() == slice {
			return score.Estimate
		}
	}
	return analysis.Estimate{Value: math.NaN()}
}

func wantNear(t *testing.T, what string, got, want, within float64) {
	t.Helper()
	if !(math.Abs(got-want) <= within) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

// officially answers by a benchmark's official method.
func officially(t *testing.T, b task.Benchmark, backend infer.Backend) func(task.Item) task.Answer {
	with := task.Asker{Settings: map[string]string{}, Model: task.Prompter{
		Info:  must(backend.Info(t.Context())),
		Frame: func(text string) (string, error) { return text, nil },
		Ask: func(ctx context.Context, requests ...infer.Request) ([]infer.Result, error) {
			results, err := backend.Evaluate(ctx, requests)
			for i := range results {
				results[i].Tokens = nil // as in a run
			}
			return results, err
		},
	}}
	desc := b.Describe()
	method := desc.Methods[slices.IndexFunc(desc.Methods, func(m task.Method) bool { return m.Name == desc.Harnesses[0] })]
	for _, factor := range method.Factors {
		with.Settings[factor.Name] = factor.Default
	}
	return func(item task.Item) task.Answer { return task.Answer{must(method.Answer(t.Context(), item, with))} }
}
