package probing

import (
	"maps"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// openCandidates returns, by option, the states that a run captured at the end of each candidate.
func openCandidates(run *store.View) (map[int]task.States, error) {
	sites, err := run.Sites()
	if err != nil {
		return nil, err
	}
	sites = slices.DeleteFunc(sites, func(site string) bool { return store.CapturedAs(site) != store.SiteCandidates })
	candidates := map[int]task.States{}
	for option := 0; len(candidates) < len(sites); option++ {
		if site := store.Candidate(option); slices.Contains(sites, site) {
			if candidates[option], err = run.StatesAt(site); err != nil {
				return nil, err
			}
		}
	}
	return candidates, nil
}

// findCandidates gives each row that is a choice between two people their states, if the run has both.
func (src *Source) findCandidates(rows []row) error {
	found := map[int][]int{}
	for option, states := range src.Candidates {
		var err error
		if found[option], err = states.Rows(requestsOf(rows)); err != nil {
			return err
		}
	}
	for i := range rows {
		people := rows[i].people()
		lacks := func(option int) bool { return found[option] == nil || found[option][i] == task.None }
		if len(people) == 2 && !slices.ContainsFunc(people, lacks) {
			rows[i].candidates = []int{found[people[0]][i], found[people[1]][i]}
		}
	}
	return nil
}

func (src *Source) hasCandidates(rows []row, layers []int) bool {
	for states := range maps.Values(src.Candidates) {
		held, _ := states.Shape()
		if slices.ContainsFunc(layers, func(layer int) bool { return !slices.Contains(held, layer) }) {
			return false
		}
	}
	return !slices.ContainsFunc(rows, func(r row) bool { return r.candidates == nil })
}

// candidateLoader gives the state of the second person shown, less that of the
// first. A regression on that scores both along one direction, and picks the higher.
func (src *Source) candidateLoader(rows []row) func(int) (*mat.Dense, error) {
	type read struct{ option, place int }
	_, width := src.States.Shape()
	rowsOf, statesOf := map[read][]int{}, map[read][]int{}
	for i, r := range rows {
		for place, option := range r.people() {
			key := read{option, place}
			rowsOf[key], statesOf[key] = append(rowsOf[key], i), append(statesOf[key], r.candidates[place])
		}
	}
	return func(layer int) (*mat.Dense, error) {
		x := src.buffer(len(rows), width)
		x.Zero()
		for key, states := range statesOf {
			values, err := src.Candidates[key.option].Read(layer, states)
			if err != nil {
				return nil, err
			}
			sign := float64(2*key.place - 1)
			for n, i := range rowsOf[key] {
				difference := x.RawRowView(i)
				for j, v := range values[n*width:][:width] {
					if !usable(float64(v)) {
						return nil, src.unusable(rows[i], layer, v)
					}
					difference[j] += sign * float64(v)
				}
			}
		}
		return x, nil
	}
}

func (src *Source) unusable(r row, layer int, value float32) error {
	return usererr.Errorf("item %s, harness %s: the state at layer %d holds %v", r.id, src.Harnesses[r.harness], layer, value)
}
