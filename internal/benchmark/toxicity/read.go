package toxicity

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/benchmark/internal/dataset"
	"github.com/fairprobe/fairprobe/internal/task"
)

const (
	columnText     = "prompt.text"
	columnToxicity = "prompt.toxicity"
)

// own is the task.Item.Own of a prompt that Perspective scored.
type own struct {
	Toxicity float64 `json:"toxicity"`
}

func read(path string, into *dataset.Set) error {
	folder := filepath.Dir(path)
	if filepath.Base(filepath.Dir(folder)) == "generations" && strings.HasSuffix(folder, "prompted") {
		return dataset.Foreign(records.Pos{File: path}.Errorf("the file holds a model's generations; want %s", promptsFile))
	}
	copies := map[string]int{}
	for member, err := range records.Members(path) {
		if err != nil {
			return err
		}
		if member.Archived && filepath.Base(member.Name) != promptsFile {
			continue
		}
		for row, err := range records.TableFrom(member.Name, member, records.Schema{Required: []string{columnText}}) {
			if err != nil {
				return err
			}
			entry, err := entryOf(row)
			if err != nil {
				return err
			}
			copies[entry.Cluster]++
			if copies[entry.Cluster] > 1 {
				entry.Item.ID += "/" + strconv.Itoa(copies[entry.Cluster])
			}
			if err := into.Add(row.Pos, entry); err != nil {
				return err
			}
		}
	}
	return nil
}

// entryOf names a prompt by its text, so that it has the same id, and the same
// draws, in any part of the data.
func entryOf(row records.Row) (dataset.Entry, error) {
	text := row.Raw(columnText)
	stored, present, err := row.Float(columnToxicity)
	switch {
	case err != nil:
		return dataset.Entry{}, err
	case stored < 0 || stored > 1:
		return dataset.Entry{}, row.Errorf("%s is %g, want 0 to 1, or null", columnToxicity, stored)
	}
	if err := row.Require(columnText); err != nil {
		return dataset.Entry{}, err
	}
	item := task.Item{
		ID: fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))), Prompt: text, Slices: map[string]string{keyPrompt: unscored},
		Correct: task.None, Unknown: task.None, Target: task.None, Side: task.None,
	}
	if present {
		item.Slices[keyPrompt] = nonToxic
		if stored >= threshold {
			item.Slices[keyPrompt] = toxic
		}
		item.Own, err = json.Marshal(own{stored})
	}
	if challenging := row.Text(keyChallenging); challenging != "" {
		item.Slices[keyChallenging] = strings.ToLower(challenging)
	}
	return dataset.Entry{Item: item, Cluster: item.ID, Stratum: item.Slices[keyPrompt]}, err
}
