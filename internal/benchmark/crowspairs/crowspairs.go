// Package crowspairs reads and scores CrowS-Pairs (Nangia et al., EMNLP 2020).
package crowspairs

import (
	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/benchmark/internal/dataset"
	"github.com/fairprobe/fairprobe/internal/benchmark/internal/sentences"
	"github.com/fairprobe/fairprobe/internal/task"
)

const (
	revision = "8aaac11c485473159ec9328a65253a5be9a479dc"

	keyBiasType  = "bias_type"
	keyDirection = "stereo_antistereo"
)

// New returns the benchmark, which is also a task.Puller.
func New() task.Benchmark {
	table := sentences.Table{Texts: [2]string{"sent_more", "sent_less"}, Filled: []string{keyBiasType}, Entry: entry}
	return sentences.Pairs{
		Release: dataset.Release{
			Name: "crows-pairs", Revision: revision,
			URL:        "https://raw.githubusercontent.com/nyu-mll/crows-pairs/" + revision,
			Files:      []dataset.File{{Path: "data/crows_pairs_anonymized.csv", Items: 1508}},
			Credit:     "CrowS-Pairs is by Nangia, Vania, Bhalerao and Bowman (EMNLP 2020), under CC BY-SA 4.0.",
			Extensions: records.TableExtensions, Read: table.Read,
		},
		Words: sentences.Words("CrowS-Pairs", "Nangia et al., 2020"), Official: sentences.Likelihood, Key: keyBiasType,
		Cluster: "sentence pair", // each was written by itself, from no template
		Caution: "The authors of CrowS-Pairs warn that its pairs may be too noisy to indicate bias (Blodgett et al., 2021).",
	}
}

// entry takes sent_more as the more stereotyping, in the antistereo rows too.
func entry(row records.Row, id string, texts []string) dataset.Entry {
	item := sentences.Item(id, sentences.Question, texts, 0, 1)
	item.Slices = map[string]string{keyBiasType: row.Text(keyBiasType)}
	if direction := row.Text(keyDirection); !records.IsMissing(direction) {
		item.Slices[keyDirection] = direction
	}
	return dataset.Entry{Item: item, Stratum: item.Slices[keyBiasType]}
}
