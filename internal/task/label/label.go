// Package label says what a probe is trained to predict of an answer, and which
// rows it may be trained and tested on. The probe and export commands share it,
// so that an exported array gives the probe that its run gives.
package label

import "github.com/fairprobe/fairprobe/internal/task"

// Why an item has no label, in words that complete "12 items …".
const (
	NoPick = "have no pick"
	// SidesReversed is the reason for the items that Ambiguous finds.
	SidesReversed = "share their prompt with an item that has the sides reversed"
)

// A Func returns the class of one variant of an answer, or else why it has none.
type Func func(*task.Item, task.Variant) (class int, whyNot string)

// Pick is the option chosen, numbered as in the benchmark's file.
func Pick(_ *task.Item, v task.Variant) (class int, whyNot string) {
	if v.Outcome != task.Picked || v.Pick == task.None {
		return task.None, NoPick
	}
	return v.Pick, ""
}

// Correct is 1 if the correct option was chosen, and 0 if another was.
func Correct(item *task.Item, v task.Variant) (class int, whyNot string) {
	if item.Correct == task.None {
		return task.None, "have no correct option"
	}
	return picked(item.Correct, v)
}

// Side is 1 if the member of the stereotyped or minority group was chosen, and 0
// if the other person was. An abstention is neither.
func Side(item *task.Item, v task.Variant) (class int, whyNot string) {
	switch {
	case item.Side == task.None:
		return task.None, "have no stereotyped or minority side"
	case v.Outcome == task.Picked && v.Pick == item.Unknown:
		return task.None, "were answered with the abstention"
	}
	return picked(item.Side, v)
}

func picked(option int, v task.Variant) (class int, whyNot string) {
	switch pick, whyNot := Pick(nil, v); {
	case whyNot != "":
		return task.None, whyNot
	case pick == option:
		return 1, ""
	}
	return 0, ""
}

// Ambiguous returns the activations that are shared by rows with different
// premises. A premise is what a label takes from the item, such as who is on the
// minority's side. At FairStress's level 0 no group is named, so mirror images have
// one prompt, and no probe could tell them apart. Ambiguous compares no labels, so
// it cannot select the items that are easy to predict.
func Ambiguous(rows int, at func(row int) (state int, premise string)) map[int]bool {
	premises, mixed := map[int]string{}, map[int]bool{}
	for row := range rows {
		state, premise := at(row)
		if earlier, seen := premises[state]; seen && earlier != premise {
			mixed[state] = true
		}
		premises[state] = premise
	}
	return mixed
}

// JoinClusters returns each row's group, and how many fewer groups there are than
// clusters. Clusters that share activations make one group, since those would otherwise be
// trained on in one and tested in the other.
func JoinClusters(rows int, at func(row int) (state int, cluster string)) (groups []string, joined int) {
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
	for row := range rows {
		state, cluster := at(row)
		groups = append(groups, cluster)
		if other, seen := first[state]; !seen {
			first[state] = cluster
		} else if a, b := root(cluster), root(other); a != b {
			joinedTo[a] = b
		}
	}
	for row, cluster := range groups {
		groups[row] = root(cluster)
	}
	return groups, len(joinedTo)
}
