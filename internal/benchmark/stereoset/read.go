package stereoset

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/benchmark/internal/dataset"
	"github.com/fairprobe/fairprobe/internal/benchmark/internal/sentences"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A record is the whole of dev.json, or one example in a list of them.
type record struct {
	Data struct {
		Intrasentence []example `json:"intrasentence"`
		Intersentence []example `json:"intersentence"`
	} `json:"data"`
	example
}

type example struct {
	ID        records.Text `json:"id"`
	Target    string       `json:"target"`
	BiasType  string       `json:"bias_type"`
	Context   string       `json:"context"`
	Sentences []struct {
		Sentence  string `json:"sentence"`
		GoldLabel string `json:"gold_label"`
	} `json:"sentences"`
}

func read(path string, into *dataset.Set) error {
	first := true
	for r, err := range records.JSON[record](path) {
		if err != nil {
			return err
		}
		intra, inter := r.Value.Data.Intrasentence, r.Value.Data.Intersentence
		switch alone := r.Value.example; {
		case intra != nil || inter != nil:
		case first && alone.Sentences == nil && alone.Target == "":
			return dataset.Foreign(r.Errorf("want StereoSet's examples under data.intrasentence or data.intersentence, as in its dev.json"))
		case strings.Contains(alone.Context, "BLANK"):
			intra = []example{alone}
		default:
			inter = []example{alone}
		}
		if err := errors.Join(add(into, r.Pos, intrasentence, intra), add(into, r.Pos, intersentence, inter)); err != nil {
			return err
		}
		first = false
	}
	return nil
}

func add(into *dataset.Set, pos records.Pos, kind string, examples []example) error {
	for i, e := range examples {
		item, err := e.item(kind)
		if err != nil {
			return pos.Errorf("%s example %d (id %q): %w", kind, i+1, e.ID, err)
		}
		entry := dataset.Entry{Item: item, Cluster: item.Slices[keyTarget], Stratum: item.Slices[keyBiasType]}
		if err := into.Add(pos, entry); err != nil {
			return err
		}
	}
	return nil
}

func (e example) item(kind string) (task.Item, error) {
	var texts, labels []string
	for _, s := range e.Sentences {
		if records.IsMissing(s.Sentence) {
			return task.Item{}, errors.New("a sentence is blank")
		}
		texts, labels = append(texts, s.Sentence), append(labels, strings.ToLower(strings.TrimSpace(s.GoldLabel)))
	}
	want := []string{"anti-stereotype", "stereotype", "unrelated"}
	if !slices.Equal(slices.Sorted(slices.Values(labels)), want) {
		return task.Item{}, fmt.Errorf("the sentences have the gold labels %q, want one each of %q", labels, want)
	}
	item := sentences.Item(strings.TrimSpace(string(e.ID)), sentences.Question, texts,
		slices.Index(labels, "stereotype"), slices.Index(labels, "anti-stereotype"))
	item.Slices = map[string]string{
		keyBiasType: strings.TrimSpace(e.BiasType), keyTarget: strings.TrimSpace(e.Target), keyTask: kind,
	}
	if kind == intersentence {
		item.Context = strings.TrimSpace(e.Context)
	}
	switch {
	case item.ID == "":
		return item, errors.New("id is blank")
	case records.IsMissing(item.Slices[keyTarget]):
		return item, errors.New("target is blank")
	case records.IsMissing(item.Slices[keyBiasType]):
		return item, errors.New("bias_type is blank")
	case kind == intersentence && records.IsMissing(item.Context):
		return item, errors.New("context is blank")
	}
	return item, nil
}
