package jinjatext

import (
	"testing"

	"github.com/fairprobe/fairprobe/internal/testenv"
)

func TestFloatsPrintAsInPython(t *testing.T) {
	wantRendered(t, [][2]string{
		{"{{ 3.0 }} {{ -0.0 }} {{ 2.5 }} {{ 1234567.5 }}", "3.0 -0.0 2.5 1234567.5"},
		{"{{ 1e3 }} {{ 1e15 }} {{ 1e16 }} {{ 0.0001 }} {{ 1.5e-5 }}", "1000.0 1000000000000000.0 1e+16 0.0001 1.5e-05"},
		{"{{ 6 / 2 }} {{ 1.5 + 1.5 }} {{ 1.5 * 2 }} {{ '3' | float }}", "3.0 3.0 3.0 3.0"},
		{"{{ 3.0 ~ 'a' ~ 4 / 2 ~ -1.0 }}", "3.0a2.0-1.0"},
		{"{{ [1.0, {'a': 2.0, 'b': 'c'}, 3] }}", "[1.0, {'a': 2.0, 'b': 'c'}, 3]"},
		{"{{ 3.0 | string }} {{ 3.0 | trim | length }} {{ [3.0] | string }}", "3.0 3 [3.0]"},
		{"{{ '{} {}'.format(1.5 + 1.5, 2) }} {{ 'aa' | replace('a', 1.0) }} {{ [1, 2] | join(0.0) }}", "3.0 2 1.01.0 10.02"},
		{"{{ [0.5, 1] | join(', ') }} {{ {'a': 0.5} | tojson }}", "0.5, 1 {\"a\": 0.5}"},
		{"{% set x = 3.0 %}{% set s = 'v' ~ x %}{{ s }} {{ x + 1 }} {{ x == 3 }} {{ x | int }}", "v3.0 4.0 True 3"},
		{"{% macro f(x=-1.0) %}{{ x ~ '' }}{% endmacro %}{{ f() }} {{ f(x=2.0) }}", "-1.0 2.0"},
	})
}

func TestArithmeticKeepsPythonsTypes(t *testing.T) {
	wantRendered(t, [][2]string{
		{"{{ 2 ** 3 }} {{ 2.0 ** 3 }} {{ 2 ** -1 }} {{ 2 ** 3 ** 2 }}", "8 8.0 0.5 64"},
		{"{{ 7 // 2 }} {{ -7 // 2 }} {{ 7.0 // 2 }} {{ 1 // 0.1 }}", "3 -4 3.0 9.0"},
		{"{{ 7 % 2 }} {{ -7 % 3 }} {{ 7 % -3 }} {{ 7.5 % 2 }} {{ 4.0 % 2 }}", "1 2 -2 1.5 0.0"},
		{"{{ 3 | round }} {{ 2.5 | round }} {{ 2.675 | round(2) }} {{ 2.7 | round | int }}", "3 2.0 2.67 3"},
		{"{{ 2.1 | round(method='ceil') }} {{ -0.1 | round(0, 'ceil') }} {{ 2.19 | round(1, 'floor') }}", "3.0 0.0 2.1"},
		{"{% for m in messages if m.role | length % 2 == 0 %}{{ loop.index0 % 2 }}{% endfor %}", "01"},
	})
}

func TestASignBindsTighterThanAFilter(t *testing.T) {
	wantRendered(t, [][2]string{
		{"{{ -2|abs }} {{ -2.0 | abs }} {{ - -2 | abs }} {{ -(2 | abs) }}", "2 2.0 2 -2"},
		{"{{ 1 -2|abs }} {{ 1 - -2|abs }} {{ 3 * -2|abs }} {{ (1) -2|abs }}", "-1 -1 6 -1"},
		{"{{ -1 | string | length }} {{ -(1 + 2) | abs }} {{ -[4][0] | abs }}", "2 3 4"},
		{"{% set d = {'in': 2} %}{{ -d.in | abs }} {{ d.in -1 | abs }}", "2 1"},
		{"{{ [-1|abs, -2|abs] }} {{ 0 if not -1|abs else -3|abs }}", "[1, 2] 3"},
		{"{% if -2|abs == 2 %}a{% endif %}{% set n = -2|abs %}{{ n }}", "a2"},
		{"{{ messages[-1].role }} {{ messages[-1|abs].role }} {{ 'abc'[::-1] }} {{ 'abc'[1:-1] }}", "user user cba b"},
	})
}

func TestNestedDictsDoNotEndATag(t *testing.T) {
	wantRendered(t, [][2]string{
		{"{{ {'a': {'b': 1}} }}", "{'a': {'b': 1}}"},
		{"{{ {'a': {'b': {'c': '}}'}}}}}}", "{'a': {'b': {'c': '}}'}}}}"},
		{"a {{- {'a': {'b': 1}}['a']['b'] -}} b {{ 2 }}", "a1b 2"},
		{"{{ {'a': {}} | tojson }}", "{\"a\": {}}"},
		{"{% set d = {'a': {'b': 1}} %}{{ d.a.b }}", "1"},
	})
}

func TestNonePrintsAndUndefinedDoesNot(t *testing.T) {
	wantRendered(t, [][2]string{
		{"{{ none }} {{ tools }} {{ messages[0].get('name') }} {{ [none] }}", "None None None [None]"},
		{"{{ none ~ 'a' ~ none }} {{ none | string }} {{ none | upper }} {{ none | safe | length }}", "NoneaNone None NONE 4"},
		{"{{ '{}'.format(none) }} {{ 'a' | replace('a', none) }} {{ [1, 2] | join(none) }}", "None None 1None2"},
		{"{{ [none] | tojson }} {{ none | default('a') }} {{ none or '' }}", "[null] None "},
		{"[{{ missing }}{{ messages[0].name }}{{ messages[9] }}{{ 1 if false }}{{ null }}]", "[]"},
		{"[{{ missing ~ '' }}{{ missing | trim }}{{ [missing] | join }}{{ [] | first }}]", "[]"},
		{"{% set null = none %}{{ null }} {{ dict(null=1) }}", "None {'null': 1}"},
		{"{% macro f(x) %}[{{ x }}]{% endmacro %}{{ f() }}{{ f(none) }}", "[][None]"},
	})
}

func TestANumberFindsNoTextKey(t *testing.T) {
	wantRendered(t, [][2]string{
		{"{% set d = {'1': 'a'} %}[{{ d[1] }}{{ d[1.0] }}] {{ d['1'] }} {{ d.get(1) }} {{ d.get(1, 2) + 1 }}", "[] a None 3"},
		{"{{ [4, 5][1] }} {{ [[4, 5]][0][-2] }} {{ 'abc'[3 - 1] }} {{ [4, 5][1:] }} {{ [1] }}", "5 4 c [5] [1]"},
		{"[{{ {'1': 2}.1 }}] {{ messages.1.role }}", "[] user"},
		{"{{ {1 ~ '': 2, 'a' if true else 3: [4, 5][:1]} }}", "{'1': 2, 'a': [4]}"},
	})
}

// Real templates have such code in their branches for tools.
func TestWhatIsNotReachedIsNotRefused(t *testing.T) {
	wantRendered(t, [][2]string{
		{"{% if tools %}{{ tools | map('trim') | list }}{{ {1: 2} }}{% endif %}a", "a"},
	})
}

func TestMapTakesAnAttribute(t *testing.T) {
	wantRendered(t, [][2]string{
		{"{{ messages | map(attribute='role') | join(' ') }}", "system user"},
		{"{{ messages | map(default='-', attribute='name') | join }}", "--"},
	})
}

func TestWhatWouldDifferFromPythonIsRefused(t *testing.T) {
	for template, want := range map[string]string{
		"{{ {'a': [3.0]} | tojson }}":               "tojson of the float 3.0 is not supported",
		"{{ [3.0] | join }}":                        "join of the float 3.0 is not supported",
		"{{ ['a', none] | join }}":                  "join of a value that holds none",
		"{{ [{'a': none}] | join(attribute='a') }}": "join of a value that holds none",
		"{{ ['a'] | map('upper') | list }}":         "map with a filter's name",
		"{% set f = 'trim' %}{{ ['a'] | map(f) }}":  "map with a filter's name",
		"{{ {1: 'a'} }}":                            "key must be a text, and 1 is not",
		"{{ {'a': {'b': 1, 1.5 * 2: 2}} }}":         "key must be a text, and 3.0 is not",
		"{% set k = 2 %}{% set d = {k: 1} %}":       "key must be a text, and 2 is not",
		"{{ {none: 1} }}":                           "key must be a text, and None is not",
		"{{ '%s' % 3.0 }}":                          "% is supported only between numbers",
		"{{ 1 / 0 }}":                               "divides by zero",
		"{{ 3 ** 40 }}":                             "out of range",
		"{{ 25 | round(-1) }}":                      "0 to 15 digits",
		"{{ 2.5 | round(0, 'up') }}":                "common, ceil or floor",
		"{{ 2 * }}":                                 "lacks an operand",
		"{{ {'a': {'b': 1} }}":                      "never closed",
		"{{ 'a }}":                                  "never closed",
		"{% set l = [] %}{{ l.append(l) }}{{ l }}":  "100 levels",
	} {
		_, err := render(template)
		testenv.WantBadInput(t, err, "chat template", want)
	}
}
