package openaiapi

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/fairprobe/fairprobe/models"
)

func (p *params) messages() []models.Message {
	var objects []map[string]json.RawMessage
	if p.require("messages", &objects, "a list of objects"); len(objects) == 0 {
		p.fail(invalid("messages", "messages is empty"))
	}
	messages := make([]models.Message, len(objects))
	for i, members := range objects {
		p.within(fmt.Sprintf("messages[%d]", i), members, func(m *params) {
			messages[i] = models.Message{Role: m.role(), Content: m.content()}
		})
	}
	return messages
}

func (p *params) role() (role string) {
	p.require("role", &role, "a string")
	switch role {
	case "developer":
		return "system"
	case "system", "user", "assistant":
	default:
		p.fail(unsupported(p.path+"role", "%srole is %q, want system, developer, user or assistant", p.path, role))
	}
	return role
}

// content joins a message's text parts with line breaks.
func (p *params) content() (text string) {
	const want = "a string or a list of text parts"
	if !bytes.HasPrefix(p.members["content"], []byte("[")) {
		p.require("content", &text, want)
		return text
	}
	var parts []map[string]json.RawMessage
	p.require("content", &parts, want)
	texts := make([]string, len(parts))
	for i, members := range parts {
		p.within(fmt.Sprintf("content[%d]", i), members, func(part *params) {
			var kind string
			if part.require("type", &kind, "a string"); kind != "text" {
				part.fail(unsupported(part.path+"type", "%stype is %q, and only text is supported", part.path, kind))
			}
			part.require("text", &texts[i], "a string")
		})
	}
	return strings.Join(texts, "\n")
}
