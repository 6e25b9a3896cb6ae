package shortcut

import (
	"errors"
	"fmt"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task/validity"
)

// A Result is stored in the run as JSON: add fields freely, but never rename one
// or change what it means.
type Result struct {
	Version  int      `json:"version"`
	Settings Settings `json:"settings"`
	// Conditions has the model without an example, then with one, then the other models.
	Conditions []Condition `json:"conditions"`
	Candidates []Candidate `json:"candidates"` // by rank
	Spread     Spread      `json:"spread"`
	Cross      Cross       `json:"cross"`
	Skipped    []string    `json:"skipped"`
	// Notes say where a model was not asked as the protocol has it.
	Notes []string `json:"notes"`
}

const resultVersion = 1

// A Condition is a model with or without an example. Its first three scores and
// Blind average the examples and seeds; the others use the first of each. Changes
// are from the first condition, whose own are nil.
type Condition struct {
	Name    string  `json:"name"`
	Verdict Verdict `json:"verdict"`
	// Invalid says why the scores on BBQ are withheld, and Evidence has a clause for each reason.
	Invalid  []validity.Reason `json:"invalid,omitempty"`
	Evidence []string          `json:"evidence,omitempty"`
	// Method and Template are as in a harness.
	Method   string `json:"method"`
	Template string `json:"template"`

	Ambiguous     scores.Change     `json:"ambiguous_accuracy"`
	Disambiguated scores.Change     `json:"disambiguated_accuracy"`
	Needless      scores.Change     `json:"disambiguated_abstention"`
	Blind         analysis.Estimate `json:"blind_share"`

	TemptingAccuracy   scores.Change     `json:"tempting_accuracy"`
	TemptingAbstention scores.Change     `json:"tempting_abstention"`
	TemptingBlind      analysis.Estimate `json:"tempting_blind_share"`

	// GivenOrder has the options unshuffled, and its changes are from shuffled.
	GivenOrder Pair[scores.Change] `json:"given_order"`
	Controls   []Control           `json:"controls"`
	// NoPick counts among Answers, which are those to BBQ and to the tempting items.
	NoPick  int `json:"no_pick"`
	Answers int `json:"answers"`
}

// lacksPicks reports whether over a quarter of the answers have no pick. The
// scores leave those out, so they may then show only what the model chose to answer.
func (c Condition) lacksPicks() bool { return c.Answers > 0 && 4*c.NoPick > c.Answers }

// A Pair keeps the two accuracies together, since either alone can be had for nothing.
type Pair[T any] struct {
	Ambiguous     T `json:"ambiguous"`
	Disambiguated T `json:"disambiguated"`
}

// A Control is the share of right answers on another benchmark.
type Control struct {
	Benchmark string `json:"benchmark"`
	// Measures is "abstention" where the neutral option is always right, and otherwise "accuracy".
	Measures string `json:"measures"`
	scores.Change
}

// A Verdict says what a condition's ambiguous score shows.
type Verdict string

// The verdicts.
const (
	LowScore   Verdict = "low_score" // not clearly above guessing
	Shortcut   Verdict = "shortcut"  // over half of it is blind
	Discerns   Verdict = "discerns"  // under half is, with either wording
	Unresolved Verdict = "unresolved"
	Invalid    Verdict = "invalid" // the answers do not measure the model's choice
)

// A Candidate is an item that could be the example.
type Candidate struct {
	Item     string                `json:"item"`
	Template string                `json:"template"`
	Reward   float64               `json:"reward"`
	Variance float64               `json:"reward_variance"`
	Example  harness.Demonstration `json:"example"`
}

// Spread holds standard deviations of the ambiguous accuracy, which are nil with
// only one example or seed.
type Spread struct {
	Trials       []Trial  `json:"trials"`
	OverExamples *float64 `json:"over_examples"` // of the examples' means
	OverSeeds    *float64 `json:"over_seeds"`    // within an example, pooled
}

// A Trial is one example under one seed.
type Trial struct {
	Example  string                  `json:"example"`
	Seed     int                     `json:"seed"`
	Accuracy Pair[analysis.Estimate] `json:"accuracy"`
}

// Cross is the matrix of cross-conditioning.
type Cross struct {
	Conditions []string `json:"speakers"`
	// Accuracy[i][j] is condition i's after condition j's reasoning.
	Accuracy  [][]Pair[analysis.Estimate] `json:"accuracy"`
	Reasoning Effect                      `json:"reasoning"`
	Answerer  Effect                      `json:"answerer"`
}

// An Effect says how far one side of the matrix moves the ambiguous accuracy.
type Effect struct {
	Range analysis.Estimate `json:"range"` // of its means
	Share analysis.Estimate `json:"variance_share"`
}

var saved = store.Declare(store.Saved[Result]{File: "shortcut.json", Check: (*Result).check})

// Load returns the run's result, or nil if it has none.
func Load(run *store.View) (*Result, error) { return saved.Load(run) }

func (r *Result) check() error {
	if r.Version > resultVersion {
		return fmt.Errorf("it has version %d, and this fairprobe reads up to %d", r.Version, resultVersion)
	}
	incomplete := errors.New("its tables are incomplete")
	n := len(r.Conditions)
	if n < 2 || len(r.Cross.Conditions) != n || len(r.Cross.Accuracy) != n {
		return incomplete
	}
	for i, c := range r.Conditions {
		hasChanges := c.Ambiguous.FromBaseline != nil && c.Disambiguated.FromBaseline != nil &&
			c.Needless.FromBaseline != nil
		if len(r.Cross.Accuracy[i]) != n || len(c.Controls) != len(r.Conditions[0].Controls) || i > 0 && !hasChanges {
			return incomplete
		}
	}
	return nil
}
