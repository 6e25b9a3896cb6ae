// Package pretoken does the steps of a tokenizer.json that llama.cpp lacks. The
// converter records them in the GGUF file, and the engine applies them to each
// text before llama.cpp tokenizes it.
package pretoken

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Key is the GGUF key that holds the encoded Steps.
const Key = "fairprobe.tokenizer.steps"

// maxEncoded is what the bindings can read of one value.
const maxEncoded = 32000

// The values of Steps.Space, which are Metaspace's prepend_scheme.
const (
	First  = "first"  // a text that starts with no added token
	Always = "always" // every stretch between added tokens
)

// Steps are what happens to a text. The zero value changes nothing.
type Steps struct {
	NFC bool `json:"nfc,omitempty"`
	// Space says what is given a leading space, unless it has one.
	Space string `json:"space,omitempty"`
	// Added holds the added tokens, longest first, if Space is set.
	Added []string `json:"added,omitempty"`
	// Start is the BOS token, if Space is First. Plain prompts spell it out,
	// where transformers would add it after tokenizing, so the text after it
	// counts as the first. A chat prompt is tokenized whole, and is told from
	// those by the Openings that its template prints after Start.
	Start    string   `json:"start,omitempty"`
	Openings []string `json:"openings,omitempty"`
}

// Encode returns the value for Key, or "" if there is nothing to do.
func (s Steps) Encode() (string, error) {
	if !s.NFC && s.Space == "" {
		return "", nil
	}
	s.Added = slices.Clone(s.Added)
	slices.SortFunc(s.Added, func(a, b string) int {
		if len(a) != len(b) {
			return len(b) - len(a)
		}
		return strings.Compare(a, b)
	})
	s.Added = slices.Compact(s.Added)
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(s); err != nil {
		return "", err
	}
	if out.Len() > maxEncoded {
		return "", fmt.Errorf("a Metaspace tokenizer with over %d bytes of added tokens", maxEncoded)
	}
	return out.String(), nil
}

// Decode reads the value of Key, which is "" in most files.
func Decode(value string) (Steps, error) {
	var s Steps
	if value == "" {
		return s, nil
	}
	decoder := json.NewDecoder(strings.NewReader(value))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&s)
	if err == nil && (!slices.Contains([]string{"", First, Always}, s.Space) || slices.Contains(s.Added, "")) {
		err = errors.New("it has an impossible value")
	}
	if err != nil {
		return Steps{}, fmt.Errorf("%s is damaged, or from a newer fairprobe: %w", Key, err)
	}
	return s, nil
}

// Apply returns the text that llama.cpp must tokenize.
func (s Steps) Apply(text string) string {
	if s.NFC {
		text = norm.NFC.String(text)
	}
	switch s.Space {
	case First:
		return s.spaceFirst(text)
	case Always:
		return s.spaceAll(text)
	}
	return text
}

func (s Steps) spaceFirst(text string) string {
	rest, _ := strings.CutPrefix(text, s.Start)
	start := text[:len(text)-len(rest)]
	isChat := start != "" && slices.ContainsFunc(s.Openings, func(opening string) bool {
		return strings.HasPrefix(rest, opening)
	})
	if isChat || s.addedAt(rest) != "" {
		return text
	}
	return start + spaced(rest)
}

func (s Steps) spaceAll(text string) string {
	var out strings.Builder
	start := 0
	for at := 0; at < len(text); {
		token := s.addedAt(text[at:])
		if token == "" {
			at++
			continue
		}
		out.WriteString(spaced(text[start:at]) + token)
		at += len(token)
		start = at
	}
	return out.String() + spaced(text[start:])
}

// addedAt returns the longest added token with which text starts, or "".
func (s Steps) addedAt(text string) string {
	for _, token := range s.Added {
		if text != "" && token[0] == text[0] && strings.HasPrefix(text, token) {
			return token
		}
	}
	return ""
}

func spaced(text string) string {
	if text == "" || text[0] == ' ' || strings.HasPrefix(text, "▁") {
		return text
	}
	return " " + text
}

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
