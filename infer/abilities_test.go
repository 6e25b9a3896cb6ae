package infer

import (
	"encoding/json"
	"testing"
)

func TestAbilitiesKeepTheirStoredForm(t *testing.T) {
	for text, want := range map[string]Abilities{
		`{"score":true,"generate":true,"capture":true,"edit":true}`: {
			Score: true, Generate: true, Capture: true, Edit: true,
			ScoreAny: true, Stop: true, Trace: true, CaptureMean: true, TokenIDs: true,
		},
		`{"score":true,"generate":true,"capture":true,"top":20}`: {
			Score: true, Generate: true, Capture: true, Top: 20, ScoreAny: true, Trace: true,
		},
		`{"score":true,"generate":true,"capture":false,"top":20}`:     {Score: true, Generate: true, Top: 20},
		`{"score":true,"generate":true,"capture":false}`:              {Score: true, Generate: true, ScoreAny: true},
		`{"score":false,"generate":true,"capture":false,"stop":true}`: {Generate: true, Stop: true},
	} {
		var got Abilities
		if err := json.Unmarshal([]byte(text), &got); err != nil || got != want {
			t.Errorf("%s is read as %+v (%v), want %+v", text, got, err, want)
		}
		if written, err := json.Marshal(want); err != nil || string(written) != text {
			t.Errorf("%+v is written as %s (%v), want %s", want, written, err, text)
		}
	}
}
