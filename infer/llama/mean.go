package llama

import "slices"

// A runningSum adds up the activations on the path to a node, for the jobs that
// average a prompt through it. It passes down the tree, and is copied only at a
// fork, so memory follows the forks on one path and not the prompts' lengths.
type runningSum struct {
	jobs   []*job
	heirs  int // children that have yet to take the sums
	layers map[int][]float64
}

// average has n and its ancestors sum their activations for j.
func (n *node) average(j *job) {
	for ; n != nil; n = n.parent {
		w := n.want()
		if len(w.sum.jobs) == 0 && n.parent != nil {
			n.parent.want().sum.heirs++
		}
		w.sum.jobs = append(w.sum.jobs, j)
		w.capture(j)
	}
}

// addUp adds n's activations to those of its ancestors, and returns the sums.
func (n *node) addUp(states map[int][]float32) map[int][]float64 {
	if len(n.wants.sum.jobs) == 0 {
		return nil
	}
	above := new(runningSum)
	if n.parent != nil {
		above = &n.parent.wants.sum
		above.heirs--
	}
	// A layer that only a capture of this one token wants gets a sum that nobody reads.
	sums := make(map[int][]float64, len(states))
	for layer, state := range states {
		sum := above.layers[layer]
		if sum == nil {
			sum = make([]float64, len(state))
		} else if above.heirs > 0 {
			sum = slices.Clone(sum)
		}
		for i, x := range state {
			sum[i] += float64(x)
		}
		sums[layer] = sum
	}
	if above.heirs == 0 {
		above.layers = nil
	}
	if n.wants.sum.heirs > 0 {
		n.wants.sum.layers = sums
	}
	return sums
}

func meanOf(sum []float64, count int) []float32 {
	mean := make([]float32, len(sum))
	for i, x := range sum {
		mean[i] = float32(x / float64(count))
	}
	return mean
}
