package llama

// A sequence is llama.cpp's name for one path through the KV cache.
type sequence = int32

// The spine is the path that the rest of the tree hangs from. It is held twice,
// since a sliding-window cache may evict a cell that has only one owner.
const (
	spine sequence = iota
	spineAnchor
	firstFreeSequence
)

// A row is one token of a batch.
type row struct {
	token    int32
	position int32
	// sequences are all that run through the token. It attends to the first.
	sequences []sequence
	logits    bool
	sites     []site // to capture, sorted; see site.onlyInOutputs
	edits     []tokenEdit
	shortcut  shortcut
}

// An output is what a row asked for. Its logits last until the next decode.
type output struct {
	logits []float32
	states activations
}

// A decoder is a model with a KV cache.
type decoder interface {
	// decode returns an output for each row.
	decode(rows []row) ([]output, error)
	// fork makes an empty sequence share the first length tokens of another.
	fork(from, to sequence, length int32) error
	// trim leaves a sequence its first length tokens.
	trim(id sequence, length int32) error
	drop(sequence)
	// reset empties the cache, and leaves no NaN in its unused cells.
	reset()
}

// A batch is the work of one decode. Its rows are those of the steps, and then the nodes.
type batch struct {
	rows     []row
	wanted   []*wants // of each row, or nil
	steps    []step
	stepRows int
	nodes    []*node
	leaves   []sequence // one for each node with no child in the batch
}

func (b *batch) nodeRow(i int) *row { return &b.rows[b.stepRows+i] }

// nextBatch takes as much work as the limits allow, and prepares the cache for it.
func (s *scheduler) nextBatch() (*batch, error) {
	b := new(batch)
	if s.limits.mix || len(s.generators) < s.limits.generateFrom {
		b.nodes = s.pending[:s.countNodes()]
		s.pending = s.pending[len(b.nodes):]
	}
	if s.limits.mix || len(b.nodes) == 0 {
		b.steps = s.limits.chooseSteps(s.generators, b.nodes)
	}
	for _, at := range b.steps {
		rows, wanted := at.rows()
		b.rows, b.wanted = append(b.rows, rows...), append(b.wanted, wanted...)
	}
	b.stepRows = len(b.rows)
	return b, s.addNodes(b)
}

// countNodes returns how many of the pending nodes fit in the next batch.
func (s *scheduler) countNodes() int {
	rows, outputs, leaves := 0, 0, 0
	generators, cells := len(s.generators), s.cells
	if s.limits.mix {
		rows, outputs = generators, generators
	}
	var skips skipTally
	for i, n := range s.pending {
		if n.trunk != s.trunkEnd || skips.add(n.shortcut.blocks, s.limits.layers) {
			return i
		}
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
		r := row{token: n.token, position: n.position, logits: n.isOutput(), edits: n.edits.all(), shortcut: n.shortcut}
		if n.wants != nil {
			r.sites = n.wants.sites
		}
		b.rows, b.wanted = append(b.rows, r), append(b.wanted, n.wants)
		if i+1 < len(b.nodes) && b.nodes[i+1].parent == n {
			continue
		}
		leaf := s.takeSequence()
		b.leaves = append(b.leaves, leaf)
		for _, above := range path {
			b.nodeRow(above.node).sequences = b.leaves[above.firstLeaf:]
		}
		if top := b.nodes[path[0].node]; top.parent != nil {
			if err := s.decoder.fork(s.holderOf(top.parent, spine), leaf, top.position); err != nil {
				return err
			}
		}
	}
	return nil
}
