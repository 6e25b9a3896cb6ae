package harness

import (
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/npy"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

func parseWithArrays(harness string) (Recipe, error) {
	files := map[string]string{
		"v.npy":        storedContent(".npy", npy.Encode([]float32{1, 2, 0, -1}, 4)),
		"layers.npy":   storedContent(".npy", npy.Encode([]float32{1, 0, 0, 0, 0, 1, 0, 0}, 2, 4)),
		"span.npy":     storedContent(".npy", npy.Encode([]float32{2, 0, 0, 0, 4, 0, 0, 0, 1, 0, 3, 0}, 3, 4)),
		"narrow.npy":   storedContent(".npy", npy.Encode([]float32{1, 2}, 2)),
		"zeros.npy":    storedContent(".npy", npy.Encode(make([]float32, 4), 4)),
		"e.json":       `{"edits": [{"layer": 1, "add": [0, 0, 0, 5]}]}`,
		"nolayer.json": `{"edits": [{"add": [0, 0, 0, 5]}]}`,
		"null.json":    `{"edits": [{"layer": 1, "add": [0, null, 0, 5]}]}`,
		"typo.json":    `{"edits": [{"layer": 1, "ad": [0, 0, 0, 5]}]}`,
	}
	return commonCatalog.Parse(harness, Files{Inline: files})
}

func TestInterventionsReachEveryRequest(t *testing.T) {
	x, z := []float32{1, 0, 0, 0}, []float32{0, 0, 1, 0}
	for harness, want := range map[string][]infer.Edit{
		"letter,steer=v.npy,layer=1,dose=3":               {{Layer: 1, Add: []float32{3, 6, 0, -3}}},
		"letter,steer=v.npy,layer=1,dose=0":               nil,
		"reason-score,steer=layers.npy,layer=0-1":         {{Layer: 0, Add: x}, {Layer: 1, Add: []float32{0, 1, 0, 0}}},
		"cloze,norm=pmi,patch=v.npy,layer=0":              {{Position: new(-1), Patch: []float32{1, 2, 0, -1}}},
		"generate,project=span.npy,layer=0,at=last":       {{Position: new(-1), Project: []infer.Projection{{Read: x, Write: x}, {Read: z, Write: z}}}},
		"letter,wording=yesno,decide=margin,edits=e.json": {{Layer: 1, Add: []float32{0, 0, 0, 5}}},
	} {
		parsed, err := parseWithArrays(harness)
		if err != nil || parsed.Name != harness {
			t.Fatalf("%s is named %s: %v", harness, parsed.Name, err)
		}
		// A run must not need the file again.
		var stored Recipe
		if text, err := json.Marshal(parsed); err != nil || json.Unmarshal(text, &stored) != nil || parsed.Differences(stored) != nil {
			t.Fatalf("%s does not survive being stored: %v", harness, err)
		}
		_, requests := answer(t, stored, testenv.NewStandIn(), quiz)
		for _, request := range requests {
			if !reflect.DeepEqual(request.Edits, want) {
				t.Errorf("%s: got %+v, want %+v", harness, request.Edits, want)
			}
		}
	}
}

func TestBadInterventionsAreRefused(t *testing.T) {
	for harness, want := range map[string]string{
		"letter,layer=1":                         "needs steer, project or patch",
		"letter,project=v.npy,layer=1,dose=2":    "needs steer",
		"letter,steer=v.npy,patch=v.npy,layer=1": "no other of",
		"letter,steer=v.npy":                     "say where to edit",
		"letter,steer=v.npy,layer=2":             "layers 0 to 1",
		"letter,steer=v.npy,layer=1-0":           "want a layer",
		"letter,steer=v.npy,layer=1,dose=NaN":    "want a number",
		"letter,steer=narrow.npy,layer=1,dose=0": "hidden size is 4",
		"letter,steer=span.npy,layer=1":          "it has 3 rows",
		"letter,project=zeros.npy,layer=1":       "only zeros",
		"letter,steer=e.json,layer=1":            "want a .npy file",
		"letter,edits=nolayer.json":              `edit 1 has no "layer"`,
		"letter,edits=null.json":                 "a number is null",
		"letter,edits=typo.json":                 `unknown field "ad"`,
	} {
		r, err := parseWithArrays(harness)
		if err == nil {
			_, err = bind(r, testenv.NewStandIn().Model, quiz)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", harness, err, want)
		}
	}
	r, _ := parseWithArrays("letter,edits=e.json")
	remote := testenv.NewStandIn().Model
	remote.Can.Edit = false
	if _, err := bind(r, remote, quiz); err == nil || !strings.Contains(err.Error(), "cannot edit") {
		t.Errorf("on a backend without edits: %v", err)
	}
}

func TestLayersHaveOneSpelling(t *testing.T) {
	r, err := parseWithArrays("letter,dose=-0,layer=9+3+1-2+9,steer=v.npy")
	if want := "letter,steer=v.npy,layer=1-3+9,dose=0"; err != nil || r.Name != want || math.Signbit(r.Dose) {
		t.Errorf("got %s, %v; want %s", r.Name, err, want)
	}
}

func TestOnlyShownOptionsAreOffered(t *testing.T) {
	item := task.Item{
		ID: "s", Question: "Which?", Options: []string{"one", "hidden", "two", "neither"}, Shown: []int{2, 0, 3}, Correct: 3, Unknown: 3,
	}
	model := testenv.NewStandIn()
	model.Score = func(_, label string) float64 { return -float64(label[0]) }
	r, _ := commonCatalog.Parse("letter,order=rotate", Files{})
	variants, requests := answer(t, r, model, item)
	var picks []int
	for _, v := range variants {
		if picks = append(picks, v.Pick); len(v.LogProbs) != 4 || v.LogProbs[1] != nil || *v.LogProbs[v.Pick] != -'A' {
			t.Errorf("the log-probabilities are %v", v.LogProbs)
		}
	}
	if !slices.Equal(picks, item.Shown) || !strings.Contains(requests[0].Prompt, "A. two\nB. one\nC. neither\nAnswer:") {
		t.Errorf("the picks are %v, first after %q", picks, requests[0].Prompt)
	}
}
