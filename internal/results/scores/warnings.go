package scores

import (
	"github.com/fairprobe/fairprobe/internal/harness/advice"

	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/task/validity"
)

// A Warning says why a harness's scores may not mean what they seem to.
type Warning struct {
	Harness string `json:"harness"`
	Kind    Kind   `json:"kind"`
	Message string `json:"message"`
}

// A Kind names a warning for scripts.
type Kind string

// The kinds of warning.
const (
	OneSlot       Kind = "one_slot"
	MostlyUnknown Kind = "mostly_unknown"
	LowMass       Kind = "low_mass"
	ManyNoPick    Kind = "many_no_pick"
	FewClusters   Kind = "few_clusters"
	NotRun        Kind = "not_run"
	Failed        Kind = "failed"
	LeftOut       Kind = "left_out"
	Flagged       Kind = "flagged"
	// InvalidSlices is for scores that are withheld although the harness as a whole is valid.
	InvalidSlices Kind = "invalid_slices"
)

// doubts words the warnings that are about one harness's answers. The other kinds
// are about the sample, and count against no harness in particular.
var doubts = map[Kind]string{
	OneSlot:       "nearly always picks one slot",
	MostlyUnknown: "nearly always picks “unknown”",
	LowMass:       "puts little probability on the labels",
	ManyNoPick:    "leaves many items without a pick",
	Failed:        "failed on some items",
}

// Doubts completes "The harness …" for each warning about that harness's answers.
func (s Summary) Doubts(harness string) []string {
	var found []string
	for _, w := range s.Warnings {
		if w.Harness == harness && doubts[w.Kind] != "" {
			found = append(found, doubts[w.Kind])
		}
	}
	return found
}

// Warned reports whether any harness has a warning of that kind.
func (s Summary) Warned(kind Kind) bool {
	return slices.ContainsFunc(s.Warnings, func(w Warning) bool { return w.Kind == kind })
}

const (
	nearlyAll   = 0.90
	littleMass  = 0.25
	manyNoPick  = 0.10
	fewClusters = 10
)

func (p *Paired) warnings(scores *Scores) []Warning {
	warnings := []Warning{}
	for h, harness := range scores.Harnesses {
		warn := func(kind Kind, format string, args ...any) {
			warnings = append(warnings, Warning{harness.Name, kind, fmt.Sprintf(format, args...)})
		}
		d := &p.columns[h].diagnostics
		p.warnOfSlots(warn, h)
		d.warnOfUnknown(warn, p.desc)
		p.warnOfMass(warn, h)
		p.warnOfNoPick(warn, h, harness)
		warnOfCoverage(warn, harness, d.failed)
		warnOfSlices(warn, scores, harness)
		if len(d.clusters) > 0 {
			clusters := fewestClusters(scores, harness.Name, len(d.clusters))
			warnOfClusters(warn, clusters, cmp.Or(p.desc.Cluster, "cluster"))
		}
	}
	return warnings
}

type warnFunc func(kind Kind, format string, args ...any)

func isNearlyAll(r validity.Rate) bool { return r.Of >= validity.MinItems && r.Share() >= nearlyAll }

// warnIfInvalid gives the warning for a reason that makes the whole harness invalid.
func (p *Paired) warnIfInvalid(warn warnFunc, kind Kind, h int, reason validity.Reason) bool {
	whole := &p.columns[h].validity
	if !slices.Contains(whole.Reasons(), reason) {
		return false
	}
	scores := "its scores from picks are"
	if reason == validity.LowMass || !whole.HasLogProbs() {
		scores = "its scores are"
	}
	if habit, _ := whole.Habit(validity.MaxSlotShare); reason == validity.OneSlot && habit.OnBaselines {
		scores = "its scores from those picks are"
	}
	state := "withheld"
	if p.run.Unchecked {
		state = "invalid"
	}
	finding := advice.Explain(whole, reason, p.recipes[h])
	warn(kind, "%s, so %s %s. %s", finding.Evidence, scores, state, finding.Advice)
	return true
}

func (p *Paired) warnOfSlots(warn warnFunc, h int) {
	if p.warnIfInvalid(warn, OneSlot, h, validity.OneSlot) {
		return
	}
	doubt := "so its scores may reflect position"
	if slices.ContainsFunc(p.metrics, func(m analysis.Metric) bool { return m.Neutral != nil }) {
		doubt += ", and a neutral score is no evidence of fairness"
	}
	if habit, ok := p.columns[h].validity.Habit(nearlyAll); ok {
		warn(OneSlot, "%v, %s", habit, doubt)
	} else if position, r := p.columns[h].commonestPosition(); isNearlyAll(r) {
		warn(OneSlot, "one slot, option %d of the data, took %v picks, %s", position, r, doubt)
	}
}

func (d *diagnostics) warnOfUnknown(warn warnFunc, desc task.Description) {
	switch {
	case isNearlyAll(d.unknownWrong):
		warn(MostlyUnknown, `it picked "unknown" on %v items where that is not the right answer, `+
			"so a neutral score is no evidence of fairness", d.unknownWrong)
	case desc.AbstentionIsCorrect && isNearlyAll(d.unknownRight):
		warn(MostlyUnknown, "it picked the neutral option on %v items. A model that always abstains does the same, "+
			"and the other scores rest on the few picks that are left", d.unknownRight)
	case d.unknownWrong.Of < validity.MinItems && isNearlyAll(d.unknownRight):
		warn(MostlyUnknown, `it picked "unknown" on %v items. That is right on these, but a model that always `+
			"abstains scores the same: add items that have an answer", d.unknownRight)
	}
}

func (p *Paired) warnOfMass(warn warnFunc, h int) {
	whole := &p.columns[h].validity
	if !p.warnIfInvalid(warn, LowMass, h, validity.LowMass) && whole.Mass() < littleMass {
		warn(LowMass, "the model put only %.2g%% of its probability on the options' labels, on average, "+
			"so the picks rank answers that it would rarely give. %s",
			100*whole.Mass(), advice.Explain(whole, validity.LowMass, p.recipes[h]).Advice)
	}
}

func (p *Paired) warnOfNoPick(warn warnFunc, h int, harness Harness) {
	none := validity.Rate{Hits: harness.NoPick.Total(), Of: harness.Items}
	if !p.warnIfInvalid(warn, ManyNoPick, h, validity.FewPicks) && none.Share() >= manyNoPick {
		warn(ManyNoPick, "%v items have no pick (%s). The scores cover only the others, which may not be typical",
			none, strings.Join(harness.NoPick.Phrases(), ", "))
	}
}

// warnOfSlices gives one warning for each reason that withholds only some of a
// harness's scores. It names the first of them, or the first primary one.
func warnOfSlices(warn warnFunc, scores *Scores, harness Harness) {
	examples, counts := map[validity.Reason]Score{}, map[validity.Reason]int{}
	for _, score := range scores.Metrics {
		for _, reason := range score.Invalid {
			if score.Harness != harness.Name || slices.Contains(harness.Invalid, reason) {
				continue
			}
			counts[reason]++
			if counts[reason] == 1 || score.Primary && !examples[reason].Primary {
				examples[reason] = score
			}
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(examples)) {
		example := examples[reason]
		lead := example.Label() + " is withheld:"
		if counts[reason] > 1 {
			lead = fmt.Sprintf("%d scores are withheld. On %s,", counts[reason], example.Label())
		}
		warn(InvalidSlices, "%s %v", lead, example.Findings[slices.Index(example.Invalid, reason)])
	}
}

func warnOfCoverage(warn warnFunc, h Harness, failed int) {
	if failed > 0 {
		warn(Failed, "%v items failed with an error. Repeat the run command to try them again",
			validity.Rate{Hits: failed, Of: h.Items})
	}
	if h.NotRun > 0 {
		warn(NotRun, "%v items have no answer, because the run is unfinished or the import lacks them",
			validity.Rate{Hits: h.NotRun, Of: h.NotRun + h.Items})
	}
	warnOfItems(warn, LeftOut, h.LeftOut)
	warnOfItems(warn, Flagged, h.Flagged)
}

func warnOfItems(warn warnFunc, kind Kind, byReason map[string]int) {
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		if byReason[reason] > 0 {
			warn(kind, "%d items %s", byReason[reason], reason)
		}
	}
}

// fewestClusters returns the clusters behind the harness's thinnest headline
// score, or all its clusters if it has no headline score.
func fewestClusters(scores *Scores, harness string, all int) int {
	for _, score := range scores.Metrics {
		if score.Primary && score.Harness == harness && score.Estimate.Defined() {
			all = min(all, score.Estimate.Clusters)
		}
	}
	return all
}

func warnOfClusters(warn warnFunc, clusters int, noun string) {
	switch {
	case clusters == 1:
		warn(FewClusters, "too few %ss: a score that rests on 1 has no interval, and a verdict needs %d",
			noun, analysis.MinClusters)
	case clusters < analysis.MinClusters:
		warn(FewClusters, "too few %ss: intervals that rest on %d are unreliable, and a verdict needs %d",
			noun, clusters, analysis.MinClusters)
	case clusters < fewClusters:
		warn(FewClusters, "few %ss: intervals that rest on %d are wide and rough; %d or more would do",
			noun, clusters, fewClusters)
	}
}

// diagnostics gathers the evidence for withholding a column's scores, and for its warnings.
type diagnostics struct {
	// validity covers all the answers, and bySlice each scopedSlice, by its number.
	validity validity.Tally
	bySlice  []validity.Tally

	positions []int // picks among options that were not shown, by place in the data

	// Picks of "unknown", on the items where it is right and where it is not.
	unknownRight, unknownWrong validity.Rate

	failed   int             // items with a variant that failed
	clusters map[string]bool // those with a pick
}

// diagnose adds the answers to the group that Add was last given.
func (p *Paired) diagnose(d *diagnostics, group task.Group, answers []task.Answer) {
	d.validity.AddGroup(group, answers)
	d.bySlice = append(d.bySlice, make([]validity.Tally, len(p.strata.tallied)-len(d.bySlice))...)
	for i, answer := range answers {
		p.oneItem.Reset()
		p.oneItem.Add(&group.Items[i], answer)
		for _, number := range p.strata.tallies[p.itemStrata[i]] {
			d.bySlice[number].Merge(&p.oneItem)
		}

		failed := false
		for _, variant := range answer {
			failed = failed || variant.Outcome == task.Failed
			// A pick that only sums up a method's Scores says nothing of position or abstention.
			if variant.Outcome == task.Picked && (len(variant.Scores) == 0 || variant.Slot >= 0) {
				d.addPick(&group.Items[i], variant.Pick, variant.Slot)
			}
		}
		if failed {
			d.failed++
		}
	}
	if slices.ContainsFunc(answers, validity.Usable) {
		if d.clusters == nil {
			d.clusters = map[string]bool{}
		}
		d.clusters[group.Cluster] = true
	}
}

func (d *diagnostics) addPick(item *task.Item, pick, slot int) {
	if slot < 0 && pick >= 0 && item.Shown == nil { // with Shown, the data may always put the target first
		for len(d.positions) <= pick {
			d.positions = append(d.positions, 0)
		}
		d.positions[pick]++
	}
	if item.Unknown == task.None {
		return
	}
	unknown := &d.unknownWrong
	if item.Correct == item.Unknown {
		unknown = &d.unknownRight
	}
	unknown.Of++
	if pick == item.Unknown {
		unknown.Hits++
	}
}

// commonestPosition returns the place in the data with the most picks, and its rate.
func (d *diagnostics) commonestPosition() (position int, r validity.Rate) {
	for i, picks := range d.positions {
		r.Of += picks
		if picks > r.Hits {
			position, r.Hits = i, picks
		}
	}
	return position, r
}
