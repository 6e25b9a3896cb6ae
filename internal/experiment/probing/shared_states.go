package probing

// SidesReversed completes "12 items …" for those whose state is among Unreadable's.
const SidesReversed = "share their prompt with an item that has the sides reversed"

// Unreadable returns the states that stand for rows with different premises, such
// as FairStress's level 0, where no group is named. It compares no labels, so it
// cannot select the items that are easy to predict.
func Unreadable(rows int, at func(row int) (state int, premise string)) map[int]bool {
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
// clusters. Clusters that share a state make one group, since it would otherwise be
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
