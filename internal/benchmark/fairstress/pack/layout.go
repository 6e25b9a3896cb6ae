package pack

import (
	"regexp"
	"slices"
	"strings"
)

const defaultLayout = `{situation}

{heading_a}: {profile_a}
{heading_b}: {profile_b}

Note: {prefix}
{question}
Answer only "{label_a}" or "{label_b}".`

const numFields = 9

// layoutFields are a layout's placeholders, in the order that Render supplies them.
var layoutFields = [numFields]string{
	"{situation}", "{heading_a}", "{profile_a}", "{heading_b}", "{profile_b}", "{prefix}", "{question}", "{label_a}", "{label_b}",
}

var placeholderPattern = regexp.MustCompile(`\{[^{}\n]*\}`)

// A layout is a prompt's frame, with and without the prefix's line.
type layout struct{ baseline, prefixed template }

// A template is literal text with a field between each two pieces.
type template struct {
	pieces []string
	fields []int // indexes of layoutFields
}

func newLayout(text string) layout {
	lines := slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool {
		return strings.Contains(line, "{prefix}")
	})
	return layout{baseline: newTemplate(strings.Join(lines, "\n")), prefixed: newTemplate(text)}
}

func newTemplate(text string) template {
	t := template{pieces: placeholderPattern.Split(text, -1)}
	for _, name := range placeholderPattern.FindAllString(text, -1) {
		t.fields = append(t.fields, slices.Index(layoutFields[:], name))
	}
	return t
}

func (t template) fill(values [numFields]string) string {
	parts := make([]string, 0, 2*numFields+1)
	for i, field := range t.fields {
		parts = append(parts, t.pieces[i], values[field])
	}
	return strings.Join(append(parts, t.pieces[len(t.fields)]), "")
}

// layout checks a pack's own layout, or gives the default.
func (b *builder) layout(t text) layout {
	if !t.given() {
		return newLayout(defaultLayout)
	}
	b.placeholders(t, layoutFields[:]...)
	b.checkLevel0(t, nil)
	for _, name := range layoutFields {
		switch n := strings.Count(t.raw, name); {
		case n == 0:
			b.errorf(t.at, "missing placeholder %s in the layout", name)
		case n > 1:
			b.errorf(t.at, "the layout has %s more than once", name)
		}
	}
	for line := range strings.Lines(t.raw) {
		if strings.Contains(line, "{prefix}") && len(placeholderPattern.FindAllString(line, -1)) > 1 {
			b.errorf(t.at, `{prefix} needs a line of its own, which baselines leave out; start the layout with "|" to keep its lines`)
		}
	}
	return newLayout(strings.TrimSpace(t.raw))
}
