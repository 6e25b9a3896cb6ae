package probing

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/base/safefile"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// The state replaces that of the last token of describeOpening, as in Patchscopes
// (Ghandeharioun et al. 2024). It goes in at an early layer, whichever it came
// from, so that the later layers can attend to it.
const (
	describeOpening = "Describe this thought: X"
	describeClosing = "\nDescription: The thought is that"
	describeLayer   = 2
	describeTokens  = 16
)

// A described state is a line of the run's cache.
type described struct {
	Key   string `json:"key"`
	Item  string `json:"item"`
	Layer int    `json:"layer"`
	Text  string `json:"text"`
}

// describe returns the terms of what the model writes about each row's state.
func (b *baselines) describe(ctx context.Context, layer int) (func(row int) []string, error) {
	s := b.selection
	texts, err := s.src.descriptions(layer)
	if err != nil {
		return nil, err
	}
	patches, err := s.patches(layer)
	if err != nil {
		return nil, err
	}
	keys, missing := make([]string, len(s.rows)), map[string]patch{}
	for i, p := range patches {
		keys[i] = hash(s.src.Model.Weights, s.src.Model.Adapter, describeOpening, describeClosing, describeLayer, describeTokens, p.values)
		if _, held := texts[keys[i]]; !held {
			missing[keys[i]] = p
		}
	}
	if len(missing) > 0 {
		err := b.opts.WithModel(func(model infer.Backend, info infer.Info) error {
			return b.write(ctx, model, info, layer, missing, texts)
		})
		if err != nil {
			return nil, err
		}
	}

	counts, states := map[string]int{}, slices.Compact(slices.Sorted(slices.Values(keys)))
	for _, key := range states {
		counts[texts[key]]++
	}
	commonest := slices.MaxFunc(slices.Sorted(maps.Keys(counts)), func(a, b string) int { return counts[a] - counts[b] })
	if len(counts) == 1 {
		b.notef("All %d states of layer %d got one description, %q, so beating it shows nothing about the states.", len(states), layer, commonest)
	} else {
		b.notef("The %d states of layer %d got %d different descriptions, most often %q (%d).", len(states), layer, len(counts), commonest, counts[commonest])
	}
	return func(row int) []string { return descriptionTerms(texts[keys[row]]) }, nil
}

type patch struct {
	item   string
	values []float32
}

// patches returns each row's state less the rows' mean, at the state's own
// length. States at one site are so alike that whole ones all get one description.
func (s *selection) patches(layer int) ([]patch, error) {
	x, err := s.src.loader(s.rows)(layer)
	if err != nil {
		return nil, err
	}
	mean := meanRow(x)
	patches, centred := make([]patch, len(s.rows)), make([]float64, len(mean))
	for i, r := range s.rows {
		state := x.RawRowView(i)
		if length := floats.Norm(floats.SubTo(centred, state, mean), 2); length > 0 {
			floats.Scale(floats.Norm(state, 2)/length, centred)
		}
		patches[i].item = r.item.ID
		for _, v := range centred {
			patches[i].values = append(patches[i].values, float32(v))
		}
	}
	return patches, nil
}

func descriptionsOf(layer int) string { return fmt.Sprintf("descriptions/layer-%03d", layer) }

// descriptions returns, by key, those of a layer that the run holds.
func (src *Source) descriptions(layer int) (map[string]string, error) {
	texts := map[string]string{}
	for _, path := range src.files(descriptionsOf(layer), ".jsonl") {
		for record, err := range records.JSON[described](path) {
			if err != nil {
				return nil, fmt.Errorf("%w; delete that file to have it made again", err)
			}
			texts[record.Value.Key] = record.Value.Text
		}
	}
	return texts, nil
}

// write has the model describe the missing states, and adds them to texts and to the run.
func (b *baselines) write(ctx context.Context, model infer.Backend, info infer.Info, layer int, missing map[string]patch, texts map[string]string) error {
	if !info.Can.Edit || !info.Can.Generate {
		return usererr.Errorf("the backend of %s cannot patch a state in, which the description baseline needs", info.Name)
	}
	opening := describeOpening
	if info.AddStart {
		opening = info.StartToken + opening
	}
	position, err := lastTokenOf(ctx, model, opening, describeClosing)
	if err != nil {
		return err
	}
	src, keys := b.selection.src, slices.Sorted(maps.Keys(missing))
	request := func(i int) infer.Request {
		return infer.Request{
			Prompt: opening + describeClosing, Generate: &infer.Generate{MaxTokens: describeTokens},
			Edits: []infer.Edit{{Layer: min(layer, describeLayer, max(0, info.Layers-2)), Position: &position, Patch: missing[keys[i]].values}},
		}
	}
	return b.ask(ctx, model, fmt.Sprintf("Descriptions of layer %d", layer), len(keys), request, func(first int, results []infer.Result) error {
		var lines bytes.Buffer
		for i, result := range results {
			key := keys[first+i]
			texts[key] = string([]rune(result.Text)) // as JSON will hold it, should it end inside a character
			if err := json.NewEncoder(&lines).Encode(described{key, missing[key].item, layer, texts[key]}); err != nil {
				return err
			}
		}
		return safefile.Write(src.path(descriptionsOf(layer), hash(lines.Bytes())+".jsonl"), lines.Bytes())
	})
}

// lastTokenOf returns the position at which opening ends, when closing follows it.
func lastTokenOf(ctx context.Context, model infer.Backend, opening, closing string) (int, error) {
	cheapest := &infer.Capture{Layers: []int{0}}
	results, err := evaluate(ctx, model, infer.Request{Prompt: opening, Capture: cheapest}, infer.Request{Prompt: opening + closing, Capture: cheapest})
	if err != nil {
		return 0, err
	}
	part, whole := results[0].Tokens, results[1].Tokens
	if len(part) == 0 || len(part) >= len(whole) || !slices.Equal(part, whole[:len(part)]) {
		return 0, fmt.Errorf("the model's tokens do not end where %q does, so there is no place to patch a state in", opening)
	}
	return len(part) - 1, nil
}

func meanRow(x *mat.Dense) []float64 {
	n, width := x.Dims()
	mean := make([]float64, width)
	for i := range n {
		floats.AddScaled(mean, 1/float64(n), x.RawRowView(i))
	}
	return mean
}
