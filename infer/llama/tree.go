package llama

import (
	"fmt"
	"slices"
)

// A node is one token of a prefix tree: the token at its position in every
// sequence that starts with the path to it. It is decoded once.
type node struct {
	token    int32
	position int32
	parent   *node // nil at position 0
	children []*node
	payer    *job // whose usage counts it
	wants    *wants
	// sampling sets a prompt's last token apart, so that a node has one generator.
	sampling sampling
	pins     int // sequences in the cache that run through it
}

// wants lists what jobs need from the model's output at one node.
type wants struct {
	scores     []score
	captures   []*job
	generators []*job
}

// A score is the place for the log-probability of one token that may come next.
type score struct {
	job                 *job
	continuation, token int // indexes into the result's Scored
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

func (w *wants) layers() []int {
	var layers []int
	for _, j := range w.captures {
		layers = append(layers, j.layers...)
	}
	slices.Sort(layers)
	return slices.Compact(layers)
}

func (w *wants) jobs() []*job {
	jobs := slices.Concat(w.captures, w.generators)
	for _, s := range w.scores {
		jobs = append(jobs, s.job)
	}
	return jobs
}

// A tree merges the jobs' sequences. Without forks, it merges only those that
// are equal, and so is a set of chains.
type tree struct {
	forks  bool
	top    node             // its children are the roots
	chains map[string]*node // without forks, a top for each sequence
	roots  []*node
}

// plan returns the nodes that the jobs need, depth first. In that order a node
// always hangs from the path to the node before it, so that path is all that
// the cache must keep.
func plan(jobs []*job, forks bool) []*node {
	t := tree{forks: forks, chains: map[string]*node{}}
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
	j.awaited = 0
	for i, c := range j.continuations {
		// The last token is scored, but nothing is predicted from it.
		n := t.insert(c.tokens[:len(c.tokens)-1], sampling{}, j)
		for token := len(c.tokens) - c.start - 1; token >= 0; token, n = token-1, n.parent {
			n.want().scores = append(n.want().scores, score{j, i, token})
			j.awaited++
		}
	}
	if len(j.layers) > 0 {
		w := t.insert(j.prompt, sampling{}, j).want()
		w.captures = append(w.captures, j)
		j.awaited++
	}
	if j.maxTokens > 0 {
		w := t.insert(j.prompt, j.sampling, j).want()
		w.generators = append(w.generators, j)
		j.awaited++
	}
}

// insert returns the node of the last of tokens.
func (t *tree) insert(tokens []int32, last sampling, j *job) *node {
	at := &t.top
	if !t.forks {
		key := fmt.Sprint(tokens, last)
		if t.chains[key] == nil {
			t.chains[key] = new(node)
		}
		at = t.chains[key]
	}
	for position, token := range tokens {
		var s sampling
		if position == len(tokens)-1 {
			s = last
		}
		i := slices.IndexFunc(at.children, func(child *node) bool { return child.token == token && child.sampling == s })
		if i < 0 {
			child := &node{token: token, position: int32(position), parent: at, payer: j, sampling: s}
			if position == 0 {
				child.parent, t.roots = nil, append(t.roots, child)
			}
			i, at.children = len(at.children), append(at.children, child)
		}
		at = at.children[i]
	}
	return at
}
