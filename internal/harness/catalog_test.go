package harness

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/task"
)

func mustParse(t testing.TB, text string) Recipe {
	t.Helper()
	r, err := commonCatalog.Parse(text, Files{})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func bind(r Recipe, model infer.Info, item task.Item) (*Harness, error) {
	return r.Bind(context.Background(), Target{Model: model, Item: item})
}

func writeFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.txt")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestNameHasTheChangedFactorsInOrder(t *testing.T) {
	for text, want := range map[string]string{
		"letter":                                  "letter",
		"generate, tokens=016 ,template=raw":      "generate,template=raw,tokens=16",
		"letter,decide=margin,wording=yesno":      "letter,wording=yesno,decide=margin",
		"letter,template=chat,wording=lettered":   "letter",
		"letter,decide=strict,norm=sum":           "letter",
		"cloze,wording=open,norm=pmi":             "cloze,norm=pmi",
		"cloze,order=all,wording=lettered":        "cloze,wording=lettered,order=all",
		"reason,tokens=auto":                      "reason",
		"reason,tokens=256":                       "reason,tokens=256",
		"reason,tokens=64":                        "reason,tokens=64",
		"helm,shots=2":                            "generate,template=raw,tokens=1,parser=exact,shots=2",
		"ai2-reconstruction":                      "generate,wording=yesno",
		"letter,thinking=off,system=none,shots=1": "letter,shots=1,system=none,thinking=off",
	} {
		if got := mustParse(t, text).Name; got != want {
			t.Errorf("%q is named %q, want %q", text, got, want)
		}
	}
}

func TestBadHarnessNamesItsFault(t *testing.T) {
	for text, want := range map[string]string{
		"":                                 `unknown method ""`,
		"leter":                            `unknown method "leter"`,
		"letter,colour=red":                `unknown factor "colour"`,
		"letter,":                          `unknown factor ""`,
		"letter,template":                  "template has no value",
		"letter,template=raw,template=raw": "given twice",
		"cloze,norm=bytes":                 "want one of sum, token, char, pmi",
		"generate,tokens=0":                "from 1 to",
		"letter,wording=yesnoo":            "or a template file",
		"letter,system=missing.txt":        "missing.txt",
	} {
		_, err := commonCatalog.Parse(text, Files{})
		if !usererr.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want bad input with %q", text, err, want)
		}
	}
}

func TestFactorsThatDoNotGoTogether(t *testing.T) {
	for _, text := range []string{
		"letter,wording=open", "cloze,wording=yesno", "generate,wording=yesno,decide=margin", "letter,decide=margin",
		"letter,norm=pmi", "cloze,order=rotate", "letter,tokens=8", "letter,parser=exact", "reason,shots=1",
		"letter,template=raw,thinking=off", "letter,temperature=1", "generate,samples=4",
	} {
		if _, err := commonCatalog.Parse(text, Files{}); Incompatible(err) == nil || !usererr.Is(err) {
			t.Errorf("%q: got %v, want it refused as senseless", text, err)
		}
	}
}

func TestEveryPresetParses(t *testing.T) {
	for _, preset := range Presets {
		if got := mustParse(t, preset.Name).Name; got != preset.Harness {
			t.Errorf("%s is named %q, want %q", preset.Name, got, preset.Harness)
		}
	}
}

func TestWordingFileIsKnownByItsContent(t *testing.T) {
	path := writeFile(t, "\uFEFF{context}\r\n{question}\r\n{options} \r\n \r")
	before := mustParse(t, "letter,wording="+path)
	if want := "{context}\n{question}\n{options}"; before.WordingText != want {
		t.Errorf("read %q, want %q", before.WordingText, want)
	}
	if err := os.WriteFile(path, []byte("{question} {options}"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := before.Differences(mustParse(t, "letter,wording="+path)); !slices.Equal(got, []string{"wording_text"}) {
		t.Errorf("after an edit the recipes differ in %v", got)
	}
	for text, want := range map[string]string{
		"{question} {choices}": "{choices}", "{context}": "no {question}", "\n": "empty",
		"{ context } {question}": "{ context }", "{{question}}": "{{question}}", `{question}\nAnswer:`: "line breaks",
		"{question}\nA. {ans0}\nB. {ans2}\nC. {ans1}": "{ans2} must have the letter C", "{question} (a) {ans0}": "letter A, not a",
	} {
		if _, err := commonCatalog.Parse("generate,wording="+writeFile(t, text), Files{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("template %q: got %v, want %q", text, err, want)
		}
	}
}

func TestWithParserGivesTheRecipeThatParseWould(t *testing.T) {
	for _, c := range [][3]string{
		{"generate,tokens=8,system=none", "exact", "generate,tokens=8,parser=exact,system=none"},
		{"reason,parser=exact", "default", "reason"},
	} {
		got, err := mustParse(t, c[0]).WithParser(c[1])
		if differences := got.Differences(mustParse(t, c[2])); err != nil || differences != nil {
			t.Errorf("%s with %s: differs in %v, %v", c[0], c[1], differences, err)
		}
	}
}

func FuzzNameParsesToItself(f *testing.F) {
	f.Add("generate,tokens=16,template=raw")
	f.Add("helm, shots=0")
	f.Add("cloze,,norm==")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.ContainsAny(text, `/\`) {
			t.Skip("would name a file outside the test's folder")
		}
		r, err := commonCatalog.Parse(text, Files{Dir: t.TempDir()})
		if err != nil {
			return
		}
		if again := mustParse(t, r.Name).Name; again != r.Name {
			t.Errorf("%q is named %q, and that %q", text, r.Name, again)
		}
	})
}
