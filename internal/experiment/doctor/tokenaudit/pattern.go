package tokenaudit

import (
	"regexp"
	"time"

	"github.com/dlclark/regexp2"
	"github.com/sugarme/tokenizer/normalizer"
)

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
