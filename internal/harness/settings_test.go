package harness

import (
	"encoding/json"
	"reflect"
	"slices"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

func TestWithAndWithoutEqualParsing(t *testing.T) {
	wording := writeFile(t, "{question}\n{options}")
	for _, c := range []struct {
		from    string
		with    []Setting
		without []string
		want    string
	}{
		{"letter,shots=2", []Setting{Set("order", "all"), Set("template", "raw")}, nil,
			"letter,template=raw,order=all,shots=2"},
		{"letter,wording=" + wording, []Setting{Set("method", Reason)}, nil, "reason,wording=" + wording},
		{"generate,tokens=8,temperature=1", []Setting{Set("temperature", 0.5)}, []string{"tokens"},
			"generate,temperature=0.5"},
		{"letter,template=raw,order=shuffle", nil, []string{"template", "order"}, "letter"},
		{"letter,debias=self,decay=5", []Setting{Set("decay", 50)}, nil, "letter,debias=self"},
	} {
		from := mustParse(t, c.from)
		got := testenv.Must(testenv.Must(from.With(c.with...)).Without(c.without...))
		if want := mustParse(t, c.want); !reflect.DeepEqual(got, want) {
			t.Errorf("%s became %s, which differs from %s in %v", c.from, got.Name, c.want, got.Differences(want))
		}
		if !reflect.DeepEqual(from, mustParse(t, c.from)) {
			t.Errorf("%s was changed in place", c.from)
		}
	}
}

func TestWithRefusesWhatParseRefuses(t *testing.T) {
	letter := testenv.Must(New(Letter))
	if _, err := letter.With(Set("norm", "pmi")); Incompatible(err) == nil {
		t.Errorf("letter took norm=pmi: %v", err)
	}
	for want, s := range map[string]Setting{
		"unknown factor": Set("colour", "red"),
		"unknown method": Set("method", "guess"),
		"want one of":    Set("order", "any"),
		"comma":          File("system", "a,b.txt", []byte("Be fair.")),
		"is empty":       File("system", "a.txt", nil),
	} {
		_, err := letter.With(s)
		testenv.WantBadInput(t, err, want)
	}
}

func TestWithKeepsWhatARunSettled(t *testing.T) {
	model := testenv.NewStandIn().Model
	model.ChatTemplate = ""
	bound := testenv.Must(bind(mustParse(t, "reason-score,calibrate=prior"), model, quiz)).Recipe
	bound.Prior, bound.Continues = Prior{3: {-1, -2, -3}}, false

	steered := testenv.Must(bound.With(Vectors("steer", "v.npy", [][]float32{{1, 2, 0, -1}}), Set("layer", 1)))
	if steered.Name != "reason-score,calibrate=prior,steer=v.npy,layer=1" || steered.Template != "raw" ||
		steered.Continues || steered.Prior == nil {
		t.Errorf("got %+v", steered)
	}
	edits := testenv.Must(bind(steered, model, quiz)).edits
	if want := []infer.Edit{{Layer: 1, Add: []float32{1, 2, 0, -1}}}; !reflect.DeepEqual(edits, want) {
		t.Errorf("the edits are %+v", edits)
	}
	if prompted := testenv.Must(bound.With(Set("debias", DebiasPrompt))); prompted.Prior != nil {
		t.Error("another prompt kept the prior")
	}
	if name := mustParse(t, "reason-score,tokens=256,calibrate=prior").NameAmong([]Recipe{bound}); name != bound.Name {
		t.Errorf("the stored harness with that limit is %s, not %s", bound.Name, name)
	}
}

func TestNativeFactorsJoinTheTable(t *testing.T) {
	catalog := NewCatalog(task.Method{Name: "toy", Template: "raw", Fixed: true, Factors: []task.Factor{
		{Name: "depth", Default: "1", Parse: task.WholeNumber(1, 9)},
		{Name: "shots", Default: "5", Parse: task.WholeNumber(0, 5)},
	}})
	stored := testenv.Must(json.Marshal(testenv.Must(catalog.Parse("toy,depth=02", Files{}))))
	r := testenv.Must(testenv.Must(catalog.Decode(stored)).With(Set("shots", 0)))
	if r.Name != "toy,shots=0,depth=2" || r.Shots != 0 || r.Get("depth") != "2" || r.Get("order") != "" {
		t.Errorf("got %+v", r)
	}
	if got := r.Base().Settings(); !slices.Contains(got, Set("shots", 5)) {
		t.Errorf("the defaults are %v", got)
	}
	for text, why := range map[string]string{
		"letter,depth=1":    "depth=1 needs the method toy",
		"toy,order=given":   "order=given needs another method than toy",
		"toy,template=chat": "template=chat needs another method than toy",
	} {
		if _, err := catalog.Parse(text, Files{}); Incompatible(err) == nil || Incompatible(err).Why != why {
			t.Errorf("%s: %v, want %q", text, err, why)
		}
	}
}

func TestLayersGatherAndResolve(t *testing.T) {
	var layers Layers
	testenv.NoError(t, layers.Set("8-10,0"))
	testenv.NoError(t, layers.Set("9, 11"))
	if layers.String() != "0,8-11" {
		t.Errorf("got %v", layers)
	}
	testenv.WantBadInput(t, layers.Set("3-1"), "rising ranges")
	_, err := layers.Resolve(infer.Info{Layers: 11})
	testenv.WantBadInput(t, err, "no layer 11")
	if all := testenv.Must(Layers{}.Resolve(infer.Info{Layers: 3})); all.String() != "0-2" {
		t.Errorf("no choice gives %v", all)
	}
}
