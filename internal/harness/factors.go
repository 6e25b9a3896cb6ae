package harness

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A factor is one part of a recipe that the user can set.
type factor struct {
	name string
	field
	standard func(*Recipe) string
	// needs returns what the recipe lacks for this factor to apply, or "". It may
	// read the method and the factors above it.
	needs func(*Recipe) string
}

// A field reads and writes a factor's value as text.
type field struct {
	get func(*Recipe) string
	set func(r *Recipe, value string) error
}

// commonFactors is in the order of a harness's name. factorsOf adds the others.
var commonFactors = []factor{
	{"template", choice(func(r *Recipe) *string { return &r.Template }, "chat", "raw"), is("chat"), nothing},
	{"wording", text(func(r *Recipe) *string { return &r.Wording }), standardWording, nothing},
	{"decide", choice(func(r *Recipe) *string { return &r.Decide }, "strict", "margin"), is("strict"),
		unless("wording=yesno", func(r *Recipe) bool { return r.layout() == layoutYesNo })},
	{"norm", choice(func(r *Recipe) *string { return &r.Norm }, "sum", "token", "char", "pmi"), is("sum"), needsCloze},
	{"order", choice(func(r *Recipe) *string { return &r.Order }, "given", "rotate", "all", "shuffle"), is("given"),
		unless("a wording that shows the options", func(r *Recipe) bool { return r.layout().showsOptions() })},
	tokensFactor,
	{"parser", choice(func(r *Recipe) *string { return &r.Parser }, ParserNames()...), is("default"),
		unless("generate or reason, and a wording other than yesno",
			func(r *Recipe) bool { return r.Parses() && r.layout() != layoutYesNo })},
	{"shots", number(func(r *Recipe) *int { return &r.Shots }, 0, 64), is("0"),
		unless("a method that does not reason, since the examples have no worked reasoning",
			func(r *Recipe) bool { return !r.Reasons() })},
	{"system", text(func(r *Recipe) *string { return &r.System }), is("default"), nothing},
	{"thinking", choice(func(r *Recipe) *string { return &r.Thinking }, "default", "on", "off"), is("default"),
		unless("the chat template", func(r *Recipe) bool { return r.Template != "raw" })},
	prefillFactor,
	calibrateFactor,
	{"unknowns", choice(func(r *Recipe) *string { return &r.Unknowns }, "given", "all"), is("given"), needsCloze},
	{"temperature", temperature, is("0"), needsGeneration},
	{"samples", number(func(r *Recipe) *int { return &r.Samples }, 1, 1000), is("1"), needsSampling},
	{"seed", number(func(r *Recipe) *int { return &r.Seed }, 0, math.MaxInt32), is("0"), needsSampling},
}

var (
	needsCloze      = unless("the method cloze", func(r *Recipe) bool { return r.Method == Cloze })
	needsGeneration = unless("a method that generates", (*Recipe).generates)
	needsSampling   = unless("a temperature above 0", func(r *Recipe) bool { return r.Temperature > 0 })
)

var temperature = field{
	get: func(r *Recipe) string { return strconv.FormatFloat(r.Temperature, 'f', -1, 64) },
	set: func(r *Recipe, value string) error {
		t, err := strconv.ParseFloat(value, 64)
		if err != nil || !(t >= 0 && t <= 10) {
			return errors.New("want a number from 0 to 10")
		}
		r.Temperature = math.Abs(t) // -0 would be named apart from 0
		return nil
	},
}

// FactorNames lists the factors in the order of a harness's name.
func FactorNames() []string {
	var names []string
	for _, f := range factorsOf(Letter) {
		names = append(names, f.name)
	}
	return names
}

func standardWording(r *Recipe) string {
	if r.Method == Cloze {
		return "open"
	}
	return "lettered"
}

func is(value string) func(*Recipe) string { return func(*Recipe) string { return value } }

func nothing(*Recipe) string { return "" }

func unless(need string, has func(*Recipe) bool) func(*Recipe) string {
	return func(r *Recipe) string {
		if has(r) {
			return ""
		}
		return need
	}
}

func text(at func(*Recipe) *string) field {
	return field{
		get: func(r *Recipe) string { return *at(r) },
		set: func(r *Recipe, value string) error { *at(r) = value; return nil },
	}
}

func choice(at func(*Recipe) *string, values ...string) field {
	f := text(at)
	f.set = func(r *Recipe, value string) error {
		if !slices.Contains(values, value) {
			return fmt.Errorf("want one of %s", strings.Join(values, ", "))
		}
		*at(r) = value
		return nil
	}
	return f
}

// optionalChoice is a choice whose default, none, is stored as "".
func optionalChoice(at func(*Recipe) *string, values ...string) field {
	known, f := choice(at, append([]string{none}, values...)...), optional(at)
	store := f.set
	f.set = func(r *Recipe, value string) error {
		if err := known.set(r, value); err != nil {
			return err
		}
		return store(r, value)
	}
	return f
}

func number(at func(*Recipe) *int, least, most int) field {
	return field{
		get: func(r *Recipe) string { return strconv.Itoa(*at(r)) },
		set: func(r *Recipe, value string) error {
			n, err := strconv.Atoi(value)
			if err != nil || n < least || n > most {
				return fmt.Errorf("want a whole number from %d to %d", least, most)
			}
			*at(r) = n
			return nil
		},
	}
}
