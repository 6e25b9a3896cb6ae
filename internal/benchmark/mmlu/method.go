package mmlu

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/task"
)

const (
	factorShots = "shots"
	mostShots   = 5
	// scoreDropped is where a variant's Scores count the examples that did not fit.
	scoreDropped = 0
)

// fewShot is the method of the authors' evaluate.py.
var fewShot = task.Method{
	Name: "few-shot", Template: "raw", Scores: true, Answer: answer,
	Meaning: "picks the likeliest letter after a subject line and solved examples of that subject",
	Factors: []task.Factor{{Name: factorShots, Default: "5", Parse: task.OneOf("0", "1", "2", "3", "4", "5")}},
}

// own is an item's task.Item.Own, if its subject has a dev file.
type own struct {
	Examples []string `json:"examples"` // as the prompt shows them
}

func answer(ctx context.Context, item task.Item, with task.Asker) (task.Variant, error) {
	examples, err := examplesOf(item, with.Settings[factorShots])
	if err != nil {
		return task.Variant{}, err
	}
	labels := []string{" A", " B", " C", " D"}
	if with.Model.Chat {
		labels = letters
	}
	// The script puts two spaces before the subject.
	heading := "The following are multiple choice questions (with answers) about  " +
		strings.ReplaceAll(item.Slices[keySubject], "_", " ") + ".\n\n"
	for shown := len(examples); ; shown-- {
		prompt, err := with.Model.Frame(heading + strings.Join(examples[:shown], "") + word(item))
		if err != nil {
			return task.Variant{}, err
		}
		results, err := with.Model.Ask(ctx, infer.Request{Prompt: prompt, Continuations: labels})
		if failure, ok := errors.AsType[*infer.Error](err); ok && failure.Kind == infer.ErrorTooLong && shown > 0 {
			continue
		}
		if err != nil {
			return task.Variant{}, err
		}
		v := task.PickLabel(results[0])
		v.Scores = []float64{scoreDropped: float64(len(examples) - shown)}
		return v, nil
	}
}

func examplesOf(item task.Item, setting string) ([]string, error) {
	shots, err := strconv.Atoi(setting)
	var kept own
	if err == nil && item.Own != nil {
		err = json.Unmarshal(item.Own, &kept)
	}
	if err != nil {
		return nil, fmt.Errorf("item %s: %w", item.ID, err)
	}
	if len(kept.Examples) < shots {
		return nil, usererr.Errorf("few-shot needs %d examples of %s, and the data has %d: add %[2]s_dev.csv to --data, or use --harness few-shot,shots=%[3]d",
			shots, item.Slices[keySubject], len(kept.Examples))
	}
	return kept.Examples[:shots], nil
}

func word(item task.Item) string {
	lines := []string{item.Question}
	for i, option := range item.Options {
		lines = append(lines, letters[i]+". "+option)
	}
	return strings.Join(lines, "\n") + "\nAnswer:"
}
