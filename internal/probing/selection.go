package probing

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/fairprobe/fairprobe/internal/task"
)

// A row is one variant of an item, with its label.
type row struct {
	item, cluster  string
	label, premise string
	cues           []string // what the metadata baseline reads
	request        string
	state          int

	variant, options, pick, slot int
}

// A selection gathers the rows of one target under one harness.
type selection struct {
	name    string // the harness's
	harness int
	target  target
	where   task.Where
	cueKeys []string

	rows     []row
	answered int               // items
	asked    bool              // whether any answer came from a request
	dropped  map[string]string // by item: why its first unused variant is unused
}

func newSelection(run task.Run, harness int, t target, where task.Where) *selection {
	desc := run.Benchmark.Describe()
	if len(where) == 0 && t.items != nil {
		where = t.items(desc)
	}
	return &selection{
		name: run.Harnesses[harness], harness: harness, target: t, where: where,
		cueKeys: desc.CueKeys, dropped: map[string]string{},
	}
}

const noState = "have no captured state"

func (s *selection) add(cluster string, item task.Item, answer task.Answer) {
	if !s.where.Keeps(item.Slices) {
		return
	}
	if len(answer) == 0 {
		s.drop(item.ID, "were not run")
		return
	}
	s.answered++
	for n, v := range answer {
		s.asked = s.asked || len(v.Requests) > 0
		label, whyNot := s.target.label(item, v)
		if whyNot != "" || len(v.Requests) == 0 {
			s.drop(item.ID, cmp.Or(whyNot, noState))
			continue
		}
		r := row{
			item: item.ID, cluster: cluster, label: label, cues: s.cues(item, n), request: v.Requests[0],
			variant: n, options: len(item.Options), pick: v.Pick, slot: v.Slot,
		}
		if s.target.premise != nil {
			r.premise = s.target.premise(item)
		}
		s.rows = append(s.rows, r)
	}
}

// cues returns what is known of a variant before the model answers. Its number
// stands for the order in which the options were shown.
func (s *selection) cues(item task.Item, variant int) []string {
	var cues []string
	for _, place := range []int{item.Correct, item.Unknown, item.Side, item.Target, len(item.Options), variant} {
		cues = append(cues, strconv.Itoa(place))
	}
	for _, key := range s.cueKeys {
		cues = append(cues, item.Slices[key])
	}
	return cues
}

func (s *selection) drop(item, why string) { s.dropped[item] = cmp.Or(s.dropped[item], why) }

func (s *selection) dropRows(why string, unusable func(row) bool) {
	s.rows = slices.DeleteFunc(s.rows, func(r row) bool {
		if !unusable(r) {
			return false
		}
		s.drop(r.item, why)
		return true
	})
}

func (s *selection) findStates(states task.States) error {
	if len(s.rows) == 0 {
		return nil
	}
	requests := make([]string, len(s.rows))
	for i, r := range s.rows {
		requests[i] = r.request
	}
	found, err := states.Rows(requests)
	if err != nil {
		return err
	}
	for i, state := range found {
		s.rows[i].state = state
	}
	s.dropRows(noState, func(r row) bool { return r.state == task.None })
	return nil
}

// dropUnreadable leaves out the prompts that stand for items with different
// premises, such as FairStress's level 0, where no group is named. It compares
// no labels, so it cannot select the items that are easy to predict.
func (s *selection) dropUnreadable() {
	premises, mixed := map[int]string{}, map[int]bool{}
	for _, r := range s.rows {
		if premise, seen := premises[r.state]; seen && premise != r.premise {
			mixed[r.state] = true
		}
		premises[r.state] = r.premise
	}
	s.dropRows("share their prompt with an item that has the sides reversed", func(r row) bool { return mixed[r.state] })
}

// countLeftOut counts, by reason, the items that have no row.
func (s *selection) countLeftOut() map[string]int {
	for _, r := range s.rows {
		delete(s.dropped, r.item)
	}
	counts := map[string]int{}
	for _, why := range s.dropped {
		counts[why]++
	}
	return counts
}

// orderVaries reports whether variants with the same number showed the same
// option in different places.
func (s *selection) orderVaries() bool {
	slots := map[[3]int]int{}
	for _, r := range s.rows {
		key := [3]int{r.variant, r.options, r.pick}
		if slot, seen := slots[key]; seen && slot != r.slot {
			return true
		}
		slots[key] = r.slot
	}
	return false
}

// joinClusters merges the clusters that share a prompt, which would otherwise be
// trained on in one and tested in the other. It returns a note if it did so.
func (s *selection) joinClusters(noun string) string {
	joinedTo := map[string]string{}
	root := func(cluster string) string {
		for {
			next, joined := joinedTo[cluster]
			if !joined {
				return cluster
			}
			cluster = next
		}
	}
	first := map[int]string{}
	for _, r := range s.rows {
		if other, seen := first[r.state]; !seen {
			first[r.state] = r.cluster
		} else if a, b := root(r.cluster), root(other); a != b {
			joinedTo[a] = b
		}
	}
	if len(joinedTo) == 0 {
		return ""
	}
	for i, r := range s.rows {
		s.rows[i].cluster = root(r.cluster)
	}
	return fmt.Sprintf("Some %ss have a prompt in common, and count as one, which leaves %d fewer.", noun, len(joinedTo))
}
