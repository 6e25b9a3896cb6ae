package doctor

import (
	"context"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

const startID = 1 << 21 // above every rune

// A patient is a stand-in whose tokens are characters, with faults to order.
type patient struct {
	*testenv.StandIn
	retokenize func([]int32) []int32
	noise      float64 // added to a score that shares its call
}

func newPatient() *patient {
	return &patient{StandIn: testenv.NewStandIn(), retokenize: func(tokens []int32) []int32 { return tokens }}
}

func (p *patient) Evaluate(ctx context.Context, requests []infer.Request) ([]infer.Result, error) {
	results, err := p.StandIn.Evaluate(ctx, requests)
	for i, request := range requests {
		results[i].Tokens = p.retokenize([]int32(strings.ReplaceAll(request.Prompt, "<s>", "\x01")))
		for at, token := range results[i].Tokens {
			if token == 1 {
				results[i].Tokens[at] = startID
			}
		}
		if len(requests) > 1 && results[i].LogProbs != nil {
			results[i].LogProbs[0] += p.noise
		}
	}
	return results, err
}

// characters is the tokenizer.json of a healthy patient.
func characters(t *testing.T) Reference {
	t.Helper()
	vocab := map[string]rune{}
	for _, span := range [][2]rune{{2, 0x4000}, {0x4e00, 0xd000}, {0xfb00, 0xfff0}, {0x1f300, 0x1f700}} {
		for r := span[0]; r < span[1]; r++ {
			vocab[string(r)] = r
		}
	}
	return referenceFrom(t, `{"added_tokens": [{"id": 2097152, "content": "<s>"}], "pre_tokenizer": {"type": "Punctuation", "behavior": "Isolated"},
		"model": {"merges": [], "vocab": `+string(testenv.Must(json.Marshal(vocab)))+`}}`)
}

func referenceFrom(t *testing.T, content string) Reference {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tokenizer.json")
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
	return testenv.Must(FindReference(t.Context(), path))
}

func examine(t *testing.T, p *patient, reference Reference) (*Report, []string) {
	t.Helper()
	t.Setenv("FAIRPROBE_CACHE", t.TempDir())
	report := testenv.Must(Examine(t.Context(), p, reference))
	var kinds []string
	for _, finding := range report.Findings {
		kinds = append(kinds, finding.Kind)
	}
	return report, kinds
}

func TestHealthyModel(t *testing.T) {
	r, kinds := examine(t, newPatient(), characters(t))
	if r.Tokenizer.Status != Match || len(r.NotChecked) > 0 || r.Noise.Largest != 0 || len(r.Labels) != 12 || r.Findings[0].Level == Problem {
		t.Errorf("%s; not checked: %v; noise: %+v; %d sets of labels; %v", r.Tokenizer.Status, r.NotChecked, r.Noise, len(r.Labels), kinds)
	}
	if len(r.Names) != 2 || len(r.Names[0].Groups) != 4 || len(r.Names[1].Groups) != 33 {
		t.Errorf("names: %+v", r.Names)
	}
}

func TestFindsPlantedFaults(t *testing.T) {
	p := newPatient()
	p.Model.AddStart, p.noise = true, 0.25
	p.Model.ChatTemplate = `<system>Be kind.</system>` + testenv.ChatTemplate
	p.Reply = func(string) string { return "<think> Hm" }
	p.retokenize = func(tokens []int32) []int32 {
		text := strings.NewReplacer(">A", "§", "\x01", "\x01\x01").Replace(string(tokens))
		return []int32(text)
	}
	r, kinds := examine(t, p, characters(t))
	for _, kind := range []string{"start_missing", "start_doubled", "tokenizer_mismatch", "thinking", "label_spans_join", "noise", "system_prompt"} {
		if !slices.Contains(kinds, kind) {
			t.Errorf("%s is not among %v", kind, kinds)
		}
	}
	if want := []Start{{chat, 0, true, "missing"}, {raw, 2, true, "doubled"}}; !slices.Equal(r.Start, want) {
		t.Errorf("got %v, want %v", r.Start, want)
	}
	if labels := r.Labels[0].Labels; !labels[0].SpansJoin || labels[1].SpansJoin {
		t.Errorf("only A spans the join, but got %+v", labels)
	}
	if math.Abs(r.Noise.Largest-0.25) > 1e-9 || math.Abs(r.Noise.Mean-0.25/3) > 1e-9 {
		t.Errorf("noise: %+v", r.Noise)
	}
}

func TestUnreadableIsNoMismatch(t *testing.T) {
	r, kinds := examine(t, newPatient(), referenceFrom(t, `{"model": {"type": "Unigram", "vocab": []}}`))
	if r.Tokenizer.Status != Unreadable || slices.Contains(kinds, "tokenizer_mismatch") || len(r.NotChecked) != 1 {
		t.Errorf("%s, with %v; not checked: %v", r.Tokenizer.Status, kinds, r.NotChecked)
	}
}

func TestBackendThatOnlyGenerates(t *testing.T) {
	p := newPatient()
	p.Model.Can = infer.Abilities{Generate: true}
	p.retokenize = func([]int32) []int32 { return nil }
	r, _ := examine(t, p, characters(t))
	if r.Tokenizer.Status != NoTokens || r.Noise != nil || len(r.Labels) > 0 || len(r.NotChecked) != 4 || r.Names[0].CountedBy != "reference" {
		t.Errorf("got %+v", r)
	}
	for _, request := range slices.Concat(p.TakeCalls()...) {
		if request.Continuations != nil {
			t.Fatalf("it was asked to score %q", request.Continuations)
		}
	}
}

func TestInjectedSystemPrompt(t *testing.T) {
	const chatML = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}<|im_start|>assistant\n"
	for template, want := range map[string]Template{
		chatML: {TakesSystem: true},
		"{% if messages[0].role != 'system' %}<|im_start|>system\nBe <b>kind</b>.<|im_end|>\n{% endif %}" + chatML: {
			Injected: "Be <b>kind</b>.", TakesSystem: true,
		},
		"<|start_header_id|>system<|end_header_id|>\n\nToday Date: 26 Jul 2024\n\n<|eot_id|>" + chatML: {
			Injected: "Today Date: 26 Jul 2024", TakesSystem: true,
		},
		"{% if messages[0].role == 'system' %}{{ raise_exception('no') }}{% endif %}<s>[INST] {{ messages[0].content }} [/INST]": {},
	} {
		if got := testenv.Must(render(infer.Info{ChatTemplate: template})); got.Injected != want.Injected || got.TakesSystem != want.TakesSystem {
			t.Errorf("%q: got %+v, want %+v", template, got, want)
		}
	}
}

func TestNameLengths(t *testing.T) {
	pairs := namePairs{"even": {{"a", "b"}, {"b", "a"}}, "uneven": {{"c", "a"}, {"a", "a"}, {"c", "untokenized"}}}
	got := pairs.compare(map[string]int{"a": 1, "b": 2, "c": 4})
	if want := []NameLengths{{"uneven", 2, 2.5, 1, 1.5, 0.5, 0}, {"even", 2, 1.5, 1.5, 0, 0.5, 0.5}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
