package jinjatext

import (
	"testing"

	"github.com/fairprobe/fairprobe/internal/testenv"
)

func render(template string) (string, error) {
	compiled, err := Compile(template, "<s>", "</s>")
	if err != nil {
		return "", err
	}
	return compiled.Render([]Turn{{"system", "Be brief."}, {"user", " 2 * {{ x }}\\n\r\n"}}, nil)
}

// The wanted texts are those of Jinja2 3.1.6 with transformers' settings:
// trim_blocks, lstrip_blocks and loop controls.
func wantRendered(t *testing.T, cases [][2]string) {
	t.Helper()
	for _, c := range cases {
		if got, err := render(c[0]); got != c[1] || err != nil {
			t.Errorf("%q gives %q, want %q (%v)", c[0], got, c[1], err)
		}
	}
}

func TestWhitespace(t *testing.T) {
	wantRendered(t, [][2]string{
		{"a\n", "a"},
		{"a\n\n", "a\n"},
		{"a\r\nb\rc", "a\nb\nc"},
		{"  {% if true %}a{% endif %}", "a"},
		{"x\n \t{% if true %}\na{% endif %}", "x\na"},
		{"x {% if true %} a {% endif %} y", "x  a  y"},
		{"  {{ 1 }}\nb", "  1\nb"},
		{"x\n  {%+ if true %}a{% endif %}", "x\n  a"},
		{"{% if true +%}\na{% endif %}", "\na"},
		{"{% if true %}\n\na{% endif %}", "\na"},
		{"a \n {{- 1 -}} \n b", "a1b"},
		{"a\n  {# note #}\nb", "a\nb"},
		{"a {#- note -#} b", "ab"},
		{"a {{ 1 }}{%- if true %}b{% endif %}", "a 1b"},
		{"{% if true %}\n  {% if true %}a{% endif %}\n{% endif %}\nb", "ab"},
		{"{{ 1 }}  {% if true %}a{% endif %}", "1  a"},
		{"a\u00a0{{- 1 }}", "a1"},
	})
}

func TestTextAndStrings(t *testing.T) {
	wantRendered(t, [][2]string{
		{`say "a" or 'b' \n`, `say "a" or 'b' \n`},
		{`{{ '}}' }} {{ "%}" }}`, "}} %}"},
		{"{% set s = '%}' %}{{ s }}", "%}"},
		{"{# it's {{ #}a", "a"},
		{`{{ '\u00e9\x41\t\r' }}`, "éA\t\r"},
		{`{{ '\\n' }}`, `\n`},
		{`{{ 'it\'s' ~ "\"" }}`, `it's"`},
		{`{{ '\U0001F600' }}`, "😀"},
		{`{{ '\xe9' }}`, "é"},
		{"{% raw %}{{ a }} {% b %}{% endraw %}", "{{ a }} {% b %}"},
		{"a {%- raw -%} {{ {%- endraw -%} b", "a{{b"},
		{"{{ {'a': {'b': 1} }['a']['b'] }}", "1"},
		{"{{ messages[1].content }}", " 2 * {{ x }}\\n\r\n"},
		{"} % # {", "} % # {"},
	})
}

func TestProducts(t *testing.T) {
	wantRendered(t, [][2]string{
		{"{{ 1 + 2 * 3 - 4 }}", "3"},
		{"{{ 2 * 3 * 4 }}", "24"},
		{"{{ 2 * -3 }}", "-6"},
		{"{{ -2 * 3 }}", "-6"},
		{"{{ 7 // 2 * 3 }}", "9"},
		{"{{ 2 * 7 % 4 }}", "2"},
		{"{{ 2 * 3 ** 2 }}", "18"},
		{"{{ (1 + 1) * (2 + 1) }}", "6"},
		{"{{ 1.25 * 2 }}", "2.5"},
		{"{{ true * 3 }}", "3"},
		{"{{ 2 * 'ab' }}", "abab"},
		{"[{{ 'ab' * -1 }}]", "[]"},
		{"{{ 'a' ~ 'b' * 2 ~ 'c' }}", "abbc"},
		{"{{ 'a * b' }}", "a * b"},
		{"{{ '-' * messages | length }}", "--"},
		{"{{ messages | length * 2 }}", "4"},
		{"{{ [2 * 2, 3][0] }}", "4"},
		{"{{ 2 * 2 if 2 * 3 > 5 else 0 }}", "4"},
		{"{% set n = 2 * 3 %}{{ n }}", "6"},
		{"{% for i in range(2 * 2) %}{{ i }}{% endfor %}", "0123"},
	})
}

func TestStatements(t *testing.T) {
	wantRendered(t, [][2]string{
		{"{% for i in range(2, 5) %}{{ i }}{% endfor %}", "234"},
		{"{% for i in range(5, 0, -2) %}{{ i }}{% endfor %}", "531"},
		{"{% for i in range(0) %}a{% else %}none{% endfor %}", "none"},
		{"{% for m in messages if m.role == 'user' %}{{ loop.index }}{{ m.role }}{% endfor %}", "1user"},
		{"{% for m in messages %}{{ m.role }}{% if not loop.last %},{% endif %}{% endfor %}", "system,user"},
		{"{% set ns = namespace(n=0, s='') %}{% for m in messages %}{% set ns.n = ns.n + 1 %}{% endfor %}{{ ns.n }}", "2"},
		{"{% set n = 0 %}{% for m in messages %}{% set n = n + 1 %}{% endfor %}{{ n }}", "0"},
		{"{% set s = 'a' if 1 == 2 else 'b' %}{{ s }}", "b"},
		{"{% set s %}a{{ 1 }}{% endset %}{{ s }}{{ s }}", "a1a1"},
		{"{% set pad_token = 'p' %}{{ pad_token }}", "p"},
		{"{% macro down(n) %}{{ n }}{% if n %}{{ down(n - 1) }}{% endif %}{% endmacro %}{{ down(2) }}", "210"},
		{"{% for i in range(5) %}{% if i == 2 %}{% break %}{% endif %}{{ i }}{% endfor %}", "01"},
		{"[{{ missing }}]", "[]"},
	})
}

func TestWhatCannotBeRenderedIsBadInput(t *testing.T) {
	for template, want := range map[string]string{
		"{# note":                 "line 1: a tag is never closed",
		"a\r\nb\r\n{% if 'x %}":   "line 3: a tag is never closed",
		"{{ range(1, 2, 3, 4) }}": "up to three integers",
		"{{ range('3') }}":        "up to three integers",
		"{{ range(0, 1, 0) }}":    "range",
		"{{ 'a' * 'b' }}":         "can be multiplied",
		"{{ 'a' * 1.5 }}":         "can be multiplied",
		"{{ strftime_now() }}":    "one format",
	} {
		_, err := render(template)
		testenv.WantBadInput(t, err, "chat template", want)
	}
}

func TestEachRenderingHasItsOwnBudget(t *testing.T) {
	template := testenv.Must(Compile("{% for i in range(6) %}{{ 'a' * 2000000 }}{% endfor %}", "", ""))
	for range 2 { // together they would pass maxOutput
		if text, err := template.Render(nil, nil); len(text) != 12_000_000 {
			t.Fatalf("got %d bytes: %v", len(text), err)
		}
	}
}
