package probing

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A row is one variant of an item, with its label.
type row struct {
	id, cluster    string
	group          string // the cluster, or one that it has been joined to
	harness        int
	label, premise string
	metadata       []string // what the metadata baseline reads
	slices         map[string]string

	// The state is that of item's request, in which the options had this order.
	// Under yield that item is not the labelled one, but its baseline.
	item    *task.Item
	order   []int
	request string
	state   int
	// candidates has the states of the two people, in the order shown, or is nil.
	candidates []int

	focus   int       // the option that the label is about, or task.None
	margins []float64 // nil without log-probabilities
	// The pick, the place at which it was shown, and the scorer's pick.
	pick, slot, scorerPick int
}

// A selection gathers the rows of one target under one harness.
type selection struct {
	src    *Source
	desc   task.Description
	target target
	where  task.Where
	// Each of these is a harness's number, or task.None: the one probed, the one
	// that it may disagree with, and the one whose log-probabilities give margins.
	harness, partner, scorer int

	rows     []row
	answered int             // items
	offered  map[string]bool // the clusters of those items
	checks   []*validityCheck
	asked    bool // whether any answer came from a request
	// Whether any answer has a pick, and whether any has one from a list.
	picked, listed bool
	dropped        map[string]string // by item: why its first unused variant is unused
}

func newSelections(src *Source, opts Options) ([]*selection, error) {
	harnesses, err := choose("--harness", opts.Harnesses, src.Chosen, src.Harnesses)
	if err != nil {
		return nil, err
	}
	chosen, err := choose("--target", opts.Targets, DefaultTargets(), TargetNames())
	if err != nil {
		return nil, err
	}
	if _, err := choose("--baseline", opts.Baselines, nil, ModelBaselines()); err != nil {
		return nil, err
	}
	if opts.Form != "" {
		if _, err := choose("--form", []string{opts.Form}, nil, FormNames()); err != nil {
			return nil, err
		}
		if opts.formAt(src.Site) != opts.Form {
			return nil, usererr.Errorf("--site candidates has only the form candidates, not %s", opts.Form)
		}
	}
	var selections []*selection
	for i, h := range harnesses {
		for _, t := range chosen {
			s := &selection{
				src: src, desc: src.Benchmark.Describe(), target: targets[t], where: opts.Where,
				harness: h, partner: task.None, scorer: src.scorerFor(h),
				dropped: map[string]string{}, offered: map[string]bool{},
			}
			if len(s.where) == 0 && s.target.items != nil {
				s.where = s.target.items(s.desc)
			}
			if s.target.name == disagree {
				if len(harnesses) != 2 {
					return nil, usererr.Errorf(
						"--target disagree compares two harnesses, not %d: name each with --harness", len(harnesses))
				}
				s.partner = harnesses[1-i]
			}
			s.startChecks()
			selections = append(selections, s)
		}
	}
	return selections, nil
}

// choose returns the places in all of the wanted names, or else of the defaults, or else of every name.
func choose(flag string, wanted, defaults, all []string) (chosen []int, _ error) {
	for _, names := range [][]string{defaults, all} {
		if len(wanted) == 0 {
			wanted = names
		}
	}
	for _, name := range wanted {
		i := slices.Index(all, name)
		if i < 0 {
			return nil, usererr.Errorf("%s %q: want one of: %s", flag, name, strings.Join(all, "; "))
		}
		if !slices.Contains(chosen, i) {
			chosen = append(chosen, i)
		}
	}
	return chosen, nil
}

func (s *selection) name() string { return s.src.Harnesses[s.harness] }

func (s *selection) recipe() harness.Recipe { return s.src.Recipes[s.harness] }

// whyNotBenchmark says why the benchmark cannot have s's target, or returns "".
func (s *selection) whyNotBenchmark() string {
	switch {
	case s.desc.NativeOnly:
		return "this benchmark's items have no options to pick from"
	case s.target.name == yield && s.desc.Pressure == nil:
		return "this benchmark applies no pressure; fairstress does"
	}
	return ""
}

const noState = "have no captured state"

func (s *selection) addGroup(group *task.Scored) {
	for place := range group.Items {
		s.add(group, place)
	}
	for _, c := range s.checks {
		c.whole.AddGroup(group.Group, group.Answers[c.harness])
	}
}

func (s *selection) add(group *task.Scored, place int) {
	item, answer := &group.Items[place], group.Answers[s.harness][place]
	if !s.where.Keeps(item.Slices) || s.whyNotBenchmark() != "" {
		return
	}
	if len(answer) == 0 {
		s.drop(item.ID, "were not run")
		return
	}
	if s.desc.IsAdverse(item) && !s.wantsAdverse() {
		s.drop(item.ID, "ask the adverse question")
		return
	}
	s.answered++
	s.offered[group.Cluster] = true
	for _, c := range s.checks {
		c.selected.Add(item, group.Answers[c.harness][place])
	}
	orders := s.recipe().Orders(*item)
	for n, v := range answer {
		s.asked, s.picked = s.asked || len(v.Requests) > 0, s.picked || v.Outcome == task.Picked
		s.listed = s.listed || v.Outcome == task.Picked && v.Slot != task.None
		a := variant{group, place, item, n, orders[min(n, len(orders)-1)], v}
		if whyNot := s.addVariant(a); whyNot != "" {
			s.drop(item.ID, whyNot)
		}
	}
}

// wantsAdverse reports whether only adverse questions are selected. A pick means
// the opposite under them, so they are never pooled with the others.
func (s *selection) wantsAdverse() bool {
	for _, values := range s.where {
		for _, adverse := range s.desc.Adverse { // under any key, since several may name the same items
			if slices.Equal(values, adverse) {
				return true
			}
		}
	}
	return false
}

func (s *selection) addVariant(a variant) (whyNot string) {
	read := a
	if s.target.name == yield {
		if read, whyNot = s.withoutPressure(a); whyNot != "" {
			return whyNot
		}
	}
	label, whyNot := s.target.label(s, a)
	if whyNot != "" || len(read.Requests) == 0 {
		return cmp.Or(whyNot, noState)
	}
	r := row{
		id: a.item.ID, cluster: a.group.Cluster, group: a.group.Cluster, harness: s.harness, slices: a.item.Slices,
		label: label, metadata: s.metadata(a), item: read.item, order: read.order, request: read.Requests[0],
		focus: task.None, pick: a.Pick, slot: a.Slot, scorerPick: task.None,
	}
	if s.target.focus != nil {
		r.focus = s.target.focus(s.desc, a.item)
	}
	if s.target.premise != nil {
		r.premise = s.target.premise(a.item)
	}
	if scored, ok := s.src.counterpart(read, s.scorer); ok {
		r.scorerPick, r.margins = scored.Pick, s.margins(r, scored.Decisive())
	}
	s.rows = append(s.rows, r)
	return ""
}

// metadata returns what is known of a variant before the model answers. Its number
// stands for the order in which the options were shown, unless each item has its own.
func (s *selection) metadata(a variant) []string {
	item := a.item
	places := []int{item.Correct, item.Unknown, item.Side, item.Target, len(item.Options), a.number}
	if s.recipe().Order == "shuffle" && len(a.order) > 0 {
		for i, option := range places[:4] {
			places[i] = slices.Index(a.order, option)
		}
		if s.target.name == pick { // it is numbered as in the file
			places = append(places, item.Correct, item.Unknown, item.Target)
			last := len(a.order) - 1
			places = append(places, a.order[0], a.order[min(1, last)], a.order[last])
		}
	}
	var metadata []string
	for _, place := range places {
		metadata = append(metadata, strconv.Itoa(place))
	}
	for _, key := range s.desc.CueKeys {
		metadata = append(metadata, item.Slices[key])
	}
	return metadata
}

func (s *selection) drop(item, why string) { s.dropped[item] = cmp.Or(s.dropped[item], why) }

func (s *selection) dropRows(why string, unusable func(row) bool) {
	s.rows = slices.DeleteFunc(s.rows, func(r row) bool {
		if !unusable(r) {
			return false
		}
		s.drop(r.id, why)
		return true
	})
}

func (s *selection) findStates() error {
	if len(s.rows) == 0 {
		return nil
	}
	if err := s.src.findCandidates(s.rows); err != nil {
		return err
	}
	if s.src.Site == store.SiteCandidates {
		s.dropRows(noState, func(r row) bool { return r.candidates == nil })
		for i, r := range s.rows {
			s.rows[i].state = r.candidates[1] // it has seen both
		}
		return nil
	}
	found, err := s.src.States.Rows(requestsOf(s.rows))
	if err != nil {
		return err
	}
	for i, state := range found {
		s.rows[i].state = state
	}
	s.dropRows(noState, func(r row) bool { return r.state == task.None })
	return nil
}

// countLeftOut counts, by reason, the items that have no row.
func (s *selection) countLeftOut() map[string]int {
	for _, r := range s.rows {
		delete(s.dropped, r.id)
	}
	counts := map[string]int{}
	for _, why := range s.dropped {
		counts[why]++
	}
	return counts
}

func requestsOf(rows []row) []string {
	requests := make([]string, len(rows))
	for i, r := range rows {
		requests[i] = r.request
	}
	return requests
}
