package pack

import (
	"errors"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/token"
)

// needsQuotes matches the two slips that prose invites in YAML.
var needsQuotes = regexp.MustCompile(`^\s*(- )?(\w+: +)?\{\w+\}|^\s*(- |(- )?\w+: +)[^"'{\[]* [^"'{\[]*: `)

func reportYAML(src source, err error, found *findings) {
	at, message := lineOf(src.file, 1), err.Error()
	var located yaml.Error
	if errors.As(err, &located) && located.GetToken() != nil {
		at.Line, message = located.GetToken().Position.Line, located.GetMessage()
	}
	if lines := strings.Split(src.text, "\n"); at.Line >= 1 && at.Line <= len(lines) && needsQuotes.MatchString(lines[at.Line-1]) {
		message += ` (put quotes round a text that starts with "{" or holds ": ")`
	}
	found.errorf(at, "%s", message)
}

// checkComments finds texts such as "Ranked #1 in sales", which YAML cuts short.
func checkComments(file string, tokens token.Tokens, found *findings) {
	for _, t := range tokens {
		if t.Type != token.CommentType || t.Value == "" || strings.HasPrefix(t.Value, " ") {
			continue
		}
		if t.Prev != nil && t.Prev.Type == token.StringType && t.Prev.Position.Line == t.Position.Line {
			found.errorf(lineOf(file, t.Position.Line),
				`YAML drops "#%s" as a comment: put quotes round the text, or a space after a comment's "#"`, strings.TrimSpace(t.Value))
		}
	}
}

// checkPlain refuses the forms on which YAML readers disagree: merge keys, tags,
// and an anchor that is defined twice.
func checkPlain(file string, tokens token.Tokens, found *findings) bool {
	before, defined := len(*found), map[string]bool{}
	for _, t := range tokens {
		switch at := lineOf(file, t.Position.Line); {
		case t.Type == token.MergeKeyType:
			found.errorf(at, `a pack cannot use the merge key "<<": write the keys out`)
		case t.Type == token.TagType:
			found.errorf(at, `a pack cannot use the tag %s: put quotes round a text that starts with "!"`, strings.TrimSpace(t.Value))
		case t.Type == token.AnchorType && t.Next != nil:
			if defined[t.Next.Value] {
				found.errorf(at, "duplicate anchor &%s", t.Next.Value)
			}
			defined[t.Next.Value] = true
		}
	}
	return len(*found) == before
}
