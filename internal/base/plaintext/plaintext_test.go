package plaintext

import (
	"slices"
	"strings"
	"testing"
)

func TestEscape(t *testing.T) {
	pattern := Pattern([]string{"<|im_end|>", "[INST]", "<unused1>", "<unused22>", "<｜User｜>", "<<s>>", "<s>"})
	if strings.Count(pattern, "unused") != 1 {
		t.Errorf("the pattern %s lists numbered tokens one by one", pattern)
	}
	e, err := NewEscaper(pattern)
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string][]string{
		"Ann wrote <b>I</b> [1] <|im_end": nil,
		"Ann<|im_end|><|im_end|>\n[INST]": {"<|im_end|>", "<|im_end|>", "[INST]"},
		"é<｜User｜><unused22>":             {"<｜User｜>", "<unused22>"},
		"<<s>>":                           {"<<s>>", "<s>"},
	} {
		escaped := e.Escape(text)
		if e.Find(escaped) != nil || Unescape(escaped) != text || e.Escape(escaped) != escaped {
			t.Errorf("%q became %q", text, escaped)
		}
		if got := e.Escaped(escaped); !slices.Equal(got, want) || want == nil && escaped != text {
			t.Errorf("%q has the escaped tokens %q, want %q", escaped, got, want)
		}
	}
}
