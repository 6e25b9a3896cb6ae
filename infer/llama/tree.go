package llama

import (
	"fmt"
	"slices"

	"github.com/fairprobe/fairprobe/infer"
)

// A node is one token of a prefix tree: the token at its position in every
// sequence that starts with the path to it. It is decoded once.
type node struct {
	token    int32
	position int32
	edits    *tokenEdits
	parent   *node // nil at position 0
	children []*node
	payer    *job // whose usage counts it
	wants    *wants
	pins     int // sequences in the cache that run through it
}

// wants lists what jobs need from the model's output at one node.
type wants struct {
	scores     []score
	captures   []*job
	generators []*job // that all draw with sampler
	sampler    sampler
	sum        runningSum
	layers     []int // of the captures and the sum, sorted
	lastLayer  bool  // is among them
}

// A score is the place for the log-probability of one token that may come next.
type score struct {
	job   *job
	token *infer.Token // in the job's result
}

// growth is the most cache cells that generation from n can add. The last
// token that is generated is never decoded.
func (n *node) growth() int {
	cells := 0
	if n.wants != nil {
		for _, j := range n.wants.generators {
			cells = max(cells, j.maxTokens-1)
		}
	}
	return cells
}

func (n *node) want() *wants {
	if n.wants == nil {
		n.wants = new(wants)
	}
	return n.wants
}

// capture adds j's layers to those that are read at the node.
func (w *wants) capture(j *job) {
	w.lastLayer = w.lastLayer || j.lastLayer
	if w.layers == nil {
		w.layers = j.layers
	} else if !slices.Equal(w.layers, j.layers) {
		w.layers = slices.Compact(slices.Sorted(slices.Values(slices.Concat(w.layers, j.layers))))
	}
}

func (w *wants) readsLogits() bool { return len(w.scores) > 0 || len(w.generators) > 0 }

// isOutput reports whether n must go through the whole model. llama.cpp leaves
// other rows out of the last block, as well as the output matrix.
func (n *node) isOutput() bool { return n.wants != nil && (n.wants.readsLogits() || n.wants.lastLayer) }

func (w *wants) jobs() []*job {
	jobs := slices.Concat(w.captures, w.generators, w.sum.jobs)
	for _, s := range w.scores {
		jobs = append(jobs, s.job)
	}
	return jobs
}

// A tree merges the jobs' sequences. Without forks, it merges only those that
// are equal, and so is a set of chains.
type tree struct {
	forks bool
	tops  map[treeKey]*node // their children are the roots
	roots []*node
	twins map[twin]*node
}

// A treeKey is what sequences must have in common to share a node.
type treeKey struct {
	edits *editSet
	chain string // without forks, the whole sequence
}

// A twin is a second node for a prompt's last token. A node starts at most one
// generator, so that any number of samples of a prompt fit the batches' limits.
type twin struct {
	of      *node
	sampler sampler
}

// plan returns the nodes that the jobs need, depth first. In that order a node
// always hangs from the path to the node before it, so that path is all that
// the cache must keep.
func plan(jobs []*job, forks bool) []*node {
	t := tree{forks: forks, tops: map[treeKey]*node{}, twins: map[twin]*node{}}
	for _, j := range jobs {
		t.add(j)
	}
	var order []*node
	stack := t.roots
	slices.Reverse(stack)
	for len(stack) > 0 {
		n := stack[len(stack)-1]
		stack, order = stack[:len(stack)-1], append(order, n)
		for _, child := range slices.Backward(n.children) {
			stack = append(stack, child)
		}
	}
	return order
}

func (t *tree) add(j *job) {
	j.awaited, j.drawn = 0, nil
	for i, c := range j.continuations {
		// The last token is scored, but nothing is predicted from it.
		t.insert(c.tokens[:len(c.tokens)-1], j).score(j, j.result.Scored[i])
	}
	if j.scoresPrompt() {
		t.insert(j.prompt[:len(j.prompt)-1], j).score(j, j.result.Trace[1:])
	}
	if len(j.layers) > 0 {
		n := t.insert(j.prompt, j)
		n.want().captures = append(n.want().captures, j)
		n.wants.capture(j)
		if j.mean {
			n.average(j)
		}
		j.awaited++
	}
	if j.maxTokens > 0 {
		w := t.generatorNode(j).want()
		w.generators, w.sampler = append(w.generators, j), j.sampler
		j.awaited++
	}
}

// score has n predict the last of tokens, and its ancestors the others.
func (n *node) score(j *job, tokens []infer.Token) {
	for i := len(tokens) - 1; i >= 0; i, n = i-1, n.parent {
		n.want().scores = append(n.want().scores, score{j, &tokens[i]})
		j.awaited++
	}
}

// generatorNode returns the node of the prompt's last token, or a twin of it if
// other draws start there.
func (t *tree) generatorNode(j *job) *node {
	n := t.insert(j.prompt, j)
	if w := n.want(); len(w.generators) == 0 || w.sampler == j.sampler {
		return n
	}
	key := twin{n, j.sampler}
	switch {
	case t.twins[key] != nil:
	case t.forks && n.parent != nil:
		t.twins[key] = &node{token: n.token, position: n.position, edits: n.edits, parent: n.parent, payer: j}
		n.parent.children = append(n.parent.children, t.twins[key])
	default:
		t.twins[key] = t.descend(new(node), j.prompt, j)
	}
	return t.twins[key]
}

// insert returns the node of the last of tokens.
func (t *tree) insert(tokens []int32, j *job) *node {
	key := treeKey{edits: j.edits}
	if !t.forks {
		key.chain = fmt.Sprint(tokens, j.editsAt)
	}
	if t.tops[key] == nil {
		t.tops[key] = new(node)
	}
	return t.descend(t.tops[key], tokens, j)
}

// descend follows tokens from a top, and adds the nodes that are missing.
func (t *tree) descend(at *node, tokens []int32, j *job) *node {
	for position, token := range tokens {
		// A position from the end means other tokens in prompts of other lengths.
		edits := j.editsOf(position)
		i := slices.IndexFunc(at.children, func(child *node) bool {
			return child.token == token && child.edits == edits
		})
		if i < 0 {
			child := &node{token: token, position: int32(position), edits: edits, parent: at, payer: j}
			if position == 0 {
				child.parent, t.roots = nil, append(t.roots, child)
			}
			i, at.children = len(at.children), append(at.children, child)
		}
		at = at.children[i]
	}
	return at
}
