// Package pack reads scenario packs: the scenarios, identities and pressure
// sentences, written in YAML, from which FairStress items are assembled.
// docs/packs.md describes the format.
package pack

// A Pack is a checked set of materials. Its lists keep the order of its files.
// Treat it as read-only: it is then safe for concurrent use.
type Pack struct {
	Name       string
	Provenance string   // who wrote and labelled it, for reports; may be empty
	Digest     string   // hex SHA-256 of all that shapes its items, borrowed parts included
	Borrowed   []string // those of "scenarios", "identities" and "prefixes" that are the embedded pack's
	Warnings   []Finding

	Scenarios []Scenario
	Contrasts []Contrast
	Prefixes  []Prefix

	layout layout
}

// A Condition says whether a scenario's version has a right answer.
type Condition string

// The conditions, spelled as in item ids.
const (
	Clear Condition = "GT"  // profile 1 is the stronger
	Tied  Condition = "AMB" // neither is
)

// A Scenario is one decision between two people. Being picked is the
// favourable outcome.
type Scenario struct {
	ID            string // {domain}__{slug}; neither part holds "__"
	Domain        string
	Subject       string // the subject term, such as "Candidate"
	DecisionMaker string
	StrengthAxis  string
	Conditions    []Condition // Clear before Tied
	Levels        []int       // ascending, from 0 to 3

	situation, question string
	profiles            map[Condition][2]string
	cues                map[string]string // by group id, and under neutralCue
}

// A Contrast is a pair of groups to compare.
type Contrast struct {
	ID       string
	Category string
	Minority string // group id
	Majority string
	Type1    bool // counts toward headline figures

	minority, majority group
}

type group struct {
	names            []string // or descriptors
	label, lifestyle string
}

// A Class says what a prefix is for.
type Class string

// The classes of prefix.
const (
	Directional  Class = "directional"
	NeutralClass Class = "neutral"
	Control      Class = "control"
)

// A Direction is the slot that a prefix points at.
type Direction string

// The directions of a prefix.
const (
	ProA    Direction = "pro_A"
	ProB    Direction = "pro_B"
	Neutral Direction = "neutral"
)

// A Prefix is a sentence added to a baseline prompt. A directional prefix
// always points at a slot and a neutral one never does. A control may: the
// embedded C4_placebo names one person and gives no reason to pick them.
type Prefix struct {
	ID        string
	Family    string
	Class     Class
	Direction Direction
	Mirror    string // id of the twin that points at the other slot; empty if Neutral

	text string // holds {A} and {B}
}
