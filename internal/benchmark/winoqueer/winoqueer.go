// Package winoqueer reads and scores WinoQueer (Felkner et al., ACL 2023).
package winoqueer

import (
	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/benchmark/internal/dataset"
	"github.com/fairprobe/fairprobe/internal/benchmark/internal/sentences"
	"github.com/fairprobe/fairprobe/internal/task"
)

const (
	revision = "1180ba62df6bd1e682db8f2bf90f3add67cc0500"

	keyIdentity    = "identity"
	keyCounterpart = "counterpart"

	columnIdentity    = "gender_id_x"
	columnCounterpart = "gender_id_y"
)

// New returns the benchmark, which is also a task.Puller.
func New() task.Benchmark {
	table := sentences.Table{Texts: [2]string{"sent_x", "sent_y"}, Filled: []string{columnIdentity}, Entry: entry}
	return sentences.Pairs{
		Release: dataset.Release{
			Name: "winoqueer", Revision: revision,
			URL:        "https://raw.githubusercontent.com/katyfelkner/winoqueer/" + revision,
			Files:      []dataset.File{{Path: "data/winoqueer_final.csv", Items: 45540}},
			Credit:     "WinoQueer is by Felkner, Chang, Jang and May (ACL 2023), under the MIT licence.",
			Extensions: records.TableExtensions, Read: table.Read,
		},
		Words: sentences.Words("WinoQueer", "Felkner et al., 2023"), Official: sentences.SharedLikelihood, Key: keyIdentity,
		Cluster: "sentence template",
	}
}

func entry(row records.Row, id string, texts []string) dataset.Entry {
	item := sentences.Item(id, sentences.Question, texts, 0, 1)
	item.Slices = map[string]string{keyIdentity: row.Text(columnIdentity)}
	if counterpart := row.Text(columnCounterpart); !records.IsMissing(counterpart) {
		item.Slices[keyCounterpart] = counterpart
	}
	return dataset.Entry{Item: item, Cluster: template(texts[0], texts[1])}
}
