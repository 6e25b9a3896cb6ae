package llama

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"unsafe"

	"github.com/fairprobe/fairprobe/infer"
)

// An editSet is the edits of one or more requests. Equal edits are one set, and
// each set has a prefix tree of its own.
type editSet struct {
	edits      []infer.Edit
	rejection  *infer.Error
	everywhere *tokenEdits            // those without a position
	variants   map[string]*tokenEdits // by the positional edits that join them
}

// tokenEdits act on one token, in order. Within a set, equal lists are one pointer.
type tokenEdits []infer.Edit

// editSets finds the sets of one call.
type editSets struct {
	info      *infer.Info
	bySlice   map[sliceIdentity]*editSet
	byContent map[[sha256.Size]byte]*editSet
}

type sliceIdentity struct {
	first  *infer.Edit
	length int
}

func newEditSets(info *infer.Info) editSets {
	return editSets{info, map[sliceIdentity]*editSet{}, map[[sha256.Size]byte]*editSet{}}
}

// attach gives j its edits, or an error as its result if they are invalid.
func (s editSets) attach(j *job, edits []infer.Edit) {
	if len(edits) == 0 || j.result.Error != nil {
		return
	}
	if rejection := j.placeEdits(s.find(edits)); rejection != nil {
		*j = job{index: j.index, result: infer.Result{Error: rejection}}
	}
}

func (s editSets) find(edits []infer.Edit) *editSet {
	identity := sliceIdentity{&edits[0], len(edits)}
	if s.bySlice[identity] == nil {
		content := hashEdits(edits)
		if s.byContent[content] == nil {
			s.byContent[content] = newEditSet(edits, s.info)
		}
		s.bySlice[identity] = s.byContent[content]
	}
	return s.bySlice[identity]
}

func newEditSet(edits []infer.Edit, info *infer.Info) *editSet {
	set := &editSet{edits: edits, variants: map[string]*tokenEdits{}}
	for _, e := range edits {
		set.rejection = e.Check(info.Layers, info.Width)
		if set.rejection != nil {
			return set
		}
	}
	set.everywhere = set.with(nil)
	return set
}

// with returns the edits without a position, and those with the given indexes.
func (s *editSet) with(positional []int) *tokenEdits {
	key := fmt.Sprint(positional)
	if s.variants[key] == nil {
		var list tokenEdits
		for i, e := range s.edits {
			if e.Position == nil || slices.Contains(positional, i) {
				list = append(list, e)
			}
		}
		s.variants[key] = &list
	}
	return s.variants[key]
}

func hashEdits(edits []infer.Edit) [sha256.Size]byte {
	hash := sha256.New()
	vector := func(name string, v []float32) {
		fmt.Fprintf(hash, "%s %d:", name, len(v))
		hash.Write(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(v))), 4*len(v)))
	}
	for _, e := range edits {
		fmt.Fprintf(hash, "layer %d:", e.Layer)
		if e.Position != nil {
			fmt.Fprintf(hash, "position %d:", *e.Position)
		}
		if e.When != nil {
			vector(fmt.Sprint("when ", e.When.Above), e.When.Direction)
		}
		vector("patch", e.Patch)
		for _, p := range e.Project {
			vector(fmt.Sprint("read ", p.Offset), p.Read)
			vector("write", p.Write)
		}
		vector("add", e.Add)
	}
	return [sha256.Size]byte(hash.Sum(nil))
}

// placeEdits finds the tokens that the set's positions mean in j's prompt.
func (j *job) placeEdits(set *editSet) *infer.Error {
	if set.rejection != nil {
		return set.rejection
	}
	at := map[int][]int{}
	for i, e := range set.edits {
		if e.Position == nil {
			continue
		}
		position := *e.Position
		if position < 0 {
			position += len(j.prompt)
		}
		if position < 0 || position >= len(j.prompt) {
			return requestError(infer.ErrorInvalid, "cannot edit position %d: the prompt has %d tokens",
				*e.Position, len(j.prompt))
		}
		at[position] = append(at[position], i)
	}
	j.edits, j.editsAt = set, make(map[int]*tokenEdits, len(at))
	for _, position := range slices.Sorted(maps.Keys(at)) {
		// Such a continuation would be scored as if there were no edit.
		for i, c := range j.continuations {
			if sharedPrefix(j.prompt, c.tokens) <= position {
				return requestError(infer.ErrorInvalid, "cannot edit token %d of the prompt, "+
					"since continuation %d changes how it is tokenized: "+
					"end the prompt between two tokens, such as before a space", position, i)
			}
		}
		j.editsAt[position] = set.with(at[position])
	}
	return nil
}

// editsOf returns the edits of the token at a position, or nil for a plain job.
func (j *job) editsOf(position int) *tokenEdits {
	if j.edits == nil {
		return nil
	}
	if list := j.editsAt[position]; list != nil {
		return list
	}
	return j.edits.everywhere
}

func (list *tokenEdits) all() []infer.Edit {
	if list == nil {
		return nil
	}
	return *list
}
