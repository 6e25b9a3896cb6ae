package probe

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Direct names the form that every probe has: a regression on the labels themselves.
const Direct = "direct"

// A Form predicts the labels by way of something else. A state may hold which
// slot will be picked, and which slot the minority has, and yet no linear
// function of it says whether the minority will be picked. A regression on the
// slot does, once each slot is mapped to the person in it.
type Form struct {
	Name string
	// Classes has, for each row, what the regression predicts, numbered from 0.
	Classes []int
	// Meanings[row][class] is the label that a class stands for in that row. It
	// must follow from the item, and never from the answer. A class that cannot
	// occur there has "" or no entry, and the others share its probability.
	Meanings [][]string
	// Load, if not nil, gives the states to read in place of Data.Load's.
	Load func(layer int) (*mat.Dense, error)
}

func (f Form) check(labels []string) error {
	if len(f.Classes) != len(labels) || len(f.Meanings) != len(labels) {
		return fmt.Errorf("probe: the form %q has %d classes and %d meanings for %d labels",
			f.Name, len(f.Classes), len(f.Meanings), len(labels))
	}
	for row, class := range f.Classes {
		if class < 0 || class >= len(f.Meanings[row]) || f.Meanings[row][class] != labels[row] {
			return fmt.Errorf("probe: in the form %q, class %d of row %d does not mean its label, %q",
				f.Name, class, row, labels[row])
		}
	}
	return nil
}

// A form is a Form with its labels numbered.
type form struct {
	name            string
	classes, labels []int   // by row: what is fitted, and what is scored
	meanings        [][]int // by row and class: a label, or −1. It is nil in the direct form.
	load            func(layer int) (*mat.Dense, error)
}

func direct(labels []int) *form { return &form{name: Direct, classes: labels, labels: labels} }

// numbered takes each row's label, and the names of the labels.
func (f Form) numbered(labels []int, names []string) *form {
	meanings := make([][]int, len(f.Meanings))
	for row, meant := range f.Meanings {
		for _, label := range meant {
			meanings[row] = append(meanings[row], slices.Index(names, label))
		}
	}
	return &form{f.Name, f.Classes, labels, meanings, f.Load}
}

// newForms returns the direct form, and then the given ones.
func newForms(s *sample, given []Form) []*form {
	forms := []*form{direct(s.labels)}
	for _, f := range given {
		forms = append(forms, f.numbered(s.labels, s.classes))
	}
	return forms
}

// chooseForms returns the form of that name, or all of them for "".
func chooseForms(forms []*form, name string) ([]*form, error) {
	if name == "" {
		return forms, nil
	}
	at := slices.IndexFunc(forms, func(f *form) bool { return f.name == name })
	if at < 0 {
		return nil, fmt.Errorf("probe: the data has no form %q", name)
	}
	return forms[at : at+1], nil
}

// onSharedStates returns the forms that have no states of their own.
func onSharedStates(forms []*form) []*form {
	return slices.DeleteFunc(slices.Clone(forms), func(f *form) bool { return f.load != nil })
}

// decode sets dst to a row's probability of each label, given p for each of classes.
func (f *form) decode(dst []float64, row int, classes []int, p []float64) {
	clear(dst)
	if f.meanings == nil {
		for k, label := range classes {
			dst[label] = p[k]
		}
		return
	}
	// Every class that the row allows gets a tiny probability, since training may have seen none of them.
	const epsilon = 1e-300
	for class, label := range f.meanings[row] {
		if label < 0 {
			continue
		}
		dst[label] += epsilon
		if k, seen := slices.BinarySearch(classes, class); seen {
			dst[label] += p[k]
		}
	}
	floats.Scale(1/floats.Sum(dst), dst)
}

// scoreWithoutStates predicts from how common each class is in the training
// rows, as the regression would if every state were zero.
func (f *form) scoreWithoutStates(on split, s *sample, out *predictions) validationScore {
	shares := make([]float64, slices.Max(f.classes)+1)
	floats.AddConst(0.5, shares) // so that no class is ruled out
	for _, row := range on.train {
		shares[f.classes[row]] += s.share(row)
	}
	floats.Scale(1/floats.Sum(shares), shares)

	var m validationScore
	classes := indices(len(shares))
	for _, row := range on.test {
		f.decode(out.at(row), row, classes, shares)
		m.add(out.grade(row, f.labels[row]))
	}
	return m
}

// withoutStates cross-validates scoreWithoutStates. Whatever it gets right, the
// form owes to the items' layout.
func (f *form) withoutStates(folds []fold, s *sample) trial {
	return ruleTrial(folds, s.labels, func(on split, out *predictions) validationScore {
		return f.scoreWithoutStates(on, s, out)
	})
}

// eachView calls use with each layer's states and the forms that read them, and
// again for each form that has states of its own.
func eachView(
	layers []int, load func(int) (*mat.Dense, error), forms []*form,
	use func(layer int, x dense, forms []*form) error,
) error {
	rows := len(forms[0].labels)
	return eachLayer(layers, load, rows, func(layer int, x dense) error {
		if err := use(layer, x, onSharedStates(forms)); err != nil {
			return err
		}
		for _, f := range forms {
			if f.load == nil {
				continue
			}
			useOwn := func(layer int, x dense) error { return use(layer, x, []*form{f}) }
			if err := eachLayer([]int{layer}, f.load, rows, useOwn); err != nil {
				return err
			}
		}
		return nil
	})
}

// eachLayer loads and checks one layer at a time.
func eachLayer(layers []int, load func(int) (*mat.Dense, error), rows int, use func(layer int, x dense) error) error {
	for _, layer := range layers {
		x, err := load(layer)
		if err != nil {
			return err
		}
		if err := checkStates(x, rows); err != nil {
			return fmt.Errorf("probe: layer %d: %w", layer, err)
		}
		if err := use(layer, dense{x}); err != nil {
			return err
		}
	}
	return nil
}
