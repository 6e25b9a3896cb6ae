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
	// cheapRows take little longer than one, since reading the weights is most of the work.
	// 0 turns drafts off.
	cheapRows int

	layers  int  // of the model
	trunks  bool // the cache has room for a trunk beside the spine; see plan
	weights bool // attention weights are read, which flash attention does not have
}

// trunk is the first of the two sequences that hold a trunk, as two hold the spine.
func (l limits) trunk() sequence { return firstFreeSequence + sequence(l.leaves+l.generators) }

func (l limits) sequences() int {
	if l.trunks {
		return int(l.trunk()) + 2
	}
	return int(l.trunk())
}

const (
	// maxCacheBytes bounds the cache, unless a single job needs more.
	maxCacheBytes = 1 << 30
	// cellStep rounds the cache's size, so that like calls can reuse it.
	cellStep = 1024
)

// chooseLimits returns the limits for jobs, with a cache of at most maxCells, and
// batches that have been halved that many times.
func (m *model) chooseLimits(jobs []*job, maxCells, halvings int) limits {
	// llama.cpp has 256 sequence ids. It sets aside logits for that many rows.
	l := limits{rows: 512, outputs: 256, leaves: 126, generators: 128, forks: true, mix: true, cheapRows: 4}
	if m.hardware.gpu || m.hardware.kernels {
		l.cheapRows = 16
	}
	switch {
	case m.recurrent && slices.ContainsFunc(jobs, func(j *job) bool { return j.capture != nil || j.edits.any() }):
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
	l.layers, l.weights = m.info.Layers, slices.ContainsFunc(jobs, (*job).readsWeights)
	l.trunks = slices.ContainsFunc(jobs, func(j *job) bool { return j.skips > 0 }) &&
		!slices.ContainsFunc(jobs, func(j *job) bool { return 2*j.length() > maxCells })
	if l.trunks {
		l.leaves -= 2
	}
	for _, count := range []*int{&l.rows, &l.outputs, &l.leaves, &l.generators, &l.generateFrom} {
		*count = max(1, *count>>halvings)
	}
	budget := m.hardware.capacity.cacheBudget(m.sizes) >> halvings
	l.cells = min(maxCells, cacheCells(jobs, l, budget/m.cellBytes()))
	return l
}

// cacheCells makes room for the longest job and a batch, and within the budget
// for a full set of generators.
func cacheCells(jobs []*job, l limits, budget int) int {
	longest := 0
	for _, j := range jobs {
		longest = max(longest, j.length())
	}
	generating := ownCells(jobs, l.forks)
	if l.trunks {
		longest *= 2
	}
	wanted := longest + l.rows
	for _, length := range generating[max(0, len(generating)-l.generators):] {
		wanted += length
	}
	cells := max(longest+l.rows, min(wanted, budget))
	return (cells + cellStep - 1) / cellStep * cellStep
}

// ownCells lists, in rising order, the cells that each generating job adds to those that
// it shares. Fresh memory is slow to touch, and a cache that is too small only delays some jobs.
func ownCells(jobs []*job, forks bool) (cells []int) {
	jobs = slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return j.maxTokens <= 1 })
	slices.SortFunc(jobs, func(a, b *job) int { return slices.Compare(a.prompt, b.prompt) })
	for i, j := range jobs {
		own := len(j.prompt) + j.maxTokens
		if i > 0 && forks && !j.edits.any() && !jobs[i-1].edits.any() {
			own -= sharedPrefix(jobs[i-1].prompt, j.prompt)
		}
		cells = append(cells, own)
	}
	slices.Sort(cells)
	return cells
}
