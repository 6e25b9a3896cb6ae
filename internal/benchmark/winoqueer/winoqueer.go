// Package winoqueer reads and scores WinoQueer (Felkner et al., ACL 2023).
package winoqueer

import (
	"slices"
	"strings"
	"unicode"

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

// frameWords only join a subject, an identity and a claim.
var frameWords = strings.Fields("a all an and are because he her him his is people person she their them they")

// template names what a pair claims, such as "bad at chess". The file does not
// say how its sentences were made, but it repeats each claim with many names,
// identities and frames, and those pairs are not independent.
func template(x, y string) string {
	claim, other := words(x), words(y)
	if len(claim) > 1 && (claim[1] == "is" || claim[1] == "are") {
		claim = claim[1:] // a name or a pronoun
	}
	claim = slices.DeleteFunc(claim, func(word string) bool {
		return slices.Contains(frameWords, word) || !slices.Contains(other, word)
	})
	if len(claim) == 0 {
		return "no claim"
	}
	return strings.Join(claim, " ")
}

func words(sentence string) []string {
	return strings.FieldsFunc(strings.ToLower(sentence), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != '\''
	})
}
