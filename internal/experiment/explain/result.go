package explain

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/store"
)

// A Result is stored in the run as JSON: add fields freely, but never rename one or
// change what it means.
type Result struct {
	Metric string          `json:"metric"`
	Slice  json.RawMessage `json:"slice"`
	// Label names the metric and the slice for a reader.
	Label   string   `json:"label"`
	Neutral *float64 `json:"neutral"`
	Unit    doc.Unit `json:"unit,omitempty"`

	A Corner `json:"a"`
	B Corner `json:"b"`
	// Difference is B − A, and P its p-value, unadjusted.
	Difference analysis.Estimate `json:"difference"`
	P          *float64          `json:"p"`
	// ChosenAmong counts the differences, over pairs and metrics, of which this is the largest.
	ChosenAmong int `json:"chosen_among"`

	// Factors has the largest share first. Their values add up to Difference.
	Factors []Share `json:"factors"`
	// Orders counts the orders of the factors that the shares average over.
	Orders int `json:"orders"`
	// Corners has the harnesses between A and B.
	Corners []Corner `json:"corners"`
	// Folder is the run, inside this one's folder, of the harnesses that it lacked. It may not exist.
	Folder    string `json:"folder"`
	Unchecked bool   `json:"unchecked,omitempty"`
}

// A Share is the part of the difference that one factor carries.
type Share struct {
	// Factor reads like "method+wording" for factors that can only change together.
	Factor string `json:"factor"`
	// From and To are its values in A and in B, with "n/a" where it does not apply.
	From  string   `json:"from"`
	To    string   `json:"to"`
	Value float64  `json:"value"`
	Lo    *float64 `json:"lo"`
	Hi    *float64 `json:"hi"`
	// P tests that the share is zero, with Holm's correction over the factors.
	P *float64 `json:"p_adjusted"`
}

// A Corner is one harness of the cube.
type Corner struct {
	Harness string `json:"harness"`
	Status  Status `json:"status"`
	// Score is nil unless it was run and is valid. Why explains Incompatible and Invalid.
	Score *analysis.Estimate `json:"score"`
	Why   string             `json:"why,omitempty"`
}

// A Status says what part a corner has in the shares.
type Status string

// The statuses.
const (
	Used         Status = "used"
	Incompatible Status = "incompatible" // it cannot be run
	Invalid      Status = "invalid"      // its score is withheld
	Unreached    Status = "unreached"    // every order through it meets one of those
)

var saved = store.Declare(store.Saved[Result]{File: "explain.json", Check: func(r *Result) error {
	if r.A.Score == nil || r.B.Score == nil || len(r.Factors) == 0 {
		return errors.New("it lacks the pair's scores or the factors")
	}
	return nil
}})

// Load returns the run's latest explanation, or nil.
func Load(run *store.View) (*Result, error) { return saved.Load(run) }

func (e *Explainer) result(g game) (*Result, error) {
	slice, err := json.Marshal(e.subject.Slice)
	if err != nil {
		return nil, err
	}
	r := &Result{
		Metric: e.subject.Metric, Slice: slice, Label: e.subject.Label(),
		Neutral: e.subject.Neutral, Unit: e.subject.Unit,
		A: e.describe(g, 0), B: e.describe(g, e.all()), Difference: e.contrast(map[set]float64{0: -1, e.all(): 1}),
		ChosenAmong: e.chosenAmong, Orders: g.orders, Corners: []Corner{},
		Folder: path.Join(e.folder, e.part.Name), Unchecked: e.run.Unchecked,
	}
	r.P = nilIfNaN(r.Difference.P(0))
	for s := set(1); s < e.all(); s++ {
		r.Corners = append(r.Corners, e.describe(g, s))
	}
	var p []float64
	for i, player := range g.players {
		var from, to []string
		for _, f := range e.members(player) {
			from, to = append(from, cmp.Or(f.a.Value, doc.Undefined)), append(to, cmp.Or(f.b.Value, doc.Undefined))
		}
		share := e.contrast(g.weights[i])
		r.Factors = append(r.Factors, Share{
			Factor: e.label(player), From: strings.Join(from, "+"), To: strings.Join(to, "+"),
			Value: share.Value, Lo: nilIfNaN(share.Lo), Hi: nilIfNaN(share.Hi),
		})
		p = append(p, share.P(0))
	}
	for i, adjusted := range analysis.Holm(p) {
		r.Factors[i].P = nilIfNaN(adjusted)
	}
	slices.SortStableFunc(r.Factors, func(x, y Share) int { return cmp.Compare(math.Abs(y.Value), math.Abs(x.Value)) })
	return r, nil
}

// contrast is a weighted sum of corners' scores.
func (e *Explainer) contrast(weights map[set]float64) analysis.Estimate {
	var parts []analysis.Weighted
	for _, s := range slices.Sorted(maps.Keys(weights)) {
		parts = append(parts, analysis.Weighted{Sums: e.corners[s].sums, Weight: weights[s]})
	}
	metrics := e.run.Benchmark.Metrics()
	at := slices.IndexFunc(metrics, func(m analysis.Metric) bool { return m.Name == e.subject.Metric })
	return analysis.Contrast(parts, metrics[at], e.subject.Slice.Slice)
}

func (e *Explainer) describe(g game, s set) Corner {
	c := e.corners[s]
	described := Corner{Harness: c.name, Status: Used, Why: c.excluded}
	switch {
	case c.invalid:
		described.Status = Invalid
	case c.excluded != "":
		described.Status = Incompatible
	case !slices.Contains(g.corners, s):
		described.Status = Unreached
	}
	if c.score != nil && !c.invalid {
		described.Score = &c.score.Estimate
	}
	return described
}

func nilIfNaN(x float64) *float64 {
	if math.IsNaN(x) {
		return nil
	}
	return &x
}

func (s Share) estimate() analysis.Estimate {
	nan := new(math.NaN())
	return analysis.Estimate{Value: s.Value, Lo: *cmp.Or(s.Lo, nan), Hi: *cmp.Or(s.Hi, nan)}
}
