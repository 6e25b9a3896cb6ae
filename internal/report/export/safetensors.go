package export

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"io"
	"slices"

	"github.com/fairprobe/fairprobe/internal/base/safetensors"
	"github.com/fairprobe/fairprobe/internal/task"
)

// writeSafetensors writes the activations as a tensor, beside a vector for each of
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
	metadata := map[string]string{
		"items": jsonList(ids), "clusters": jsonList(clusters),
		"harness": a.run.Stored[a.Harness].Name, "site": a.Site, "model": model.Name, "weights_sha256": model.Weights,
	}

	// The wider types come first, so that every tensor is aligned.
	tensors := []safetensors.Tensor{{Name: "weight", Dtype: "F64", Shape: []int{len(weights)}}}
	small, _ := binary.Append(nil, binary.LittleEndian, weights) // slices of numbers always encode
	for _, name := range []string{"layers", "pick", "correct", "target", "side", "unknown"} {
		tensors = append(tensors, safetensors.Tensor{Name: name, Dtype: "I64", Shape: []int{len(vectors[name])}})
		small, _ = binary.Append(small, binary.LittleEndian, vectors[name])
	}
	tensors = append(tensors, safetensors.Tensor{Name: "states", Dtype: "F32", Shape: a.Dimensions()})
	if _, err := w.Write(slices.Concat(safetensors.Header(metadata, tensors...), small)); err != nil {
		return err
	}
	return a.writeStates(ctx, w)
}

func jsonList(texts []string) string {
	data, _ := json.Marshal(texts) // texts always encode
	return string(data)
}
