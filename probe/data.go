package probe

import (
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// Data holds labelled activations. Every slice but Layers has an entry for each row.
type Data struct {
	Layers []int
	// Load returns one layer's activations, rows × hidden size. It is called once for
	// each layer, in order. The matrix is only read, and only until the next call.
	Load func(layer int) (*mat.Dense, error)

	Labels []string
	// Groups names what makes rows alike, such as their template. A group is
	// never split between training and testing, and confidence intervals treat only
	// groups as independent.
	Groups []string
	// Metadata, if not nil, has each row's values of the same few categorical
	// variables: what is known about it without the model.
	Metadata [][]string
	// Items, if not nil, names each row's item. The rows of one item, such as
	// its option orders, must share a group, and count as one in an accuracy.
	Items []string

	// Forms are other ways to read the labels than the direct one. Each fold
	// chooses among them, as it does among the layers.
	Forms []Form
	// Rivals are further baselines, which are fitted in the probe's own folds.
	Rivals Rivals
}

// Options configure CrossValidate. The zero value gives the defaults.
type Options struct {
	// Folds (5) measure accuracy. InnerFolds (3) divide each training set to
	// choose the layer, the form and the regularisation. Neither exceeds the number of groups.
	Folds, InnerFolds int
	// Penalties are the L2 regularisation strengths to try, as in FitOptions: 1000, 30 and 1.
	Penalties []float64
	// Form, unless empty, names the only form to try: Direct, or one of Data.Forms.
	Form string
	// Seed fixes the folds and the shuffled labels.
	Seed uint64
}

func (o Options) withDefaults() (Options, error) {
	if o.Folds == 0 {
		o.Folds = 5
	}
	if o.InnerFolds == 0 {
		o.InnerFolds = 3
	}
	if len(o.Penalties) == 0 {
		o.Penalties = []float64{1000, 30, 1}
	}
	if o.Folds < 3 || o.InnerFolds < 2 {
		return o, fmt.Errorf("probe: %d × %d folds, want at least 3 × 2", o.Folds, o.InnerFolds)
	}
	for _, penalty := range o.Penalties {
		if err := checkPenalty(penalty); err != nil {
			return o, err
		}
	}
	return o, nil
}

func (d Data) check() error {
	n := len(d.Labels)
	switch {
	case len(d.Layers) == 0 || d.Load == nil:
		return errors.New("probe: no layers to load")
	case len(d.Groups) != n:
		return fmt.Errorf("probe: %d groups for %d labels", len(d.Groups), n)
	case d.Metadata != nil && len(d.Metadata) != n:
		return fmt.Errorf("probe: %d rows of metadata for %d labels", len(d.Metadata), n)
	case d.Items != nil && len(d.Items) != n:
		return fmt.Errorf("probe: %d item names for %d labels", len(d.Items), n)
	}
	if margin := d.Rivals.Margin; margin != nil {
		if err := checkStates(margin, n); err != nil {
			return fmt.Errorf("probe: margins: %w", err)
		}
	}
	for _, form := range d.Forms {
		if err := form.check(d.Labels); err != nil {
			return err
		}
	}
	for i, values := range d.Metadata {
		if len(values) != len(d.Metadata[0]) {
			return fmt.Errorf("probe: row %d has %d metadata values, and row 0 has %d",
				i, len(values), len(d.Metadata[0]))
		}
	}
	groupOf := map[string]string{}
	for i, item := range d.Items {
		if group, seen := groupOf[item]; seen && group != d.Groups[i] {
			return fmt.Errorf("probe: item %q is in the groups %q and %q", item, group, d.Groups[i])
		}
		groupOf[item] = d.Groups[i]
	}
	return nil
}

// A sample is Data's labels, groups and items, each numbered from 0.
type sample struct {
	labels, groups, items []int
	classes, clusters     []string  // the names of the labels and the groups
	rowsOf                []float64 // by item
}

func newSample(d Data) *sample {
	s := &sample{items: indices(len(d.Labels))}
	s.labels, s.classes = encode(d.Labels)
	s.groups, s.clusters = encode(d.Groups)
	items := len(d.Labels)
	if d.Items != nil {
		var names []string
		s.items, names = encode(d.Items)
		items = len(names)
	}
	s.rowsOf = make([]float64, items)
	for _, item := range s.items {
		s.rowsOf[item]++
	}
	return s
}

// encode replaces each value by its place among the sorted distinct values.
func encode(values []string) (numbers []int, names []string) {
	names = slices.Compact(slices.Sorted(slices.Values(values)))
	numbers = make([]int, len(values))
	for i, value := range values {
		numbers[i], _ = slices.BinarySearch(names, value)
	}
	return numbers, names
}

// The least that is worth cross-validating.
const (
	minItems         = 20
	minGroups        = 5
	minItemsPerClass = 5
)

// whyNot says why s cannot be probed, or returns "".
func (s *sample) whyNot() string {
	switch items := len(s.rowsOf); {
	case items < minItems:
		return fmt.Sprintf("too few items: %d, and a probe needs %d", items, minItems)
	case len(s.classes) == 1:
		return fmt.Sprintf("only one class: all %d items have the label %q", items, s.classes[0])
	case len(s.clusters) < minGroups:
		return fmt.Sprintf("too few groups: %d, and holding groups out needs %d", len(s.clusters), minGroups)
	}
	items, groups := distinct(s.labels, s.items), distinct(s.labels, s.groups)
	var learnable []string
	for class, name := range s.classes {
		if items[class] >= minItemsPerClass && groups[class] >= 2 {
			learnable = append(learnable, name)
		}
	}
	switch len(learnable) {
	case 0:
		return fmt.Sprintf("too few items in each class: no label has %d items in two or more groups", minItemsPerClass)
	case 1:
		return fmt.Sprintf("nearly one class: no label but %q has %d items in two or more groups",
			learnable[0], minItemsPerClass)
	}
	return ""
}

// distinct counts, for each key, the different values that its rows have.
func distinct(keys, values []int) []int {
	counts, seen := make([]int, slices.Max(keys)+1), map[[2]int]bool{}
	for row, key := range keys {
		if pair := [2]int{key, values[row]}; !seen[pair] {
			seen[pair] = true
			counts[key]++
		}
	}
	return counts
}
