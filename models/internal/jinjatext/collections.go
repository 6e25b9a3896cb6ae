package jinjatext

import (
	"errors"
	"fmt"

	"github.com/ardanlabs/jinja"
)

// keyFilter refuses a dict's key that the library would turn into a text.
var keyFilter = jinja.NewCallable("key", func(args []jinja.Value, _ map[string]jinja.Value) (jinja.Value, error) {
	if args[0].IsString() {
		return args[0], nil
	}
	var p printer
	if err := p.print(args[0], 0); err != nil {
		return jinja.Undefined(), err
	}
	return jinja.Undefined(), fmt.Errorf("a dict's key must be a text, and %.40s is not", p.String())
})

// lookupFilter marks a number, since the library looks up d[1] as d['1']. With
// the mark it matches no key, and the library still reads it as a list's index.
var lookupFilter = jinja.NewCallable("lookup", func(args []jinja.Value, _ map[string]jinja.Value) (jinja.Value, error) {
	if x, ok := number(args[0]); ok {
		return jinja.NewString(fmt.Sprintf("%d\x00", int64(x))), nil
	}
	return args[0], nil
})

// refusedMap stands in for map with a filter's name, which the library ignores.
// It fails only when reached, since templates have it in branches for tools.
var refusedMap = jinja.NewCallable("map", func([]jinja.Value, map[string]jinja.Value) (jinja.Value, error) {
	return jinja.Undefined(), errors.New("map with a filter's name is not supported")
})
