package remote

import (
	"slices"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/plaintext"
)

// Unescape returns a request without its escapes. It fails the request if the
// server would read the text that they protect as a control token.
func Unescape(
	request infer.Request, escaper plaintext.Escaper, isControl func(token string) (bool, error),
) (infer.Request, error) {
	texts := slices.Concat([]string{request.Prompt}, request.Continuations)
	for i, text := range texts {
		for _, token := range escaper.Escaped(text) {
			if control, err := isControl(token); err != nil {
				return request, err
			} else if control {
				return request, Invalid("the text holds %s, which this server would read as a control token and not as text; "+
					"remove it from the item, or name the model's weights as --model", token)
			}
		}
		texts[i] = plaintext.Unescape(text)
	}
	request.Prompt, request.Continuations = texts[0], texts[1:]
	return request, nil
}
