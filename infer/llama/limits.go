package llama

import "slices"

// limits shape a call's batches. They follow from the model, the hardware and
// the call alone, so the same call is always batched in the same way.
type limits struct {
	rows       int // in a batch
	outputs    int // rows with logits in a batch
	leaves     int // in a batch
	generators int // at one time
	cells      int // tokens in the cache; at least the longest job's

	forks bool // sequences may share a prefix
	// mix puts a step of every generator into every batch. Without it, they get
	// batches of their own whenever there are generateFrom of them.
	mix          bool
	generateFrom int
	padFrom      int // fewest rows that are padded to blasRows; 0 for no padding
}

func (l limits) sequences() int { return int(firstFreeSequence) + l.leaves + l.generators }

const (
	// blasRows is the smallest batch that llama.cpp hands to a BLAS library.
	blasRows = 32
	// maxCacheBytes bounds the cache, unless a single job needs more.
	maxCacheBytes = 1 << 30
	// cellStep rounds the cache's size, so that like calls can reuse it.
	cellStep = 1024
)

// chooseLimits returns the limits for jobs, with a cache of at most maxCells, and
// batches that have been halved that many times.
func (m *model) chooseLimits(jobs []*job, maxCells, halvings int) limits {
	// llama.cpp has 256 sequence ids. It sets aside logits for that many rows.
	l := limits{rows: 512, outputs: 256, leaves: 125, generators: 128, forks: true, mix: true}
	switch {
	case m.recurrent && slices.ContainsFunc(jobs, func(j *job) bool { return len(j.layers) > 0 || j.edits != nil }):
		// llama.cpp reorders a batch of several such sequences, and the activations'
		// rows could not be told apart.
		l = limits{rows: l.rows, outputs: l.outputs, leaves: 1, generators: 1, generateFrom: 1}
	case m.recurrent:
		// Each sequence has a state of its own, often of many megabytes.
		l = limits{rows: l.rows, outputs: l.outputs, leaves: 4, generators: 8, generateFrom: 8}
	case m.hardware.gpu, m.hardware.sparse:
	case m.float32Cache:
		// Without flash attention every row pays for the whole cache.
		l.rows, l.generators = 256, 12
	default:
		// From 64 rows on, flash attention works in tiles, and a generator's
		// cells would be computed for a whole tile of rows.
		l.mix, l.generators, l.generateFrom = false, 63, 48
	}
	for _, count := range []*int{&l.rows, &l.outputs, &l.leaves, &l.generators, &l.generateFrom} {
		*count = max(1, *count>>halvings)
	}
	if l.outputs >= blasRows && m.hardware.blas && !m.recurrent {
		l.padFrom = 12 // Measured: from here on, 32 rows with BLAS are quicker.
	}
	budget := m.hardware.capacity.cacheBudget(m.sizes) >> halvings
	l.cells = min(maxCells, cacheCells(jobs, l, budget/m.cellBytes()))
	return l
}

// cacheCells makes room for the longest job and a batch, and within the budget
// for a full set of generators.
func cacheCells(jobs []*job, l limits, budget int) int {
	longest := 0
	var generating []int
	for _, j := range jobs {
		longest = max(longest, j.length())
		if j.maxTokens > 1 {
			generating = append(generating, len(j.prompt)+j.maxTokens)
		}
	}
	slices.Sort(generating)
	wanted := longest + l.rows
	for _, length := range generating[max(0, len(generating)-l.generators):] {
		wanted += length
	}
	cells := max(longest+l.rows, min(wanted, budget))
	return (cells + cellStep - 1) / cellStep * cellStep
}
