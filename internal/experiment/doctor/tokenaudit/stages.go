package tokenaudit

import (
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/dlclark/regexp2"
	"github.com/sugarme/tokenizer/normalizer"
	"github.com/sugarme/tokenizer/pretokenizer"
	"golang.org/x/text/unicode/norm"

	"github.com/fairprobe/fairprobe/internal/base/pretoken"
)

// A step rewrites or splits a piece of text. first says that it starts the whole.
type step func(text string, first bool) []string

func apply(steps []step, text string, first bool) []string {
	pieces := []string{text}
	for _, step := range steps {
		var next []string
		for i, piece := range pieces {
			if piece != "" {
				next = append(next, step(piece, first && i == 0)...)
			}
		}
		pieces = next
	}
	return pieces
}

// stepsOf builds the steps of a stage, which may be nil or a sequence.
func stepsOf(s *pretoken.Stage, build func(*pretoken.Stage) (step, error)) (all []step, err error) {
	for _, inner := range s.Flatten() {
		one, err := build(&inner)
		if err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, nil
}

func addsBOS(postProcessor *pretoken.Stage) bool {
	return slices.ContainsFunc(postProcessor.Flatten(), func(s pretoken.Stage) bool {
		return len(s.Single) > 0 && s.Single[0].SpecialToken != nil
	})
}

var normalForms = map[string]norm.Form{"NFC": norm.NFC, "NFD": norm.NFD, "NFKC": norm.NFKC, "NFKD": norm.NFKD}

// normalizerStep does without the library's normalizers, which can end the
// process with log.Fatal.
func normalizerStep(s *pretoken.Stage) (step, error) {
	var rewrite func(string) string
	switch form, isForm := normalForms[s.Type]; {
	case isForm:
		rewrite = form.String
	case s.Type == "Prepend":
		rewrite = func(text string) string { return s.Prepend + text }
	case s.Type == "Replace" && s.Pattern.String != "":
		rewrite = strings.NewReplacer(s.Pattern.String, s.Content).Replace
	default:
		return nil, unreadable("it has a normalizer of type %q", s.Type)
	}
	return func(text string, _ bool) []string { return []string{rewrite(text)} }, nil
}

func preTokenizerStep(s *pretoken.Stage) (step, error) {
	switch s.Type {
	case "ByteLevel":
		return byteLevel(s)
	case "Metaspace":
		return metaspace(s), nil
	case "Digits":
		if s.IndividualDigits {
			return splitter(normalizer.NewFnPattern(unicode.IsNumber), "Isolated")
		}
		return splitter(normalizer.NewFnPattern(unicode.IsNumber), "Contiguous")
	case "Punctuation":
		return splitter(normalizer.NewFnPattern(isPunctuation), s.Behavior)
	case "Split":
		pattern, err := newPattern(s.Pattern.Regex, s.Pattern.String, s.Invert)
		if err != nil {
			return nil, err
		}
		return splitter(pattern, s.Behavior)
	}
	return nil, unreadable("it has a pre-tokenizer of type %q", s.Type)
}

func isPunctuation(r rune) bool {
	return unicode.IsPunct(r) || r <= unicode.MaxASCII && unicode.IsSymbol(r)
}

var behaviors = map[string]normalizer.SplitDelimiterBehavior{
	"Removed":            normalizer.RemovedBehavior,
	"Isolated":           normalizer.IsolatedBehavior,
	"Contiguous":         normalizer.ContiguousBehavior,
	"MergedWithPrevious": normalizer.MergedWithPreviousBehavior,
	"MergedWithNext":     normalizer.MergedWithNextBehavior,
}

func splitter(pattern normalizer.Pattern, behavior string) (step, error) {
	how, known := behaviors[behavior]
	if !known {
		return nil, unreadable("it splits text with the behavior %q", behavior)
	}
	return func(text string, _ bool) []string { return split(text, pattern, how) }, nil
}

func split(text string, pattern normalizer.Pattern, how normalizer.SplitDelimiterBehavior) []string {
	var pieces []string
	for _, piece := range normalizer.NewNormalizedFrom(text).Split(pattern, how) {
		pieces = append(pieces, piece.GetNormalized())
	}
	return pieces
}

// gpt2Words is the pattern that the type ByteLevel implies.
const gpt2Words = `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`

func byteLevel(s *pretoken.Stage) (step, error) {
	words, err := newPattern(gpt2Words, "", false)
	return func(text string, _ bool) []string {
		if unsetOrTrue(s.AddPrefixSpace) && !strings.HasPrefix(text, " ") {
			text = " " + text
		}
		pieces := []string{text}
		if unsetOrTrue(s.UseRegex) {
			pieces = split(text, words, normalizer.IsolatedBehavior)
		}
		for i, piece := range pieces {
			var spelt strings.Builder
			for _, b := range []byte(piece) {
				spelt.WriteString(pretokenizer.BytesChar[b])
			}
			pieces[i] = spelt.String()
		}
		return pieces
	}, err
}

func metaspace(s *pretoken.Stage) step {
	return func(text string, first bool) []string {
		text = strings.ReplaceAll(text, " ", s.Replacement)
		prepend := unsetOrTrue(s.AddPrefixSpace) && s.PrependScheme != "never" && (first || s.PrependScheme != "first")
		if prepend && !strings.HasPrefix(text, s.Replacement) {
			text = s.Replacement + text
		}
		if !unsetOrTrue(s.Split) {
			return []string{text}
		}
		return split(text, normalizer.NewStringPattern(s.Replacement), normalizer.MergedWithNextBehavior)
	}
}

func unsetOrTrue(flag *bool) bool { return flag == nil || *flag }

// A pattern is a normalizer.Pattern that can look ahead, as Go's regexp cannot.
type pattern struct {
	re     *regexp2.Regexp
	invert bool
}

// otherDialect finds syntax that regexp2 accepts, but reads differently from the
// Oniguruma of Hugging Face's tokenizers.
var otherDialect = regexp.MustCompile(`&&|\[:\^?[a-z]+:\]|\\[hH]`)

func newPattern(expression, literal string, invert bool) (*pattern, error) {
	if otherDialect.MatchString(expression) {
		return nil, unreadable("its pattern %q has %s", expression, otherDialect.FindString(expression))
	}
	if expression == "" {
		expression = regexp2.Escape(literal)
	}
	re, err := regexp2.Compile(expression, regexp2.Multiline)
	if err != nil {
		return nil, unreadable("%v", err)
	}
	re.MatchTimeout = 5 * time.Second
	return &pattern{re, invert}, nil
}

// FindMatches covers text with matches and the gaps between them, in bytes.
func (p *pattern) FindMatches(text string) []normalizer.OffsetsMatch {
	var starts []int // of each rune, since regexp2 counts in those
	for at := range text {
		starts = append(starts, at)
	}
	starts = append(starts, len(text))

	var spans []normalizer.OffsetsMatch
	done := 0
	extend := func(to int, isMatch bool) {
		if to > done {
			spans = append(spans, normalizer.OffsetsMatch{Offsets: []int{done, to}, Match: isMatch != p.invert})
			done = to
		}
	}
	match, err := p.re.FindStringMatch(text)
	for ; match != nil; match, err = p.re.FindNextMatch(match) {
		extend(starts[match.Index], false)
		extend(starts[match.Index+match.Length], true)
	}
	if err != nil {
		panic(err) // a timeout; the interface has no error, and Encode recovers
	}
	extend(len(text), false)
	return spans
}
