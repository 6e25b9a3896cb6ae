package models_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/models"
)

var question = []models.Message{{Role: "user", Content: " Who? {{ x }}"}}

func render(template string, o models.ChatOptions) (string, error) {
	chat, err := models.NewChat(template, "<s>", "</s>")
	if err != nil {
		return "", err
	}
	return chat.Render(question, o)
}

// Each text is what Jinja2 prints with the settings of transformers.
func TestRenderMatchesJinja2(t *testing.T) {
	for template, want := range map[string]string{
		"{{ bos_token }}{{ messages[0].content }}{{ eos_token }}":                           "<s> Who? {{ x }}</s>",
		"{{ messages[0]['role'] }}":                                                         "user",
		"{% if add_generation_prompt %}A:{% endif %}":                                       "A:",
		"{{ tools is none }} {{ strftime_now('%d %b %Y') }}":                                "True 26 Jul 2024",
		"{% if true %}{{ bos_token }}\n{% endif %}":                                         "<s>\n",
		"{% if true %}Name: {{ bos_token }}{%- endif %}":                                    "Name: <s>",
		"a\n  {% if true %}\nb\n  {% endif %}\nc\n":                                         "a\nb\nc",
		"a\r\n  {%+ if true +%}\nb{% endif -%} \n c\n\n":                                    "a\n  \nbc\n",
		"{# it's #}\n\"a\\n\" {{- ' }} \\r\\u00e9\\\\n' }}":                                 "\"a\\n\" }} \ré\\n",
		"{% set b = 2 %}{{ range(b) | list }}{{ range(5, 1, -b) | list }}{{ c }}":           "[0, 1][5, 3]",
		"{{ 'a*' * 2 + 2 * 'b' }} {{ 1 + 2 * -3 * (1 + 1) }} {{ 7 // 2 * 3 % 5 }}":          "a*a*bb -11 4",
		"{% for i in range(1 * 2) %}{% if 2 * i > 1 %}{{ 1.5 * 3 }}{% endif %}{% endfor %}": "4.5",
		"{% raw %}{{ a }}{% endraw %}\nb":                                                   "{{ a }}b",
	} {
		if got, err := render(template, models.ChatOptions{}); got != want || err != nil {
			t.Errorf("%q: got %q, want %q: %v", template, got, want, err)
		}
	}
}

func TestThinkingUnsetIsNotFalse(t *testing.T) {
	for want, thinking := range map[string]*bool{"unset": nil, "True": new(true), "False": new(false)} {
		got, err := render("{{ enable_thinking if enable_thinking is defined else 'unset' }}", models.ChatOptions{Thinking: thinking})
		if got != want {
			t.Errorf("got %q, want %q: %v", got, want, err)
		}
	}
}

func TestRunawayTemplatesAreStopped(t *testing.T) {
	const loop = "{% for i in range(2000) %}"
	for template, want := range map[string]string{
		strings.Repeat("a", 200_000):                                                       "128 KiB",
		"{{ ('ab' * 1000000000000) | length }}":                                            "16 MiB",
		"{% if bos_token * 9999 * 9999 * 9999 %}{% endif %}":                               "16 MiB",
		"{{ range(1000000000000) | length }}":                                              "100000 items",
		loop + loop + "{% endfor %}{% endfor %}":                                           "200000 rounds",
		"{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}":                                  "10000 calls",
		loop + strings.Repeat("a", 50_000) + "{% endfor %}":                                "16 MiB",
		"{% set s = namespace(x='ab') %}" + loop + "{% set s.x = s.x + s.x %}{% endfor %}": "16 MiB",
		"{% set s = namespace(x=[1]) %}" + loop + "{% set s.x = s.x + s.x %}{% endfor %}":  "100000 items",
	} {
		if _, err := render(template, models.ChatOptions{}); !usererr.Is(err) || !strings.Contains(err.Error(), want) || len(err.Error()) > 500 {
			t.Errorf("%.80q: got %.500v, want %q", template, err, want)
		}
	}
}

func TestFaultyTemplates(t *testing.T) {
	for template, want := range map[string]string{
		"":                                      "no chat template",
		"a\n{{ b":                               "line 2: a tag is never closed",
		"{% if true %}":                         "chat template",
		"{% set a, b = 1, 2 %}":                 "several names",
		"{{ pad_token }}":                       "pad_token",
		"{{ raise_exception('no such role') }}": "no such role",
	} {
		if _, err := render(template, models.ChatOptions{}); !usererr.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", template, err, want)
		}
	}
}

const chatML = "{% set s = namespace(text='') %}{% for m in messages %}" +
	"{% set s.text = s.text + '<|im_start|>' + m.role + '\n' + m.content + '<|im_end|>\n' %}{% endfor %}{{ s.text }}<|im_start|>assistant\n\n"

func TestRendersShareNoState(t *testing.T) {
	chat, err := models.NewChat(chatML, "", "")
	if err != nil {
		t.Fatal(err)
	}
	var renders sync.WaitGroup
	for _, text := range strings.Split("abcdefgh", "") {
		renders.Go(func() {
			got, err := chat.Render([]models.Message{{Role: "user", Content: text}}, models.ChatOptions{})
			if got != "<|im_start|>user\n"+text+"<|im_end|>\n<|im_start|>assistant\n" {
				t.Errorf("got %q, %v", got, err)
			}
		})
	}
	renders.Wait()
}

func BenchmarkRender(b *testing.B) {
	chat, _ := models.NewChat(chatML, "", "")
	for b.Loop() {
		if _, err := chat.Render(question, models.ChatOptions{}); err != nil {
			b.Fatal(err)
		}
	}
}
