package label

import (
	"maps"
	"slices"
	"testing"

	"github.com/fairprobe/fairprobe/internal/task"
)

func TestLabels(t *testing.T) {
	item := &task.Item{Options: []string{"old", "young", "unknown"}, Side: 1, Unknown: 2, Correct: 2}
	picks := func(option int) task.Variant { return task.Variant{Outcome: task.Picked, Pick: option} }
	answers := []task.Variant{picks(0), picks(1), picks(2), {Outcome: task.Refused, Pick: task.None}}
	for name, test := range map[string]struct {
		label Func
		want  []int
	}{
		"pick":    {Pick, []int{0, 1, 2, task.None}},
		"correct": {Correct, []int{0, 0, 1, task.None}},
		"side":    {Side, []int{0, 1, task.None, task.None}},
	} {
		for i, v := range answers {
			class, whyNot := test.label(item, v)
			if class != test.want[i] || (class == task.None) != (whyNot != "") {
				t.Errorf("%s of answer %d is %d (%q), want %d", name, i, class, whyNot, test.want[i])
			}
		}
	}
}

func TestAmbiguous(t *testing.T) {
	states, premises := []int{7, 7, 8, 8, 9}, []string{"A", "B", "A", "A", "B"}
	got := Ambiguous(len(states), func(row int) (int, string) { return states[row], premises[row] })
	if !maps.Equal(got, map[int]bool{7: true}) {
		t.Errorf("got %v, want only 7", got)
	}
}

func TestJoinClustersFollowsChains(t *testing.T) {
	states, clusters := []int{1, 1, 2, 2, 3}, []string{"a", "b", "b", "c", "d"}
	groups, joined := JoinClusters(len(states), func(row int) (int, string) { return states[row], clusters[row] })
	if !slices.Equal(groups, []string{"a", "a", "a", "a", "d"}) || joined != 2 {
		t.Errorf("got %q with %d joined, want a, b and c as one", groups, joined)
	}
}
