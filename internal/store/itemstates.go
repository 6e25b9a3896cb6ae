package store

import (
	"context"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/task"
)

// ItemStates are one harness's states at one site: those of each item's first variant.
type ItemStates struct {
	task.States
	Site string
	// Harness is the place among the folder's of the first that has these states.
	Harness int
	Layers  []int
	Width   int
	// IDs follow the data's order. ItemRows has the row of each, or task.None.
	IDs      []string
	ItemRows []int
}

// ItemStates finds the states of the one chosen harness that has any. The site
// defaults to the first that the run has, and the layers to all.
func (v *View) ItemStates(ctx context.Context, site string, layers []int) (*ItemStates, error) {
	sites, err := v.Sites()
	if err != nil {
		return nil, err
	}
	if site == "" && len(sites) > 0 {
		site = sites[0]
	}
	states, err := v.StatesAt(site)
	if err != nil {
		return nil, err
	}
	s := &ItemStates{States: states, Site: site}
	s.Layers, s.Width = states.Shape()
	for _, layer := range layers {
		if !slices.Contains(s.Layers, layer) {
			return nil, usererr.Errorf("%s has no layer %d at the site %s, only %s",
				v.Dir, layer, site, harness.Layers(s.Layers).String())
		}
	}
	if len(layers) > 0 {
		s.Layers = layers
	}
	return s, s.findRows(ctx, v)
}

func (s *ItemStates) findRows(ctx context.Context, v *View) error {
	keys := make([][]string, len(v.Stored))
	for entry, err := range v.Items(ctx) {
		if err != nil {
			return err
		}
		s.IDs = append(s.IDs, entry.ID)
		for h := range keys {
			keys[h] = append(keys[h], firstKey(entry, h))
		}
	}
	for h := range keys {
		rows, err := s.Rows(keys[h])
		switch {
		case err != nil:
			return err
		case !slices.ContainsFunc(rows, func(row int) bool { return row != task.None }):
		case s.ItemRows == nil:
			s.Harness, s.ItemRows = h, rows
		case !slices.Equal(s.ItemRows, rows):
			return usererr.Errorf("several harnesses of %s captured states; choose one harness: %s",
				v.Dir, strings.Join(v.Names(), "  "))
		}
	}
	if s.ItemRows == nil {
		return usererr.Errorf("%s captured no states at the site %s; repeat its command, and capture the site %s",
			strings.Join(v.Names(), ", "), s.Site, CapturedAs(s.Site))
	}
	return nil
}

func firstKey(entry Entry, harness int) string {
	if answer := entry.Answers[harness]; len(answer) > 0 && len(answer[0].Requests) > 0 {
		return answer[0].Requests[0]
	}
	return ""
}
