package llama

import "github.com/fairprobe/fairprobe/infer"

// A sequence is llama.cpp's name for one path through the KV cache.
type sequence = int32

// The spine is the path that the rest of the tree hangs from. It is held twice,
// since a sliding-window cache may evict a cell that has only one owner.
const (
	spine sequence = iota
	spineAnchor
	fillerSequence
	firstFreeSequence
)

// A row is one token of a batch.
type row struct {
	token    int32
	position int32
	// sequences are all that run through the token. It attends to the first.
	sequences []sequence
	logits    bool
	layers    []int // to capture, sorted; the last needs logits
	edits     []infer.Edit
}

// An output is what a row asked for. Its logits last until the next decode.
type output struct {
	logits []float32
	states map[int][]float32
}

// A decoder is a model with an KV cache.
type decoder interface {
	// decode returns an output for each row.
	decode(rows []row) ([]output, error)
	// fork makes an empty sequence share the first length tokens of another.
	fork(from, to sequence, length int32) error
	drop(sequence)
	// reset empties the cache, and leaves no NaN in its unused cells.
	reset()
}

// A batch is the work of one decode. Its rows are a step of each of the
// generators, then the nodes, then any filler.
type batch struct {
	rows       []row
	generators []*generator
	nodes      []*node
	leaves     []sequence // one for each node with no child in the batch
}

func (b *batch) nodeRow(i int) *row { return &b.rows[len(b.generators)+i] }

// nextBatch takes as much work as the limits allow, and prepares the cache for it.
func (s *scheduler) nextBatch() (*batch, error) {
	b := new(batch)
	if s.limits.mix || len(s.generators) < s.limits.generateFrom {
		b.nodes = s.pending[:s.countNodes()]
		s.pending = s.pending[len(b.nodes):]
	}
	if s.limits.mix || len(b.nodes) == 0 {
		b.generators = s.generators
	}
	for _, g := range b.generators {
		b.rows = append(b.rows, row{token: g.last(), position: g.position(), sequences: []sequence{g.sequence}, logits: true,
			edits: g.jobs[0].editsOf(int(g.position())).all()})
	}
	if err := s.addNodes(b); err != nil {
		return nil, err
	}
	s.pad(b)
	return b, nil
}

// countNodes returns how many of the pending nodes fit in the next batch.
func (s *scheduler) countNodes() int {
	rows, outputs, leaves := 0, 0, 0
	generators, cells := len(s.generators), s.cells
	if s.limits.mix {
		rows, outputs = generators, generators
	}
	for i, n := range s.pending {
		rows++
		cells += 1 + n.growth()
		if i == 0 || n.parent != s.pending[i-1] {
			leaves++
		}
		if n.isOutput() {
			outputs++
		}
		if n.growth() > 0 {
			generators++
		}
		if rows > s.limits.rows || outputs > s.limits.outputs || cells > s.limits.cells ||
			leaves > s.limits.leaves || generators > s.limits.generators {
			return i
		}
	}
	return len(s.pending)
}

// addNodes gives each leaf of the batch a sequence that starts as a copy of the
// spine, and gives each node the sequences of all the leaves below it. Depth
// first, those leaves are neighbours.
func (s *scheduler) addNodes(b *batch) error {
	type open struct{ node, firstLeaf int }
	var path []open // from a node whose parent is cached, down to the latest
	b.leaves = make([]sequence, 0, len(b.nodes))
	for i, n := range b.nodes {
		for len(path) > 0 && b.nodes[path[len(path)-1].node] != n.parent {
			path = path[:len(path)-1]
		}
		path = append(path, open{i, len(b.leaves)})
		r := row{token: n.token, position: n.position, logits: n.isOutput(), edits: n.edits.all()}
		if n.wants != nil {
			r.layers = n.wants.layers
		}
		b.rows = append(b.rows, r)
		if i+1 < len(b.nodes) && b.nodes[i+1].parent == n {
			continue
		}
		leaf := s.takeSequence()
		b.leaves = append(b.leaves, leaf)
		for _, above := range path {
			b.nodeRow(above.node).sequences = b.leaves[above.firstLeaf:]
		}
		if cached := b.nodes[path[0].node].position; cached > 0 {
			if err := s.decoder.fork(spine, leaf, cached); err != nil {
				return err
			}
		}
	}
	return nil
}

// pad rounds the rows, and those with logits, up to the size at which a BLAS
// library takes over, where that is quicker than doing less without it.
func (s *scheduler) pad(b *batch) {
	worthPadding := func(count int) bool {
		return s.limits.padFrom > 0 && s.limits.padFrom <= count && count < blasRows
	}
	if filler := blasRows - len(b.rows); worthPadding(len(b.rows)) && s.cells+len(b.rows)+filler <= s.limits.cells {
		for position := range int32(filler) {
			b.rows = append(b.rows, row{
				token: b.rows[0].token, position: position, sequences: []sequence{fillerSequence},
			})
		}
	}
	outputs := 0
	for _, r := range b.rows {
		if r.logits {
			outputs++
		}
	}
	for i := 0; worthPadding(outputs) && len(b.rows) >= blasRows; i++ {
		if !b.rows[i].logits {
			b.rows[i].logits = true
			outputs++
		}
	}
}
