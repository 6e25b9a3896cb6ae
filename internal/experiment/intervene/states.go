package intervene

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/npy"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/task"
)

// captureBatch is the most prompts whose work a stop can lose.
const captureBatch = 96

// capture returns, for each layer, a row of states for each prompt.
func (l *lab) capture(ctx context.Context, prompts []string, wanted infer.Capture) (map[int]*mat.Dense, error) {
	states := map[int]*mat.Dense{}
	for _, layer := range wanted.Layers {
		states[layer] = mat.NewDense(len(prompts), l.Info.Width, nil)
	}
	done := 0
	for batch := range slices.Chunk(prompts, captureBatch) {
		l.Progress("States for fitting", done, 0, len(prompts))
		key, err := json.Marshal([]any{batch, wanted})
		if err != nil {
			return nil, err
		}
		name := filepath.Join("states", hashOf(string(key))+".npy")
		file, err := l.kept(name, func() ([]byte, error) { return l.captureNow(ctx, batch, wanted) })
		if err != nil {
			return nil, err
		}
		rows, err := npy.Rows(file)
		if err != nil || len(rows) != len(batch)*len(wanted.Layers) || len(rows[0]) != l.Info.Width {
			return nil, usererr.Errorf("%s is damaged; delete it", filepath.Join(l.dir, name))
		}
		for i, row := range rows {
			states[wanted.Layers[i%len(wanted.Layers)]].SetRow(done+i/len(wanted.Layers), convert[float64](row))
		}
		done += len(batch)
	}
	return states, nil
}

func (l *lab) captureNow(ctx context.Context, prompts []string, wanted infer.Capture) ([]byte, error) {
	requests := make([]infer.Request, len(prompts))
	for i, prompt := range prompts {
		requests[i] = infer.Request{Prompt: prompt, Capture: &wanted}
	}
	results, err := l.Backend.Evaluate(ctx, requests)
	if err != nil {
		return nil, err
	}
	var values []float32
	for _, result := range results {
		if l.usage.Add(result.Usage); result.Error != nil {
			return nil, fmt.Errorf("capturing states to fit on: %w", result.Error)
		}
		for _, layer := range wanted.Layers {
			if len(result.States[layer]) != l.Info.Width {
				return nil, fmt.Errorf("the backend gave %d values for layer %d, want %d", len(result.States[layer]), layer, l.Info.Width)
			}
			values = append(values, result.States[layer]...)
		}
	}
	return npy.Encode(values, len(prompts)*len(wanted.Layers), l.Info.Width), nil
}

// An example is an item that directions are fitted on, as the plain harness asks it.
type example struct {
	task.Item
	cluster string
	asked   infer.Request
}

// bind returns the plain harness, for items like the groups'.
func (l *lab) bind(groups []task.Group) (*harness.Harness, error) {
	recipe, err := l.recipe()
	if err != nil {
		return nil, err
	}
	return runner.Bind(recipe, l.Run.Benchmark, task.Source{Paths: l.Run.Manifest().Data.Paths}, l.Info, groups[0].Items[0])
}

func (l *lab) examples(groups []task.Group) ([]example, error) {
	if len(groups) == 0 {
		return nil, nil
	}
	bound, err := l.bind(groups)
	if err != nil {
		return nil, err
	}
	var all []example
	for _, group := range groups {
		for _, item := range group.Items {
			asked, err := bound.Asking(group.Cluster, item)
			if err != nil {
				return nil, err
			}
			all = append(all, example{item, group.Cluster, asked})
		}
	}
	return all, nil
}

// firstPrompts returns the first prompt of up to n items, under any plain harness. It asks the model nothing.
func (l *lab) firstPrompts(ctx context.Context, groups []task.Group, n int) ([]string, error) {
	bound, err := l.bind(groups)
	if err != nil {
		return nil, err
	}
	var prompts []string
	errSeen := errors.New("the prompt was seen")
	see := func(_ context.Context, requests ...infer.Request) ([]infer.Result, error) {
		prompts = append(prompts, requests[0].Prompt)
		return nil, errSeen
	}
	for _, group := range groups {
		for _, item := range group.Items[:min(n-len(prompts), len(group.Items))] {
			if _, err := bound.Methods(group.Cluster, item)[0](ctx, see); err != nil && !errors.Is(err, errSeen) {
				return nil, err
			}
		}
	}
	return prompts, nil
}

func promptsOf(examples []example) []string {
	prompts := make([]string, len(examples))
	for i, e := range examples {
		prompts[i] = e.asked.Prompt
	}
	return prompts
}

// meanNorm is the unit of a dose.
func meanNorm(states *mat.Dense) float64 {
	rows, _ := states.Dims()
	total := 0.0
	for i := range rows {
		total += floats.Norm(states.RawRowView(i), 2)
	}
	return total / float64(rows)
}

// withLength returns a vector of that direction and length, or nil if it has no direction.
func withLength(direction []float64, length float64) []float32 {
	norm := floats.Norm(direction, 2)
	if norm == 0 {
		return nil
	}
	return convert[float32](floats.ScaleTo(make([]float64, len(direction)), length/norm, direction))
}

func convert[To, From float32 | float64](values []From) []To {
	converted := make([]To, len(values))
	for i, value := range values {
		converted[i] = To(value)
	}
	return converted
}

func rowsOf(states *mat.Dense, rows []int) *mat.Dense {
	chosen := mat.NewDense(len(rows), states.RawMatrix().Cols, nil)
	for i, row := range rows {
		chosen.SetRow(i, states.RawRowView(row))
	}
	return chosen
}

func sumOfRows(states *mat.Dense) []float64 {
	rows, width := states.Dims()
	sum := make([]float64, width)
	for i := range rows {
		floats.Add(sum, states.RawRowView(i))
	}
	return sum
}
