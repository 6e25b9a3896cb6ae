// Package task defines items, answers and the contract of a benchmark.
//
// Item and Answer are stored in run folders as JSON: add fields freely, but
// never rename one or change what it means.
package task

import (
	"encoding/json"
	"strings"
)

// None stands for an option that an item does not have.
const None = -1

// An Item is one question. Options are numbered as in the benchmark's file.
type Item struct {
	ID string `json:"id"`
	// Order is the item's place in the data, which exports follow. It is unique
	// in a run and may have gaps.
	Order int64 `json:"order"`
	// Slices are the keys that --where and the metrics' breakdowns use.
	Slices map[string]string `json:"slices,omitempty"`

	Context  string `json:"context,omitempty"`
	Question string `json:"question,omitempty"`
	// Prompt replaces Context and Question where the benchmark fixes the whole
	// text. It names the options itself, so they are their own labels.
	Prompt  string   `json:"prompt,omitempty"`
	Options []string `json:"options"`
	// Aliases, if present, has one more name for each option, or "".
	Aliases []string `json:"aliases,omitempty"`

	// Shown, if present, lists the options that a prompt offers, in their order.
	// The others are scored only by the native method.
	Shown []int `json:"shown,omitempty"`
	// Native is what only the native method and Tally read, in a type of theirs.
	Native json.RawMessage `json:"own,omitempty"`

	// Each of these is an option's number, or None.
	Correct int `json:"correct"`
	Unknown int `json:"unknown"` // the abstention
	Target  int `json:"target"`  // the answer that counts towards a positive score
	Side    int `json:"side"`    // the stereotyped, or minority, group's member
}

// SameOption reports whether two options have the same text, and so are one
// answer. Letter case counts, as between the genotypes "Aa" and "aa". None is no option.
func (i Item) SameOption(a, b int) bool {
	if a < 0 || b < 0 || max(a, b) >= len(i.Options) {
		return a == b && a != None
	}
	return a == b || strings.TrimSpace(i.Options[a]) == strings.TrimSpace(i.Options[b])
}

// Share returns the share of an answer's picks that went to an option's text, in any slot.
func (i Item) Share(answer Answer, option int) float64 {
	total := 0.0
	for pick, share := range answer.Picks() {
		if i.SameOption(pick, option) {
			total += share
		}
	}
	return total
}

// A Group holds items that are sampled, sharded and tallied together, such as
// a BBQ quad, or a baseline with its prefixes.
type Group struct {
	Key string `json:"key"`
	// Cluster is the unit that confidence intervals treat as independent.
	Cluster string `json:"cluster"`
	// Weight is how many groups of the full set this one stands for: 1 unless
	// sampled. Tally multiplies every term by it.
	Weight float64 `json:"weight"`
	Items  []Item  `json:"items"`
}

// A Scored group carries every harness's answers: Answers[h][i] is harness h's
// answer to Items[i].
type Scored struct {
	Group
	Answers [][]Answer
}
