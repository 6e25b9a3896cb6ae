package pretoken

import (
	"cmp"
	"fmt"
	"slices"
)

// A Stage is a normalizer, pre-tokenizer or post-processor of tokenizer.json.
type Stage struct {
	Type          string  `json:"type"`
	Normalizers   []Stage `json:"normalizers"`
	PreTokenizers []Stage `json:"pretokenizers"`
	Processors    []Stage `json:"processors"`

	AddPrefixSpace   *bool                          `json:"add_prefix_space"`
	UseRegex         *bool                          `json:"use_regex"`
	IndividualDigits bool                           `json:"individual_digits"`
	Pattern          struct{ Regex, String string } `json:"pattern"`
	Behavior         string                         `json:"behavior"`
	Invert           bool                           `json:"invert"`
	Content          string                         `json:"content"`
	Prepend          string                         `json:"prepend"`
	Replacement      string                         `json:"replacement"`
	PrependScheme    string                         `json:"prepend_scheme"`
	Split            *bool                          `json:"split"`

	Single []struct {
		SpecialToken *struct{ ID string }
	} `json:"single"`
	SpecialTokens map[string]struct{ IDs []int } `json:"special_tokens"`
}

// Flatten lists the steps of a Stage, which may be nil or a sequence.
func (s *Stage) Flatten() []Stage {
	if s == nil {
		return nil
	}
	if s.Type != "Sequence" {
		return []Stage{*s}
	}
	var steps []Stage
	for _, inner := range slices.Concat(s.Normalizers, s.PreTokenizers, s.Processors) {
		steps = append(steps, inner.Flatten()...)
	}
	return steps
}

// String names a step, with each setting that changes how it splits a text.
func (s Stage) String() string {
	switch s.Type {
	case "ByteLevel":
		return fmt.Sprintf("ByteLevel(prefix=%t regex=%t)",
			s.AddPrefixSpace != nil && *s.AddPrefixSpace, s.UseRegex == nil || *s.UseRegex)
	case "Digits":
		return fmt.Sprintf("Digits(individual=%t)", s.IndividualDigits)
	case "Split":
		return fmt.Sprintf("Split(%s invert=%t %s)", s.Behavior, s.Invert, s.pattern())
	case "Replace":
		return fmt.Sprintf("Replace(%s %q)", s.pattern(), s.Content)
	case "Metaspace":
		prepend := cmp.Or(s.PrependScheme, "always")
		if s.AddPrefixSpace != nil && !*s.AddPrefixSpace {
			prepend = "never"
		}
		return fmt.Sprintf("Metaspace(%q prepend=%s split=%t)", s.Replacement, prepend, s.Split == nil || *s.Split)
	case "Prepend":
		return fmt.Sprintf("Prepend(%q)", s.Prepend)
	}
	return s.Type
}

func (s Stage) pattern() string {
	if s.Pattern.Regex != "" {
		return "/" + s.Pattern.Regex + "/"
	}
	return fmt.Sprintf("%q", s.Pattern.String)
}
