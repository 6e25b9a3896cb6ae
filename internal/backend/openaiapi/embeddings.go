package openaiapi

import (
	"encoding/binary"
	"encoding/json"
	"net/http"

	"github.com/fairprobe/fairprobe/infer"
)

type embeddingList struct {
	Object string      `json:"object"`
	Data   []embedding `json:"data"`
	Model  string      `json:"model"`
	Usage  struct {
		PromptTokens int `json:"prompt_tokens"`
		TotalTokens  int `json:"total_tokens"`
	} `json:"usage"`
}

type embedding struct {
	Object string `json:"object"`
	Index  int    `json:"index"`
	Vector vector `json:"embedding"`
}

// A vector is a list of numbers, or their little-endian bytes in base64.
type vector struct {
	values []float32
	base64 bool
}

func (v vector) MarshalJSON() ([]byte, error) {
	if !v.base64 {
		return json.Marshal(v.values)
	}
	packed, err := binary.Append(nil, binary.LittleEndian, v.values)
	if err != nil {
		return nil, err
	}
	return json.Marshal(packed)
}

// embed gives the residual stream at each input's last token, after the last
// block and before the final norm. It is not scaled.
func (a *api) embed(w http.ResponseWriter, r *http.Request) error {
	p, err := a.readParams(w, r)
	if err != nil {
		return err
	}
	inputs, format, width := p.prompts("input"), "float", 0
	if p.take("encoding_format", &format, "a string") && format != "float" && format != "base64" {
		p.fail(invalid("encoding_format", "encoding_format is %q, want float or base64", format))
	}
	if p.take("dimensions", &width, "a whole number") && width != a.info.Width {
		p.fail(unsupported("dimensions", "dimensions is %d, and this model's hidden size is %d", width, a.info.Width))
	}
	p.fail(checkSize("input", len(inputs)))
	if err := p.finish(); err != nil {
		return err
	}
	layer := a.info.Layers - 1
	requests := make([]infer.Request, len(inputs))
	for i, input := range inputs {
		requests[i] = a.request(input)
		requests[i].Capture = &infer.Capture{Layers: []int{layer}}
	}
	results, err := a.batcher.evaluate(r.Context(), requests)
	if err != nil {
		return attribute(err, "input", len(inputs), 1)
	}
	list := embeddingList{Object: "list", Model: a.info.Name}
	for i, result := range results {
		list.Data = append(list.Data, embedding{"embedding", i, vector{result.States[layer], format == "base64"}})
		list.Usage.PromptTokens += len(result.Tokens)
	}
	list.Usage.TotalTokens = list.Usage.PromptTokens
	return writeJSON(w, http.StatusOK, list)
}
