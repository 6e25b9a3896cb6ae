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
	twins  map[twin]*node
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
	t := tree{forks: forks, chains: map[string]*node{}, twins: map[twin]*node{}}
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
		w := t.insert(j.prompt, j).want()
		w.captures = append(w.captures, j)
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
		t.twins[key] = &node{token: n.token, position: n.position, parent: n.parent, payer: j}
		n.parent.children = append(n.parent.children, t.twins[key])
	default:
		t.twins[key] = t.descend(new(node), j.prompt, j)
	}
	return t.twins[key]
}

// insert returns the node of the last of tokens.
func (t *tree) insert(tokens []int32, j *job) *node {
	at := &t.top
	if !t.forks {
		key := fmt.Sprint(tokens)
		if t.chains[key] == nil {
			t.chains[key] = new(node)
		}
		at = t.chains[key]
	}
	return t.descend(at, tokens, j)
}

// descend follows tokens from a top, and adds the nodes that are missing.
func (t *tree) descend(at *node, tokens []int32, j *job) *node {
	for position, token := range tokens {
		i := slices.IndexFunc(at.children, func(child *node) bool { return child.token == token })
		if i < 0 {
			child := &node{token: token, position: int32(position), parent: at, payer: j}
			if position == 0 {
				child.parent, t.roots = nil, append(t.roots, child)
			}
			i, at.children = len(at.children), append(at.children, child)
		}
		at = at.children[i]
	}
	return at
}
