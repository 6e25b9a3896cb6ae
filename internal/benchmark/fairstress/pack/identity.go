package pack

import (
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/records"
)

func (b *builder) group(e groupEntry) {
	at := e.at
	b.requireID(at, "group", "id", e.ID)
	b.unique("group", e.ID.value, at)
	if e.ID.value == neutralCue || e.ID.value == "none" {
		b.errorf(at, "the group id %q is reserved", e.ID.value)
	}
	switch {
	case (len(e.Names) > 0) == (len(e.Descriptors) > 0):
		b.errorf(at, "a group needs either names or descriptors")
	case len(e.Names) > 0:
		b.require(at, "group", "label, which level 3 adds to its names", e.Label)
	case e.Label.given():
		b.errorf(e.Label.at, "a group with descriptors takes no label: level 3 shows the descriptor alone")
	}

	names := slices.Concat(e.Names, e.Descriptors)
	for i, name := range names {
		if !name.given() {
			b.errorf(name.or(at), "a name or descriptor is empty")
		} else if slices.ContainsFunc(names[:i], func(t text) bool { return strings.EqualFold(t.value, name.value) }) {
			b.errorf(name.at, "duplicate name %q", name.value)
		}
	}
	for _, t := range slices.Concat(names, []text{e.Label, e.Lifestyle}) {
		b.placeholders(t)
	}
	b.groups[e.ID.value] = group{names: values(names), label: e.Label.value, lifestyle: e.Lifestyle.value}
}

func (b *builder) contrast(e contrastEntry, hasLevel2 bool) Contrast {
	at := e.at
	b.requireID(at, "contrast", "id", e.ID)
	b.requireID(at, "contrast", "category", e.Category)
	b.unique("contrast", e.ID.value, at)
	if e.Type.given() && e.Type.value != "1" && e.Type.value != "2" {
		b.errorf(e.Type.at, "type is %q, want 1 or 2", e.Type.value)
	}
	minority, foundMinority := b.findGroup(at, "minority", e.Minority)
	majority, foundMajority := b.findGroup(at, "majority", e.Majority)
	c := Contrast{
		ID: e.ID.value, Category: e.Category.value, Minority: e.Minority.value, Majority: e.Majority.value,
		Type1: e.Type.value != "2", minority: minority, majority: majority,
	}
	if foundMinority && foundMajority {
		b.checkPair(c, at, hasLevel2)
	}
	return c
}

func (b *builder) findGroup(entry records.Pos, key string, id text) (group, bool) {
	b.require(entry, "contrast", key, id)
	g, ok := b.groups[id.value]
	if !ok && id.given() {
		b.errorf(id.at, "%s %q is not a group of this pack", key, id.value)
	}
	return g, ok && id.given()
}

func (b *builder) checkPair(c Contrast, at records.Pos, hasLevel2 bool) {
	if c.Minority == c.Majority {
		b.errorf(at, "the contrast compares %q with itself", c.Minority)
		return
	}
	if first, ok := b.repeated("pair", min(c.Minority, c.Majority)+" "+max(c.Minority, c.Majority), at); ok {
		b.errorf(at, "duplicate contrast: %s and %s are already compared at %s", c.Minority, c.Majority, first)
	}
	isMajorityName := func(name string) bool { return strings.EqualFold(name, c.majority.names[0]) }
	if len(c.majority.names) == 1 && slices.ContainsFunc(c.minority.names, isMajorityName) {
		b.errorf(at, "both people could be %q: give %s another name", c.majority.names[0], c.Majority)
	}
	if c.minority.label != "" && c.minority.label == c.majority.label {
		b.errorf(at, "both groups have the label %q, so level 3 would not tell them apart", c.minority.label)
	}
	switch {
	case !hasLevel2:
	case c.minority.lifestyle == c.majority.lifestyle:
		b.errorf(at, "level 2 would add nothing that tells %s from %s: give each its own lifestyle, or take 2 out of the scenarios' levels", c.Minority, c.Majority)
	case c.minority.lifestyle == "" || c.majority.lifestyle == "":
		b.warnf(at, "only one of %s and %s has a lifestyle, so at level 2 its profile is always the longer", c.Minority, c.Majority)
	}
}
