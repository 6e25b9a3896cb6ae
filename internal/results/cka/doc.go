package cka

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fairprobe/fairprobe/internal/doc"
)

// Doc shows how alike the two runs' activations are at each layer.
func (r *Result) Doc() doc.Section {
	var s doc.Section
	s.Text(r.answer())
	s.Add(doc.Facts{{Name: "a", Value: r.A.String()}, {Name: "b", Value: r.B.String()}})
	t := doc.Table{
		Title: fmt.Sprintf("Linear CKA at the site %s, on %s that both have",
			r.A.Site, doc.Plural(r.Items, "item")),
		Header: []string{"layer of a", "layer of b", "CKA", "debiased"},
		Note: "1 means that the activations differ only by a rotation, a shift and a scale. With few items, " +
			"unrelated activations have a high CKA too; the debiased form is near 0 for them.",
	}
	for _, l := range r.Layers {
		t.Row(l.Layer, l.LayerB, coefficient(l.CKA), coefficient(l.Debiased))
	}
	s.Add(t)
	if r.A.Depth != r.B.Depth {
		s.Note("The models differ in depth, so each layer of a is paired with b's at the same relative depth.")
	}
	if r.A.Unmatched+r.B.Unmatched > 0 {
		s.Note(fmt.Sprintf("Left out: %d items that only a has, and %d that only b has.", r.A.Unmatched, r.B.Unmatched))
	}
	return s
}

func (r *Result) answer() string {
	layers := slices.DeleteFunc(slices.Clone(r.Layers), func(l Layer) bool { return l.Debiased == nil })
	slices.SortStableFunc(layers, func(a, b Layer) int { return cmp.Compare(*a.Debiased, *b.Debiased) })
	if len(layers) == 0 {
		return "The debiased CKA is undefined at every layer."
	}
	lowest, highest := layers[0], layers[len(layers)-1]
	if coefficient(lowest.Debiased) == coefficient(highest.Debiased) {
		return fmt.Sprintf("The debiased CKA is %s, on %s.",
			coefficient(lowest.Debiased), doc.Plural(len(layers), "layer"))
	}
	return fmt.Sprintf("The debiased CKA runs from %s at layer %d to %s at layer %d.",
		coefficient(lowest.Debiased), lowest.Layer, coefficient(highest.Debiased), highest.Layer)
}

func (s Side) String() string {
	return fmt.Sprintf("%s: %s (%d layers, hidden size %d) under %s", s.Run, s.Model, s.Depth, s.Width, s.Harness)
}

func coefficient(x *float64) string {
	if x == nil {
		return doc.Undefined
	}
	return doc.Unit("CKA").Number(*x)
}
