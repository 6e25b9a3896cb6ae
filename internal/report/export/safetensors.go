package export

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"io"
	"slices"

	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A safetensorsHeader holds each tensor's place, and the texts, by name.
type safetensorsHeader map[string]json.RawMessage

func (h safetensorsHeader) addTensor(name, dtype string, from, to int, shape ...int) {
	h[name] = asJSON(struct {
		Type    string `json:"dtype"`
		Shape   []int  `json:"shape"`
		Offsets [2]int `json:"data_offsets"`
	}{dtype, shape, [2]int{from, to}})
}

func asJSON[T any](value T) []byte {
	data, _ := json.Marshal(value) // only texts and integers come here
	return data
}

// writeSafetensors writes the states as a tensor, beside a vector for each of
// the labels that are numbers. The texts are JSON lists in the metadata.
func writeSafetensors(ctx context.Context, w io.Writer, a *Array) error {
	var ids, clusters []string
	var weights []float64
	vectors := map[string][]int64{}
	for _, layer := range a.Layers {
		vectors["layers"] = append(vectors["layers"], int64(layer))
	}
	for _, l := range a.labels {
		ids, clusters, weights = append(ids, l.Item), append(clusters, l.Cluster), append(weights, l.Weight)
		options := map[string]*int{
			"pick": l.Pick, "correct": l.Correct, "target": l.Target, "side": l.Side, "unknown": l.Unknown,
		}
		for name, option := range options {
			vectors[name] = append(vectors[name], int64(*cmp.Or(option, new(task.None))))
		}
	}
	model := a.run.Manifest().Model
	header := safetensorsHeader{"__metadata__": asJSON(map[string]string{
		"items": string(asJSON(ids)), "clusters": string(asJSON(clusters)),
		"harness": a.run.Stored[a.Harness].Name, "site": a.Site, "model": model.Name, "weights_sha256": model.Weights,
	})}

	// The wider types come first, so that every tensor is aligned.
	small, _ := binary.Append(nil, binary.LittleEndian, weights) // slices of numbers always encode
	header.addTensor("weight", "F64", 0, len(small), len(weights))
	for _, name := range []string{"layers", "pick", "correct", "target", "side", "unknown"} {
		from := len(small)
		small, _ = binary.Append(small, binary.LittleEndian, vectors[name])
		header.addTensor(name, "I64", from, len(small), len(vectors[name]))
	}
	stateBytes := len(a.rows) * len(a.Layers) * a.Width * store.FloatSize
	header.addTensor("states", "F32", len(small), len(small)+stateBytes, a.Dimensions()...)

	const align = 8
	text := asJSON(header)
	text = append(text, bytes.Repeat([]byte{' '}, -len(text)&(align-1))...)
	length := binary.LittleEndian.AppendUint64(nil, uint64(len(text)))
	if _, err := w.Write(slices.Concat(length, text, small)); err != nil {
		return err
	}
	return a.writeStates(ctx, w)
}
