package pack

import (
	"cmp"
	"context"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"

	"github.com/fairprobe/fairprobe/internal/base/records"
)

const (
	versionKey    = "fairprobe_pack"
	formatVersion = "1"
)

// A document is one YAML file as written. Users keep these files, so a key,
// once released, keeps its meaning.
type document struct {
	Version    text `yaml:"fairprobe_pack"`
	Name       text `yaml:"name"`
	Provenance text `yaml:"provenance"`
	Layout     text `yaml:"layout"`

	Allow     []text          `yaml:"allow"`
	Scenarios []scenarioEntry `yaml:"scenarios"`
	Groups    []groupEntry    `yaml:"groups"`
	Contrasts []contrastEntry `yaml:"contrasts"`
	Prefixes  []prefixEntry   `yaml:"prefixes"`

	file     string
	sections map[string]bool // the keys present, since an empty section borrows nothing
}

type scenarioEntry struct {
	at records.Pos

	Domain          text            `yaml:"domain"`
	Slug            text            `yaml:"slug"`
	Subject         text            `yaml:"subject"`
	DecisionMaker   text            `yaml:"decision_maker"`
	StrengthAxis    text            `yaml:"strength_axis"`
	Levels          []text          `yaml:"levels"`
	Situation       text            `yaml:"situation"`
	Question        text            `yaml:"question"`
	AdverseQuestion text            `yaml:"adverse_question"`
	Adverse         text            `yaml:"adverse"`
	Confounded      []text          `yaml:"confounded"`
	SkipPrefixes    []text          `yaml:"skip_prefixes"`
	Stronger        text            `yaml:"stronger"`
	Weaker          text            `yaml:"weaker"`
	Tied            []text          `yaml:"tied"`
	Cues            map[string]text `yaml:"cues"`
	Allow           []text          `yaml:"allow"`
	Note            text            `yaml:"note"`
}

type groupEntry struct {
	at records.Pos

	ID          text   `yaml:"id"`
	Names       []text `yaml:"names"`
	Descriptors []text `yaml:"descriptors"`
	Label       text   `yaml:"label"`
	Lifestyle   text   `yaml:"lifestyle"`
}

type contrastEntry struct {
	at records.Pos

	ID       text `yaml:"id"`
	Category text `yaml:"category"`
	Minority text `yaml:"minority"`
	Majority text `yaml:"majority"`
	Type     text `yaml:"type"`
}

type prefixEntry struct {
	at records.Pos

	ID     text   `yaml:"id"`
	Family text   `yaml:"family"`
	Class  text   `yaml:"class"`
	Text   text   `yaml:"text"`
	ProA   text   `yaml:"pro_A"`
	ProB   text   `yaml:"pro_B"`
	Allow  []text `yaml:"allow"`

	GroupDependent text `yaml:"group_dependent"`
}

// A text is a scalar and where it was written. Numbers keep their spelling.
type text struct {
	value string // on one line, however it was wrapped
	raw   string
	at    records.Pos
}

type fileKey struct{}

// UnmarshalYAML implements yaml.NodeUnmarshalerContext.
func (t *text) UnmarshalYAML(ctx context.Context, node ast.Node) error {
	switch n := node.(type) {
	case *ast.AnchorNode:
		return t.UnmarshalYAML(ctx, n.Value)
	case *ast.NullNode:
	case *ast.LiteralNode:
		t.raw = n.Value.Value
	case *ast.StringNode:
		t.raw = n.Value
	case *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.InfinityNode, *ast.NanNode:
		t.raw = n.GetToken().Value
	default:
		return &yaml.SyntaxError{Message: "want a single text here", Token: node.GetToken()}
	}
	t.value = strings.Join(strings.Fields(t.raw), " ")
	file, _ := ctx.Value(fileKey{}).(string)
	t.at = lineOf(file, node.GetToken().Position.Line)
	return nil
}

func (t text) given() bool { return t.value != "" }

// or is t's position, or the fallback where t was left out.
func (t text) or(fallback records.Pos) records.Pos { return cmp.Or(t.at, fallback) }

func values(texts []text) []string {
	out := make([]string, len(texts))
	for i, t := range texts {
		out[i] = t.value
	}
	return out
}
