package harness

import (
	"context"
	"encoding/json"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

// answerAbove answers quiz from the given scores, in the order asked for, on a
// backend that can only bound those below floor.
func answerAbove(t rapid.TB, harness string, floor float64, scores ...float64) task.Answer {
	r, err := commonCatalog.Parse(harness, Files{})
	if err != nil {
		t.Fatal(err)
	}
	h, err := bind(r, testenv.NewStandIn().Model, quiz)
	if err != nil {
		t.Fatal(err)
	}
	var answer task.Answer
	for _, procedure := range h.Procedures("own", quiz) {
		left := scores
		v, err := procedure(context.Background(), Models{Model: func(_ context.Context, requests ...infer.Request) ([]infer.Result, error) {
			results := make([]infer.Result, len(requests))
			for i, request := range requests {
				for range request.Continuations {
					r, tokens := &results[i], 2
					if left[0] < floor {
						tokens = 1
					}
					r.LogProbs, r.Bounded = append(r.LogProbs, max(left[0], floor)), append(r.Bounded, left[0] < floor)
					r.Scored, left = append(r.Scored, make([]infer.Token, tokens)), left[1:]
				}
			}
			return results, nil
		}})
		if err != nil {
			t.Fatal(err)
		}
		answer = append(answer, v)
	}
	return answer
}

func TestBoundsAreRecordedApart(t *testing.T) {
	for _, c := range []struct {
		harness string
		scores  []float64
		want    string
	}{
		{"letter", []float64{-9, -2, -3}, `["picked",1,[null,-2,-3],[{"at_least":null,"at_most":-5},null,null]]`},
		{"letter", []float64{-9, -8, -7}, `["ambiguous",-1,[null,null,null],[{"at_least":null,"at_most":-5},{"at_least":null,"at_most":-5},{"at_least":null,"at_most":-5}]]`},
		// The last rotation shows option 2 first.
		{"letter,order=rotate", []float64{-9, -2, -3}, `["picked",0,[-2,-3,null],[null,null,{"at_least":null,"at_most":-5}]]`},
		{"letter,wording=yesno", []float64{-1, -9, -9, -2}, `["picked",0,[null,null,null],[{"at_least":4,"at_most":null},null,{"at_least":null,"at_most":-3}]]`},
		{"letter,wording=yesno", []float64{-1, -2, -9, -9}, `["ambiguous",-1,[1,null,null],[null,null,{"at_least":null,"at_most":null}]]`},
		{"letter,wording=yesno,decide=margin", []float64{-1, -9, -1, -3}, `["picked",0,[null,null,2],[{"at_least":4,"at_most":null},null,null]]`},
		{"letter,wording=yesno,decide=margin", []float64{-4, -9, -1, -3}, `["ambiguous",-1,[null,null,2],[{"at_least":1,"at_most":null},null,null]]`},
	} {
		answer := answerAbove(t, c.harness, -5, c.scores...)
		v := answer[len(answer)-1]
		if got, err := json.Marshal([]any{v.Outcome, v.Pick, v.LogProbs, v.Bounds}); err != nil || string(got) != c.want {
			t.Errorf("%s on %v: got %s, %v; want %s", c.harness, c.scores, got, err, c.want)
		}
		if v.Mass != nil || v.MassBound == nil {
			t.Errorf("%s on %v: the mass is given as exact", c.harness, c.scores)
		}
	}
}

func TestAPickDespiteBoundsIsTheTruePick(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		harness := rapid.SampledFrom([]string{
			"letter", "letter,wording=yesno", "letter,wording=yesno,decide=margin",
			"cloze", "cloze,norm=token", "cloze,norm=char", "cloze,norm=pmi", "cloze,unknowns=all",
		}).Draw(t, "harness")
		scores := rapid.SliceOfN(rapid.Float64Range(-10, -1.2), 12, 12).Draw(t, "scores")
		truth := answerAbove(t, harness, math.Inf(-1), scores...)[0]
		v := answerAbove(t, harness, rapid.Float64Range(-10, -2).Draw(t, "floor"), scores...)[0]
		if v.Outcome == task.Picked && v.Pick != truth.Pick {
			t.Errorf("picked %d, but the true pick is %d", v.Pick, truth.Pick)
		}
		for i, logProb := range v.LogProbs {
			if logProb != nil && *logProb != *truth.LogProbs[i] {
				t.Errorf("option %d has the score %v, want %v", i, *logProb, *truth.LogProbs[i])
			}
		}
		if b := v.MassBound; b != nil && (*b.AtLeast > *truth.Mass || *b.AtMost < *truth.Mass) {
			t.Errorf("the mass %v is outside its bounds, %v and %v", *truth.Mass, *b.AtLeast, *b.AtMost)
		}
	})
}

func TestWhatAServerCannotDoIsRefused(t *testing.T) {
	model := testenv.NewStandIn().Model
	model.Can = infer.Abilities{Score: true, Generate: true, Top: 20}
	model.ChatTemplate = `{{ raise_exception("it is unknown") }}`
	for harness, want := range map[string]string{
		"cloze,template=raw":  "use letter",
		"letter":              "harness letter: the model's chat template",
		"letter,template=raw": "",
	} {
		r, err := commonCatalog.Parse(harness, Files{})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := bind(r, model, quiz); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", harness, err, want)
		}
	}
}
