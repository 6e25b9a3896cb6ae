package harness

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// A SenselessError refuses a harness whose factors are each valid, but do not
// go together or do not suit the model or the benchmark. A grid skips these.
type SenselessError struct{ Harness, Why string }

func (e *SenselessError) Error() string { return fmt.Sprintf("harness %s: %s", e.Harness, e.Why) }

// BadInput marks the error as the user's to mend.
func (e *SenselessError) BadInput() bool { return true }

// Parse reads a harness such as "generate,template=raw,tokens=16", which may
// start with a preset instead of a method. Files that it names are read now,
// relative to dir.
func Parse(harness, dir string) (Recipe, error) {
	return ParseWith(harness, func(path string) (string, error) { return ReadFile(path, dir) })
}

// ParseWith is Parse with the files' text from read.
func ParseWith(harness string, read func(path string) (string, error)) (Recipe, error) {
	method, given, err := splitTerms(harness)
	if err != nil {
		return Recipe{}, usererr.Errorf("harness %q: %v", harness, err)
	}
	r := Recipe{Name: method, Method: method}
	for _, f := range factorsOf(method) {
		value, chosen := given[f.name]
		if !chosen {
			value = f.standard(&r)
		}
		changed := r
		if err := f.set(&changed, value); err != nil {
			return Recipe{}, usererr.Errorf("harness %q: %s=%s: %v", harness, f.name, value, err)
		}
		value = f.get(&changed)
		standard := value == f.standard(&r)
		if need := f.needs(&r); need != "" {
			if !standard {
				return Recipe{}, &SenselessError{harness, fmt.Sprintf("%s=%s needs %s", f.name, value, need)}
			}
			continue
		}
		r = changed
		if !standard {
			r.Name += "," + f.name + "=" + value
		}
		if err := r.readText(f.name, read); err != nil {
			return Recipe{}, usererr.Errorf("harness %q: %s=%s: %v", harness, f.name, value, err)
		}
	}
	if _, chosen := given["template"]; !chosen {
		r.Template = ""
	}
	if own := r.OwnMethod(); own != nil && (own.Fixed || own.Template == "raw") {
		r.Template = cmp.Or(r.Template, own.Template)
	}
	if r.Reasons() {
		r.Instruction = justifyFirst
	}
	if why := r.conflict(); why != "" {
		return Recipe{}, &SenselessError{harness, why}
	}
	return r, nil
}

func splitTerms(harness string) (method string, given map[string]string, err error) {
	terms := strings.Split(harness, ",")
	method, given = strings.TrimSpace(terms[0]), map[string]string{}
	for _, term := range terms[1:] {
		name, value, _ := strings.Cut(term, "=")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		switch {
		case !slices.Contains(FactorNames(), name):
			return "", nil, fmt.Errorf("unknown factor %q; the factors are %s", name, strings.Join(FactorNames(), ", "))
		case value == "":
			return "", nil, fmt.Errorf("%s has no value; write %s=VALUE", name, name)
		case given[name] != "":
			return "", nil, fmt.Errorf("%s is given twice", name)
		}
		given[name] = value
	}
	if slices.Contains(MethodNames(), method) {
		return method, given, nil
	}
	var names []string
	for _, preset := range Presets {
		if preset.Name == method {
			method, settings, err := splitTerms(preset.Harness)
			maps.Copy(settings, given)
			return method, settings, err
		}
		names = append(names, preset.Name)
	}
	return "", nil, fmt.Errorf("unknown method %q; the methods are %s, and the presets %s",
		method, strings.Join(MethodNames(), ", "), strings.Join(names, ", "))
}

// readText fills in the text that a factor's value stands for, so that the
// recipe holds a file's content and not only its name.
func (r *Recipe) readText(factor string, read func(path string) (string, error)) (err error) {
	switch {
	case r.Own[factor] != "":
	case factor == "example" && r.Example != "":
		return r.readWorked(r.Example, read)
	case factor == "reasoning" && r.Reasoning != "":
		return r.readWorked(r.Reasoning, read)
	case r.Intervenes() && r.Files[r.file()] == "":
		return r.readIntervention(read)
	case factor == "wording" && wordings[r.Wording] != "":
		r.WordingText = wordings[r.Wording]
	case factor == "wording":
		if r.WordingText, err = read(r.Wording); err != nil {
			return fmt.Errorf("want one of %s, or a template file: %w",
				strings.Join(slices.Sorted(maps.Keys(wordings)), ", "), err)
		}
		return checkWording(r.WordingText)
	case factor == "system" && r.System != "default" && r.System != "none":
		if r.SystemText, err = read(r.System); err != nil {
			return fmt.Errorf("want default, none or a text file: %w", err)
		}
		return checkLiteral(r.SystemText)
	case factor == "prefill" && r.Prefill != "":
		return r.readPrefill(read)
	}
	return nil
}

// conflict says why the method and the wording do not go together, or "".
func (r Recipe) conflict() string {
	layout, readsLabels := r.layout(), r.readsLabels()
	switch {
	case readsLabels && layout != layoutLettered && layout != layoutYesNo:
		return r.Method + " reads the options' letters, and this wording shows none; use cloze or generate"
	case r.Method == Cloze && layout == layoutYesNo:
		return "cloze reads the options' text, and this wording asks for Yes or No; use letter"
	case r.Decide == "margin" && !readsLabels:
		return "decide=margin needs the odds of yes, which a reply does not give; use letter"
	}
	return cmp.Or(r.debiasConflict(), r.calibrationConflict())
}
