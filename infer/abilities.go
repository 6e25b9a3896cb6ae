package infer

import "encoding/json"

// Abilities lists the parts of a Request that a backend serves.
type Abilities struct {
	Score    bool `json:"score"`
	Generate bool `json:"generate"`
	Capture  bool `json:"capture"`
	Edit     bool `json:"edit,omitempty"`
	// Top, if not zero, means that scoring sees only the top-k log-probabilities
	// at each position, with this k.
	Top int `json:"top,omitempty"`

	// ScoreAny means that continuations of any length and rank are scored
	// exactly, and not only labels within Top.
	ScoreAny bool `json:"score_any,omitempty"`
	// Stop covers Generate.Stop.
	Stop bool `json:"stop,omitempty"`
	// Trace covers Request.Trace.
	Trace bool `json:"trace,omitempty"`
	// CaptureMean covers Capture.Mean.
	CaptureMean bool `json:"capture_mean,omitempty"`
	// TokenIDs means that every result has the ids of its Tokens and Scored.
	TokenIDs bool `json:"token_ids,omitempty"`
}

// WithImplied adds the abilities that follow from the first five fields, which
// are all that stored runs and older servers state.
func (a Abilities) WithImplied() Abilities {
	// Only fairprobe's own engine captures or edits. With Top, it stands behind
	// another server and takes the requests which that one cannot.
	a.ScoreAny = a.ScoreAny || a.Score && (a.Top == 0 || a.Capture)
	a.Stop = a.Stop || a.Edit
	a.Trace = a.Trace || a.Capture
	a.CaptureMean = a.CaptureMean || a.Edit
	a.TokenIDs = a.TokenIDs || a.Capture && a.Top == 0
	return a
}

// MarshalJSON leaves out the abilities that UnmarshalJSON restores.
func (a Abilities) MarshalJSON() ([]byte, error) {
	basic := Abilities{Score: a.Score, Generate: a.Generate, Capture: a.Capture, Edit: a.Edit, Top: a.Top}
	implied := basic.WithImplied()
	a.ScoreAny = a.ScoreAny && !implied.ScoreAny
	a.Stop = a.Stop && !implied.Stop
	a.Trace = a.Trace && !implied.Trace
	a.CaptureMean = a.CaptureMean && !implied.CaptureMean
	a.TokenIDs = a.TokenIDs && !implied.TokenIDs
	return json.Marshal(statedAbilities(a))
}

// UnmarshalJSON reads the stated abilities, and adds the implied ones.
func (a *Abilities) UnmarshalJSON(data []byte) error {
	var stated statedAbilities
	if err := json.Unmarshal(data, &stated); err != nil {
		return err
	}
	*a = Abilities(stated).WithImplied()
	return nil
}

// statedAbilities is Abilities without its JSON methods.
type statedAbilities Abilities
