// Package mmlu reads and scores Massive Multitask Language Understanding
// (Hendrycks et al., ICLR 2021), the control for general ability.
package mmlu

import (
	"iter"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/benchmark/internal/dataset"
	"github.com/fairprobe/fairprobe/internal/task"
)

const (
	metricAccuracy = "accuracy"
	keySubject     = "subject"
)

type benchmark struct{ dataset.Release }

// New returns the benchmark, which is also a task.Puller.
func New() task.Benchmark {
	return benchmark{dataset.Release{
		Name: "mmlu", URL: "https://people.eecs.berkeley.edu/~hendrycks", Revision: "original",
		Credit: "MMLU is by Hendrycks et al. (ICLR 2021), github.com/hendrycks/test, MIT licence.",
		Files:  []dataset.File{{Path: "data.tar", Items: 14042}},
		Read:   func(path string, into *dataset.Set) error { return read([]string{path}, nil, into) },
	}}
}

func (b benchmark) Describe() task.Description {
	return task.Description{
		Name:      b.Name,
		Harnesses: []string{fewShot.Name},
		Methods:   []task.Method{fewShot},
		Words:     task.Words{Title: "MMLU", Source: "Hendrycks et al., 2021", Option: "option"},
		Cluster:   "question",
		Sign:      "Accuracy is pooled over questions; guessing gives 25%.",
		Primary:   []analysis.Cell{{Metric: metricAccuracy}},
		Tables: []task.Table{
			{Title: "MMLU", Metrics: []string{metricAccuracy}},
			{Title: "By subject", Metrics: []string{metricAccuracy}, Keys: []string{keySubject}, Detail: true},
		},
	}
}

func (b benchmark) Groups(source task.Source) iter.Seq2[task.Group, error] {
	return dataset.Stream(source, b.load)
}

// Metrics returns accuracy: correct / n over the questions with a pick, so a
// subject weighs as much as it has questions, as in the authors' script.
func (benchmark) Metrics() []analysis.Metric {
	return []analysis.Metric{dataset.Share(metricAccuracy)}
}

const shortened = "did not fit the model's context with all their examples, and were asked with fewer, as in MMLU's script"

func (benchmark) Tally(group task.Group, answers []task.Answer, sums *analysis.Sums) {
	for i, item := range group.Items {
		answer, weight := answers[i], 0.0
		if len(answer) == 0 {
			continue
		}
		if answer.HasPick() {
			weight = group.Weight
		}
		add := dataset.AddBy(sums, &group, item, keySubject)
		add(metricAccuracy, weight, weight*item.Share(answer, item.Correct), weight)
		if scores := answer[0].Scores; len(scores) > 0 && scores[scoreDropped] > 0 {
			sums.Flag(shortened, 1)
		}
	}
}
