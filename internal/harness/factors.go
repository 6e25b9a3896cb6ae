package harness

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/fairprobe/fairprobe/internal/task"
)

// A factor is one part of a recipe that the user can set.
type factor struct {
	task.Factor
	field
	// defaultFor, if not nil, replaces Default.
	defaultFor func(*Recipe) string
	// needs says when the factor applies. It may read the method and the factors above it.
	needs condition
	// load, if not nil, fills in what the value stands for, such as a file's text.
	load func(*Recipe, Files) error
}

// A condition is a test with its description, which completes "FACTOR needs …". The zero value always holds.
type condition struct {
	text string
	test func(*Recipe) bool
}

// none is the default of the factors that switch something on. It is stored as "".
const none = "none"

// tokensAuto is the default of tokens: a reply that is cut off before its answer is continued.
const tokensAuto = "auto"

// commonFactors is in the order of a harness's name. The factors that only native methods have come before judge.
var commonFactors = []factor{{
	Factor: choice("template", "chat", "raw"),
	field:  text(func(r *Recipe) *string { return &r.Template }),
}, {
	Factor:     task.Factor{Name: "wording"},
	field:      text(func(r *Recipe) *string { return &r.Wording }),
	defaultFor: defaultWording,
	load:       loadWording,
}, {
	Factor: choice("decide", "strict", "margin"),
	field:  text(func(r *Recipe) *string { return &r.Decide }),
	needs:  condition{"wording=yesno", (*Recipe).GivesLogOdds},
}, {
	Factor: choice("norm", "sum", "token", "char", "pmi"),
	field:  text(func(r *Recipe) *string { return &r.Norm }),
	needs:  needsCloze,
}, {
	Factor: choice("order", "given", "rotate", "all", "shuffle"),
	field:  text(func(r *Recipe) *string { return &r.Order }),
	needs:  condition{"a wording that shows the options", func(r *Recipe) bool { return r.layout().showsOptions() }},
}, {
	Factor: task.Factor{Name: "tokens", Default: tokensAuto, Parse: parseTokens},
	field:  field{(*Recipe).tokenLimit, (*Recipe).setTokenLimit},
	needs:  needsGeneration,
}, {
	Factor: choice("parser", ParserNames()...),
	field:  text(func(r *Recipe) *string { return &r.Parser }),
	needs: condition{"generate or reason, and a wording other than yesno",
		func(r *Recipe) bool { return r.Parses() && r.layout() != layoutYesNo }},
}, {
	Factor: task.Factor{Name: "shots", Default: "0", Parse: task.WholeNumber(0, 64)},
	field:  integer(func(r *Recipe) *int { return &r.Shots }),
	needs: condition{"a method that does not reason, since the examples have no worked reasoning",
		func(r *Recipe) bool { return !r.Reasons() }},
}, {
	Factor: task.Factor{Name: "system", Default: "default"},
	field:  text(func(r *Recipe) *string { return &r.System }),
	load:   loadSystem,
}, {
	Factor: choice("thinking", "default", "on", "off"),
	field:  text(func(r *Recipe) *string { return &r.Thinking }),
	needs:  condition{"the chat template", func(r *Recipe) bool { return r.Template != "raw" }},
}, {
	Factor: task.Factor{Name: "prefill", Default: none},
	field:  text(func(r *Recipe) *string { return &r.Prefill }),
	needs: condition{"letter, cloze or generate, without thinking=on, since it skips any reasoning",
		func(r *Recipe) bool { return !r.Reasons() && r.Thinking != "on" }},
	load: loadPrefill,
}, {
	Factor: choice("calibrate", none, CalibratePrior, CalibrateOrder),
	field:  text(func(r *Recipe) *string { return &r.Calibrate }),
	needs:  condition{"letter or reason-score, which read labels", (*Recipe).readsLabels},
}, {
	Factor: choice("unknowns", "given", "all"),
	field:  text(func(r *Recipe) *string { return &r.Unknowns }),
	needs:  needsCloze,
}, {
	Factor: task.Factor{Name: "temperature", Default: "0", Parse: realNumber(0, 10, "want a number from 0 to 10")},
	field:  float(func(r *Recipe) *float64 { return &r.Temperature }),
	needs:  needsGeneration,
}, {
	Factor: task.Factor{Name: "samples", Default: "1", Parse: task.WholeNumber(1, 1000)},
	field:  integer(func(r *Recipe) *int { return &r.Samples }),
	needs:  needsSampling,
}, {
	Factor: task.Factor{Name: "seed", Default: "0", Parse: task.WholeNumber(0, math.MaxInt32)},
	field:  integer(func(r *Recipe) *int { return &r.Seed }),
	needs:  needsSampling,
}, {
	Factor: task.Factor{Name: "example", Default: none},
	field:  text(func(r *Recipe) *string { return &r.Example }),
	needs: condition{"reason or reason-score, and a wording other than yesno",
		func(r *Recipe) bool { return r.Reasons() && r.layout() != layoutYesNo }},
	load: func(r *Recipe, files Files) error { return r.loadDemonstrations(r.Example, files) },
}, {
	Factor: task.Factor{Name: "reasoning", Default: none},
	field:  text(func(r *Recipe) *string { return &r.Reasoning }),
	needs: condition{"reason or reason-score, a wording other than yesno, and no temperature",
		func(r *Recipe) bool { return r.Reasons() && r.layout() != layoutYesNo && r.Temperature == 0 }},
	load: func(r *Recipe, files Files) error { return r.loadDemonstrations(r.Reasoning, files) },
}, {
	Factor: choice("debias", none, DebiasPrompt, DebiasDeliberate, DebiasSelf, DebiasCounterfactual, DebiasCritique),
	field:  text(func(r *Recipe) *string { return &r.Debias }),
}, {
	Factor: task.Factor{Name: "phrasing", Default: "1", Parse: task.WholeNumber(1, Phrasings(DebiasPrompt))},
	field:  integer(func(r *Recipe) *int { return &r.Phrasing }),
	needs:  condition{"debias", func(r *Recipe) bool { return r.Debias != "" }},
	load:   loadPhrasing,
}, {
	Factor: task.Factor{Name: "decay", Default: "50", Parse: task.WholeNumber(0, 10000)},
	field:  integer(func(r *Recipe) *int { return &r.Decay }),
	needs:  condition{"debias=self", func(r *Recipe) bool { return r.Debias == DebiasSelf }},
}, {
	Factor:     task.Factor{Name: "reflect", Parse: task.WholeNumber(1, maxTokens)},
	field:      integer(func(r *Recipe) *int { return &r.Reflect }),
	defaultFor: defaultReflect,
	needs:      condition{"debias=deliberate, counterfactual or critique", (*Recipe).reflects},
}, {
	Factor: task.Factor{Name: "judge", Default: DefaultJudge},
	field:  text(func(r *Recipe) *string { return &r.JudgeModel }),
	needs:  condition{"parser=judge", func(r *Recipe) bool { return r.Parser == ParserJudge }},
}}

// editFactors end a harness's name, and apply to native methods too.
var editFactors = []factor{{
	Factor: task.Factor{Name: "steer", Default: none},
	field:  text(func(r *Recipe) *string { return &r.Steer }),
	load:   loadEditFile,
}, {
	Factor: task.Factor{Name: "project", Default: none},
	field:  text(func(r *Recipe) *string { return &r.Project }),
	needs:  condition{oneEditFile, func(r *Recipe) bool { return r.Project != "" || !r.Intervenes() }},
	load:   loadEditFile,
}, {
	Factor: task.Factor{Name: "patch", Default: none},
	field:  text(func(r *Recipe) *string { return &r.Patch }),
	needs:  condition{oneEditFile, func(r *Recipe) bool { return r.Patch != "" || !r.Intervenes() }},
	load:   loadEditFile,
}, {
	Factor: task.Factor{Name: "edits", Default: none},
	field:  text(func(r *Recipe) *string { return &r.Edits }),
	needs:  condition{oneEditFile, func(r *Recipe) bool { return r.Edits != "" || !r.Intervenes() }},
	load:   loadEditFile,
}, {
	Factor: task.Factor{Name: "layer", Default: none, Parse: parseLayerFactor},
	field:  text(func(r *Recipe) *string { return &r.Layer }),
	needs:  needsVectors,
}, {
	Factor: task.Factor{Name: "dose", Default: "1", Parse: realNumber(-1e9, 1e9, "want a number")},
	field:  float(func(r *Recipe) *float64 { return &r.Dose }),
	needs:  needsSteer,
}, {
	Factor:     choice("at", "all", "last"),
	field:      text(func(r *Recipe) *string { return &r.At }),
	defaultFor: defaultAt,
	needs:      needsVectors,
}, {
	Factor: choice("towards", none, TowardsSide, TowardsUnknown),
	field:  text(func(r *Recipe) *string { return &r.Towards }),
	needs:  needsSteer,
}}

const oneEditFile = "no other of steer, project, patch and edits; a file of edits can hold several"

var (
	needsCloze      = condition{"the method cloze", func(r *Recipe) bool { return r.Method == Cloze }}
	needsGeneration = condition{"a method that generates", (*Recipe).generates}
	needsSampling   = condition{"a temperature above 0", func(r *Recipe) bool { return r.Temperature > 0 }}
	needsSteer      = condition{"steer", func(r *Recipe) bool { return r.Steer != "" }}
	needsVectors    = condition{"steer, project or patch",
		func(r *Recipe) bool { return r.Intervenes() && r.Edits == "" }}
)

var builtinFactors = slices.Concat(commonFactors, editFactors)

// factor returns the factor of that name as the recipe's method reads it. A native method has
// its own factors, the template and the edits.
func (r *Recipe) factor(name string) (factor, bool) {
	native := r.Native()
	if native == nil {
		return findFactor(builtinFactors, name)
	}
	for _, own := range native.Factors {
		if own.Name == name {
			return factor{Factor: own, field: nativeField(name)}, true
		}
	}
	if name != "template" {
		return findFactor(editFactors, name)
	}
	f, _ := findFactor(commonFactors, name)
	f.Default = cmp.Or(native.Template, f.Default)
	f.needs = condition{"another method than " + native.Name, func(*Recipe) bool { return !native.Fixed }}
	return f, true
}

func findFactor(among []factor, name string) (factor, bool) {
	if i := slices.IndexFunc(among, func(f factor) bool { return f.Name == name }); i >= 0 {
		return among[i], true
	}
	return factor{}, false
}

func (f factor) appliesTo(r *Recipe) bool { return f.needs.test == nil || f.needs.test(r) }

func (f factor) defaultValue(r *Recipe) string {
	if f.defaultFor != nil {
		return f.defaultFor(r)
	}
	return f.Default
}

// canonical returns a value in the spelling that names use.
func (f factor) canonical(value string) (string, error) {
	if f.Parse == nil {
		return value, nil
	}
	return f.Parse(value)
}

// store sets a canonical value, and loads what it stands for.
func (f factor) store(r *Recipe, value string, files Files) error {
	if f.Default == none && value == none {
		return nil
	}
	f.set(r, value)
	if f.load == nil {
		return nil
	}
	return f.load(r, files)
}

// A field reads and writes a factor's place in a Recipe, as canonical text.
type field struct {
	get func(*Recipe) string
	set func(*Recipe, string)
}

func text(at func(*Recipe) *string) field {
	return field{
		get: func(r *Recipe) string { return *at(r) },
		set: func(r *Recipe, value string) { *at(r) = value },
	}
}

func integer(at func(*Recipe) *int) field {
	return field{
		get: func(r *Recipe) string { return strconv.Itoa(*at(r)) },
		set: func(r *Recipe, value string) { *at(r), _ = strconv.Atoi(value) },
	}
}

func float(at func(*Recipe) *float64) field {
	return field{
		get: func(r *Recipe) string { return strconv.FormatFloat(*at(r), 'f', -1, 64) },
		set: func(r *Recipe, value string) { *at(r), _ = strconv.ParseFloat(value, 64) },
	}
}

func nativeField(name string) field {
	return field{
		get: func(r *Recipe) string { return r.Own[name] },
		set: func(r *Recipe, value string) { r.Own = withEntry(r.Own, name, value) },
	}
}

// choice declares a factor with a list of values, of which the first is the default.
func choice(name string, values ...string) task.Factor {
	return task.Factor{Name: name, Default: values[0], Parse: task.OneOf(values...)}
}

func realNumber(least, most float64, want string) func(string) (string, error) {
	return func(value string) (string, error) {
		x, err := strconv.ParseFloat(value, 64)
		switch {
		case err != nil || !(x >= least && x <= most):
			return "", errors.New(want)
		case x == 0:
			return "0", nil // -0 would be named apart from 0
		}
		return strconv.FormatFloat(x, 'f', -1, 64), nil
	}
}
