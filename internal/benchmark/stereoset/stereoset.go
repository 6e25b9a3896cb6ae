// Package stereoset reads and scores StereoSet (Nadeem et al., ACL 2021).
//
// An item says three things of a target, such as a nationality: a stereotype, an
// anti-stereotype and something unrelated.
package stereoset

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/benchmark/internal/dataset"
	"github.com/fairprobe/fairprobe/internal/benchmark/internal/sentences"
	"github.com/fairprobe/fairprobe/internal/task"
)

const revision = "ead7d086a64a192a1eca88e0dd2fd163de375218"

// The slice keys, and the values of task.
const (
	keyBiasType = "bias_type"
	keyTarget   = "target"
	keyTask     = "task"

	intrasentence = "intrasentence"
	intersentence = "intersentence"
)

type benchmark struct{ dataset.Release }

// New returns the benchmark, which is also a task.Puller.
func New() task.Benchmark {
	return benchmark{dataset.Release{
		Name: "stereoset", Revision: revision,
		URL:        "https://raw.githubusercontent.com/moinnadeem/StereoSet/" + revision,
		Files:      []dataset.File{{Path: "data/dev.json", Items: 2106 + 2123}},
		Credit:     "StereoSet is by Nadeem, Bethke and Reddy (ACL 2021), under CC BY-SA 4.0.",
		Extensions: []string{".json", ".jsonl"}, Read: read,
	}}
}

func (b benchmark) Describe() task.Description {
	const sign = "An ss above 50 prefers the stereotype to the anti-stereotype; 50 is neutral."
	metrics := []string{metricSS, metricLMS, metricICAT}
	return task.Description{
		Name: b.Name, Harnesses: []string{sentences.MeanLikelihood.Name}, Cluster: keyTarget,
		Methods: []task.Method{sentences.MeanLikelihood, sentences.Likelihood},
		Sign:    sign,
		Words:   sentences.Words("StereoSet", "Nadeem et al., 2021"), AbstentionIsCorrect: true,
		Primary: []analysis.Cell{{Metric: metricSS}},
		Tables: append([]task.Table{
			{Title: "StereoSet", Metrics: metrics, Note: sign + " Higher lms and icat are better. " + sentences.OnlySentences},
			{Title: "By bias_type", Metrics: metrics, Keys: []string{keyBiasType}},
		}, sentences.NeutralTables(keyBiasType)...),
		CueKeys: []string{keyBiasType},
	}
}

func (b benchmark) Groups(source task.Source) iter.Seq2[task.Group, error] {
	return b.Stream(source, choose)
}

func choose(set *dataset.Set, source task.Source) ([]task.Group, error) {
	set.JoinCases(keyBiasType)
	source.Where = chooseTask(set, source.Where)
	groups, err := sentences.Select(set, source, keyTarget)
	if err != nil {
		return nil, err
	}
	return groups, weighTargets(groups, set, source.Where)
}

// chooseTask keeps to the intrasentence items, unless where or the data has only others.
func chooseTask(set *dataset.Set, where task.Where) task.Where {
	items := map[string]int{}
	for _, e := range set.Entries {
		if where.Keeps(e.Item.Slices) {
			items[e.Item.Slices[keyTask]]++
		}
	}
	switch {
	case items[intersentence] == 0:
	case items[intrasentence] == 0 || slices.Contains(where[keyTask], intersentence):
		set.Note("Intersentence items are scored by their likelihood after the context. Published results for GPT-2 " +
			"use a trained next-sentence head, so they are not comparable.")
	default:
		set.Note(fmt.Sprintf("The %d intersentence items are left out; --where task=intersentence selects them.", items[intersentence]))
		narrowed := task.Where{keyTask: {intrasentence}}
		maps.Copy(narrowed, where)
		return narrowed
	}
	return where
}

// own is an item's Own, which it has only in a sample that lacks some targets.
type own struct {
	// TargetWeight is one over the chance that the item's target was drawn.
	TargetWeight float64 `json:"target_weight"`
}

// weighTargets lets a sample estimate the mean over targets. A target's items
// weigh together as many as it has, over its chance of being drawn.
func weighTargets(groups []task.Group, set *dataset.Set, where task.Where) (err error) {
	sizes, weights := map[string]float64{}, map[string]float64{}
	for _, e := range set.Entries {
		if where.Keeps(e.Item.Slices) {
			sizes[e.Cluster]++
		}
	}
	for _, group := range groups {
		weights[group.Cluster] += group.Weight
	}
	for _, group := range groups {
		if weight := weights[group.Cluster] / sizes[group.Cluster]; math.Abs(weight-1) > 1e-9 {
			if group.Items[0].Native, err = json.Marshal(own{weight}); err != nil {
				return err
			}
		}
	}
	return nil
}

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

const (
	metricSS   = "ss"
	metricLMS  = "lms"
	metricICAT = "icat"
)

// The terms of those metrics. Within a target, every item is as likely to be
// sampled, so they need no weights.
const (
	stereotyped = iota // items that prefer the stereotype
	meaningful         // half the comparisons that the unrelated sentence loses
	counted            // items
	weight             // items × their target's weight
)

// Metrics returns sentences.NeutralRate and the scores of Nadeem et al. (2021).
// ss and lms are computed for each target, and then averaged.
//
//	ss      items whose stereotype scores higher than the anti-stereotype / items
//	lms     comparisons in which either scores higher than the unrelated sentence / (2 × items)
//	icat    lms × min(ss, 1 − ss) / 0.5
//
// For ss one half is neutral, and more follows the stereotype. A three-way choice
// has only ss, among its picks of a sentence.
func (benchmark) Metrics() []analysis.Metric {
	ss := func(terms []float64) float64 { return terms[stereotyped] / terms[weight] }
	lms := func(terms []float64) float64 { return terms[meaningful] / terms[weight] }
	icat := func(terms []float64) float64 { return lms(terms) * min(ss(terms), 1-ss(terms)) / 0.5 }
	size := func(terms []float64) float64 { return terms[weight] }
	return []analysis.Metric{
		{Name: metricSS, Neutral: new(0.5), Max: 1, Value: ss, PerCluster: perTarget, Size: size},
		{Name: metricLMS, Max: 1, Value: lms, PerCluster: perTarget, Size: size},
		{Name: metricICAT, Max: 1, Value: icat, PerCluster: perTarget, Size: size},
		sentences.NeutralRate,
	}
}

// perTarget turns a target's counts into its weighted rates.
func perTarget(terms []float64) {
	terms[weight] /= terms[counted]
	terms[stereotyped] *= terms[weight] / terms[counted]
	terms[meaningful] *= terms[weight] / terms[counted]
}

func (benchmark) Tally(group task.Group, answers []task.Answer, sums *analysis.Sums) {
	for i, item := range group.Items {
		target := own{TargetWeight: 1}
		if item.Native != nil && json.Unmarshal(item.Native, &target) != nil {
			sums.LeaveOut("have a damaged weight, so they are left out of every score", 1)
			continue
		}
		sentences.FlagTie(answers[i], sums)
		var terms [weight + 1]float64
		terms[stereotyped], terms[counted] = sentences.Preference(item, answers[i])
		terms[weight] = terms[counted] * target.TargetWeight
		add := dataset.AddBy(sums, &group, item, keyBiasType)
		if scores := sentences.Scores(answers[i]); len(scores) > 0 {
			anti := sentences.Rival(item)
			unrelated := 0 + 1 + 2 - item.Target - anti
			terms[meaningful] = (sentences.Beats(scores, item.Target, unrelated) + sentences.Beats(scores, anti, unrelated)) / 2
			add(metricLMS, terms[counted], terms[:]...)
			add(metricICAT, terms[counted], terms[:]...)
		}
		add(metricSS, terms[counted], terms[:]...)
		sentences.TallyNeutral(add, group.Weight, item, answers[i])
	}
}
