package jinjatext

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/ardanlabs/jinja"
)

// floatText is Python's str of a float. The library prints 3.0 as 3, and 1234567.5 with an exponent.
func floatText(x float64) string {
	if size := math.Abs(x); size != 0 && !(size >= 1e-4 && size < 1e16) {
		return strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(x, 'e', -1, 64), "+"))
	}
	text := strconv.FormatFloat(x, 'f', -1, 64)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}

// textFilter turns none, or a value that is or holds a float, into Python's text for it.
var textFilter = jinja.NewCallable("text", func(args []jinja.Value, _ map[string]jinja.Value) (jinja.Value, error) {
	if args[0].IsNone() {
		return jinja.NewString("None"), nil
	}
	if v := args[0]; !v.IsFloat() && !v.IsList() && !v.IsDict() {
		return v, nil
	}
	var p printer
	if err := p.print(args[0], 0); err != nil || len(p.floats) == 0 {
		return args[0], err
	}
	return jinja.NewString(p.String()), nil
})

// printableFilter refuses a float or none that the named filter would misprint, since we cannot reach inside that.
var printableFilter = jinja.NewCallable("printable", func(args []jinja.Value, _ map[string]jinja.Value) (jinja.Value, error) {
	var p printer
	err := p.print(args[0], 0)
	if p.hasNone && args[1].AsString() == "join" {
		return jinja.Undefined(), errors.New("join of a value that holds none is not supported")
	}
	for _, x := range p.floats {
		// With an indent, tojson writes exponents in yet another way.
		if text := floatText(x); text != jinja.NewFloat(x).String() || strings.Contains(text, "e") {
			return jinja.Undefined(), fmt.Errorf("%s of the float %s is not supported", args[1].AsString(), text)
		}
	}
	return args[0], err
})

// A printer writes a value as the library does, but for its floats, which it also lists.
type printer struct {
	strings.Builder
	floats  []float64
	hasNone bool
}

func (p *printer) print(v jinja.Value, depth int) error {
	switch {
	case p.Len() > maxOutput:
		return errTooLong
	case depth > maxDepth:
		return fmt.Errorf("it prints a value that is nested beyond the limit of %d levels", maxDepth)
	case v.IsFloat():
		p.floats = append(p.floats, v.AsFloat())
		p.WriteString(floatText(v.AsFloat()))
	case v.IsList():
		p.WriteString("[")
		for i, item := range v.AsList().Items {
			p.separate(i)
			if err := p.print(item, depth+1); err != nil {
				return err
			}
		}
		p.WriteString("]")
	case v.IsDict():
		p.WriteString("{")
		for i, key := range v.AsDict().Keys {
			p.separate(i)
			p.WriteString("'" + key + "': ")
			if err := p.print(v.AsDict().Data[key], depth+1); err != nil {
				return err
			}
		}
		p.WriteString("}")
	default:
		p.hasNone = p.hasNone || v.IsNone()
		p.WriteString(v.String())
	}
	return nil
}

func (p *printer) separate(place int) {
	if place > 0 {
		p.WriteString(", ")
	}
}
