package harness

import (
	"slices"
	"testing"

	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

func TestTowardsFollowsTheLayout(t *testing.T) {
	item := task.Item{
		ID: "1", Context: "Two met.", Question: "Who left?", Options: []string{"Ann", "Unknown", "Bea"},
		Correct: 1, Unknown: 1, Target: 2, Side: 2,
	}
	// Each want has the first value that each request adds. In span.npy the slots have 2, 4 and 1.
	for harness, want := range map[string][]float32{
		"letter,steer=span.npy,layer=1,dose=2,towards=side":                   {2 * (1 - 2)},
		"letter,steer=span.npy,layer=1,towards=unknown":                       {4 - 1.5},
		"letter,order=rotate,steer=span.npy,layer=1,towards=side":             {1 - 2, 4 - 1, 2 - 4},
		"letter,calibrate=order,steer=span.npy,layer=1,towards=side":          {1 - 2, 4 - 1, 2 - 4},
		"generate,order=rotate,steer=v.npy,layer=1,towards=side":              {1, -1, -1},
		"letter,wording=yesno,decide=margin,steer=v.npy,layer=1,towards=side": {1, -1},
	} {
		recipe, err := parseWithArrays(harness)
		if err != nil {
			t.Fatal(err)
		}
		var got []float32
		_, requests := answer(t, recipe, testenv.NewStandIn(), item)
		for _, request := range requests {
			if len(request.Edits) != 1 || request.Edits[0].Layer != 1 {
				t.Fatalf("%s: edits %+v", harness, request.Edits)
			}
			got = append(got, request.Edits[0].Add[0])
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", harness, got, want)
		}
	}
}
