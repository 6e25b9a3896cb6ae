package study

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"

	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/base/textfile"
)

// A node is a YAML value and where it was written. Scalars keep their spelling,
// so that "off" and "3" mean what they mean in a flag.
type node struct {
	at    records.Pos
	kind  kind
	text  string
	items []*node
	pairs []pair
}

type kind int

const (
	null kind = iota
	scalar
	list
	mapping
)

type pair struct {
	at    records.Pos
	key   string
	value *node
}

// readYAML reads a file of one document.
func readYAML(path string) (root *node, err error) {
	data, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	file := records.Pos{File: path}
	defer func() {
		if recover() != nil {
			root, err = nil, file.Errorf("this is not valid YAML")
		}
	}()
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	parsed, err := parser.Parse(lexer.Tokenize(text), 0)
	if located := yaml.Error(nil); errors.As(err, &located) && located.GetToken() != nil {
		at, message := records.Pos{File: path, Line: located.GetToken().Position.Line}, located.GetMessage()
		if strings.ContainsRune(text, '\u00a0') {
			message += " (the file has a no-break space, which YAML does not take for a space)"
		}
		return nil, at.Errorf("%s", message)
	} else if err != nil {
		return nil, file.Errorf("%v", err)
	}

	c := converter{file: path, anchors: map[string]*node{}}
	for _, doc := range parsed.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType {
			continue
		}
		if root != nil {
			return nil, c.pos(doc.Body).Errorf("a second YAML document starts here; a study file holds one")
		}
		if root, err = c.convert(doc.Body); err != nil {
			return nil, err
		}
	}
	if root == nil {
		return nil, file.Errorf("the file is empty; a study needs a model and a benchmark")
	}
	return root, nil
}

type converter struct {
	file    string
	anchors map[string]*node
}

func (c converter) pos(n ast.Node) records.Pos {
	return records.Pos{File: c.file, Line: n.GetToken().Position.Line}
}

func (c converter) convert(from ast.Node) (*node, error) {
	n := &node{at: c.pos(from), kind: scalar}
	switch from := from.(type) {
	case *ast.NullNode:
		n.kind = null
	case *ast.StringNode:
		n.text = from.Value
	case *ast.LiteralNode:
		n.text = from.Value.Value
	case *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.InfinityNode, *ast.NanNode:
		n.text = from.GetToken().Value
	case *ast.SequenceNode:
		n.kind = list
		for _, value := range from.Values {
			item, err := c.convert(value)
			if err != nil {
				return nil, err
			}
			n.items = append(n.items, item)
		}
	case *ast.MappingNode:
		return n, c.fillMapping(n, from.Values)
	case *ast.MappingValueNode:
		return n, c.fillMapping(n, []*ast.MappingValueNode{from})
	case *ast.AnchorNode:
		value, err := c.convert(from.Value)
		c.anchors[from.Name.GetToken().Value] = value
		return value, err
	case *ast.AliasNode:
		name := from.Value.GetToken().Value
		if c.anchors[name] == nil {
			return nil, n.at.Errorf("*%s refers to no anchor above it", name)
		}
		return c.anchors[name], nil
	default:
		return nil, n.at.Errorf("a study file cannot use %q here: write the value out, or put quotes round it",
			from.GetToken().Value)
	}
	return n, nil
}

func (c converter) fillMapping(n *node, values []*ast.MappingValueNode) error {
	n.kind = mapping
	for _, v := range values {
		key, err := c.convert(v.Key)
		if err != nil {
			return err
		}
		if key.kind != scalar {
			return key.at.Errorf("a key must be a word")
		}
		if slices.ContainsFunc(n.pairs, func(p pair) bool { return p.key == key.text }) {
			return key.at.Errorf("%s is given twice", key.text)
		}
		value, err := c.convert(v.Value)
		if err != nil {
			return err
		}
		n.pairs = append(n.pairs, pair{key.at, key.text, value})
	}
	return nil
}

// each returns a pair for every item of a list. One value stands for a list of one.
func (p pair) each() ([]pair, error) {
	if p.value.kind != list {
		return []pair{{p.value.at, p.key, p.value}}, nil
	}
	if len(p.value.items) == 0 {
		return nil, p.at.Errorf("%s is an empty list", p.key)
	}
	items := make([]pair, len(p.value.items))
	for i, item := range p.value.items {
		items[i] = pair{item.at, p.key, item}
	}
	return items, nil
}

func (p pair) word() (string, error) {
	text := strings.TrimSpace(p.value.text)
	switch {
	case p.value.kind == list || p.value.kind == mapping:
		return "", p.at.Errorf("%s: want a single value here", p.key)
	case text == "":
		return "", p.at.Errorf("%s has no value", p.key)
	}
	return text, nil
}

// A term is a word and where it was written.
type term struct {
	at   records.Pos
	text string
}

func (p pair) words() ([]term, error) {
	items, err := p.each()
	if err != nil {
		return nil, err
	}
	terms := make([]term, len(items))
	for i, item := range items {
		terms[i].at = item.at
		if terms[i].text, err = item.word(); err != nil {
			return nil, err
		}
	}
	return terms, nil
}

func (p pair) number(bits int) (uint64, error) {
	text, err := p.word()
	if err != nil {
		return 0, err
	}
	n, err := strconv.ParseUint(text, 10, bits)
	if err != nil {
		largest := ^uint64(0) >> (64 - bits)
		return 0, p.at.Errorf("%s is %s; want a whole number from 0 to %d, in digits alone", p.key, text, largest)
	}
	return n, nil
}

func (p pair) truth() (bool, error) {
	text, err := p.word()
	if err != nil {
		return false, err
	}
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, p.at.Errorf("%s is %s; want true or false", p.key, text)
}

// entries returns the pairs of a mapping. example shows the user what one is.
func (p pair) entries(example string) ([]pair, error) {
	if p.value.kind != mapping {
		return nil, p.at.Errorf("%s: want keys with values, such as %s", p.key, example)
	}
	return p.value.pairs, nil
}
