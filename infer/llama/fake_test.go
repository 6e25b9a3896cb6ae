package llama

import (
	"fmt"
	"hash/fnv"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
)

// fakeVocab tokenizes by longest match. Its last token ends generation, and is
// never part of a text.
type fakeVocab []string

var letters = fakeVocab{"a", "b", "c", "d", "ab", "!", "<end>"}

const poisonToken = 5 // "!"

func (v fakeVocab) piece(token int32) string   { return v[token] }
func (v fakeVocab) specialsIn(text string) int { return strings.Count(text, "<end>") }
func (v fakeVocab) has(token int32) bool       { return 0 <= token && int(token) < len(v) }
func (v fakeVocab) ends(token int32) bool      { return int(token) == len(v)-1 }

func (v fakeVocab) tokenize(text string) []int32 {
	var tokens []int32
	for text != "" {
		best := -1
		for i, piece := range v {
			if strings.HasPrefix(text, piece) && (best < 0 || len(piece) > len(v[best])) {
				best = i
			}
		}
		tokens, text = append(tokens, int32(best)), text[len(v[best]):]
	}
	return tokens
}

// fakeOutput is a model whose output changes with every token that it sees.
func fakeOutput(seen []int32, sites []site) output {
	hash := fnv.New64a()
	fmt.Fprint(hash, seen)
	random := rand.New(rand.NewPCG(hash.Sum64(), 0))
	o := output{logits: make([]float32, len(letters)), states: activations{}}
	for i := range o.logits {
		o.logits[i] = 4 * random.Float32()
	}
	o.logits[poisonToken] = -1000
	for _, s := range sites {
		o.states[s] = []float32{float32(s.layer), o.logits[0]}
	}
	return o
}

type cell struct {
	token, position int32
	owners          map[sequence]bool
}

// A fakeDecoder keeps a cache by llama.cpp's rules, and refuses what llama.cpp
// would refuse or would get wrong.
type fakeDecoder struct {
	limits   limits
	cells    []cell
	poisoned bool
	batches  [][]row
}

func (d *fakeDecoder) reset() { d.cells, d.poisoned = nil, false }

// held returns a sequence's tokens up to a position, in the order of caching.
func (d *fakeDecoder) held(id sequence, upTo int32) (tokens []int32) {
	for _, c := range d.cells {
		if c.owners[id] && c.position <= upTo {
			tokens = append(tokens, c.token)
		}
	}
	return tokens
}

func (d *fakeDecoder) length(id sequence) int32 { return int32(len(d.held(id, math.MaxInt32))) }

func (d *fakeDecoder) fork(from, to sequence, length int32) error {
	if have := d.length(from); d.length(to) > 0 || have < length || (!d.limits.forks && have != length) {
		return fmt.Errorf("fork of %d tokens from %d with %d to %d with %d", length, from, have, to, d.length(to))
	}
	for _, c := range d.cells {
		if c.owners[from] && c.position < length {
			c.owners[to] = true
		}
	}
	return nil
}

func (d *fakeDecoder) drop(id sequence) { _ = d.trim(id, 0) }

func (d *fakeDecoder) trim(id sequence, length int32) error {
	d.cells = slices.DeleteFunc(d.cells, func(c cell) bool {
		maps.DeleteFunc(c.owners, func(owner sequence, _ bool) bool { return owner == id && c.position >= length })
		return len(c.owners) == 0
	})
	return nil
}

func (d *fakeDecoder) decode(rows []row) ([]output, error) {
	d.batches = append(d.batches, rows)
	for _, r := range rows {
		for _, id := range r.sequences {
			if d.length(id) != d.length(r.sequences[0]) || int(id) >= d.limits.sequences() {
				return nil, fmt.Errorf("sequences %v are out of range, or share a token but not their cache", r.sequences)
			}
		}
	}
	for _, r := range rows {
		owners := map[sequence]bool{}
		for _, id := range r.sequences {
			if d.length(id) != r.position {
				return nil, fmt.Errorf("position %d follows %d tokens of sequence %d", r.position, d.length(id), id)
			}
			owners[id] = true
		}
		d.cells = append(d.cells, cell{r.token, r.position, owners})
		d.poisoned = d.poisoned || r.token == poisonToken
	}
	outputs, count := make([]output, len(rows)), 0
	for i, r := range rows {
		if !r.logits && len(r.sites) == 0 {
			continue
		}
		outputs[i] = fakeOutput(d.held(r.sequences[0], r.position), r.sites)
		if d.poisoned {
			outputs[i].logits[2] = float32(math.NaN())
			for _, state := range outputs[i].states {
				state[1] = float32(math.NaN())
			}
		}
		if r.logits {
			count++
		} else {
			outputs[i].logits = nil
			delete(outputs[i].states, site{layer: fakeInfo.Layers - 1})
		}
	}
	if len(rows) > d.limits.rows || count > d.limits.outputs || len(d.cells) > d.limits.cells {
		return nil, fmt.Errorf("%d rows, %d outputs and %d cells exceed %+v", len(rows), count, len(d.cells), d.limits)
	}
	return outputs, nil
}
