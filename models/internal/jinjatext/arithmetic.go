package jinjatext

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/ardanlabs/jinja"
)

// applyOperator is the filter a|fairprobe_apply(operator, b). The library mixes up integers
// and floats, and would repeat a text any number of times before a limit saw the result.
var applyOperator = jinja.NewCallable("apply", func(args []jinja.Value, _ map[string]jinja.Value) (jinja.Value, error) {
	if len(args) != 3 {
		return jinja.Undefined(), errors.New("an operator lacks an operand")
	}
	a, operator, b := args[0], args[1].AsString(), args[2]
	if operator == "*" && b.IsString() {
		a, b = b, a
	}
	x, isNumber := number(a)
	y, isOtherNumber := number(b)
	repeats := operator == "*" && a.IsString() && b.IsInt()
	switch {
	case repeats && float64(len(a.AsString()))*y > maxOutput:
		return jinja.Undefined(), errTooLong
	case repeats:
		return jinja.NewString(strings.Repeat(a.AsString(), int(max(b.AsInt(), 0)))), nil
	case isNumber && isOtherNumber:
		return compute(x, operator, y, !a.IsFloat() && !b.IsFloat())
	case operator == "*":
		return jinja.Undefined(), errors.New("only numbers, or a text and an integer, can be multiplied")
	}
	return jinja.Undefined(), fmt.Errorf("%s is supported only between numbers", operator)
})

// maxExact is where floats begin to skip integers.
const maxExact = 1 << 53

// compute gives Python's result. whole says that both operands are integers.
func compute(x float64, operator string, y float64, whole bool) (jinja.Value, error) {
	var result float64
	switch {
	case operator == "*":
		result = x * y
	case operator == "**":
		result, whole = math.Pow(x, y), whole && y >= 0
	case y == 0:
		return jinja.Undefined(), errors.New("it divides by zero")
	case operator == "/":
		result, whole = x/y, false
	case operator == "%":
		result = remainder(x, y)
	default:
		result = math.Copysign(math.Round((x-remainder(x, y))/y), x/y)
	}
	switch {
	case math.IsNaN(result) || math.IsInf(result, 0) || whole && max(math.Abs(x), math.Abs(y), math.Abs(result)) >= maxExact:
		return jinja.Undefined(), fmt.Errorf("%v %s %v is out of range", x, operator, y)
	case whole:
		return jinja.NewInt(int64(result)), nil
	}
	return jinja.NewFloat(result), nil
}

// remainder has the sign of y, where Go's has that of x.
func remainder(x, y float64) float64 {
	r := math.Mod(x, y)
	if r != 0 && (r < 0) != (y < 0) {
		r += y
	}
	return math.Copysign(r, y)
}

// round stands in for the library's filter, which makes an integer a float, rounds
// ties away from zero and ignores the method.
var round = jinja.NewCallable("round", func(args []jinja.Value, named map[string]jinja.Value) (jinja.Value, error) {
	argument := func(place int, name string, otherwise jinja.Value) jinja.Value {
		if place < len(args) {
			return args[place]
		}
		if value, ok := named[name]; ok {
			return value
		}
		return otherwise
	}
	const mostDigits = 15
	x, isNumber := number(args[0])
	digits, method := argument(1, "precision", jinja.NewInt(0)), argument(2, "method", jinja.NewString("common"))
	if !isNumber || !digits.IsInt() || digits.AsInt() < 0 || digits.AsInt() > mostDigits {
		return jinja.Undefined(), fmt.Errorf("round wants a number, and 0 to %d digits", mostDigits)
	}
	scale := math.Pow10(int(digits.AsInt()))
	switch is := func(name string) bool { return method.Equals(jinja.NewString(name)) }; {
	case is("ceil"):
		return jinja.NewFloat(math.Ceil(x*scale)/scale + 0), nil // Jinja goes through an integer, which has no -0
	case is("floor"):
		return jinja.NewFloat(math.Floor(x*scale)/scale + 0), nil
	case !is("common"):
		return jinja.Undefined(), errors.New("round's method must be common, ceil or floor")
	case !args[0].IsFloat():
		return jinja.NewInt(int64(x)), nil
	}
	rounded, err := strconv.ParseFloat(strconv.FormatFloat(x, 'f', int(digits.AsInt()), 64), 64)
	return jinja.NewFloat(rounded), err
})

func number(v jinja.Value) (float64, bool) {
	switch {
	case v.IsInt():
		return float64(v.AsInt()), true
	case v.IsFloat():
		return v.AsFloat(), true
	case v.IsBool() && v.IsTruthy():
		return 1, true
	}
	return 0, v.IsBool()
}
