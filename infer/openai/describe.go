package openai

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/infer/internal/remote"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

type servedModel struct {
	ID string `json:"id"`
	// vLLM's own.
	Context int    `json:"max_model_len"`
	Root    string `json:"root"` // the model behind an alias
	// llama-server's own.
	Meta struct {
		Size int64 `json:"size"`
	} `json:"meta"`
}

// String holds what tells two models of one name apart.
func (m servedModel) String() string {
	text := m.ID
	if m.Root != "" {
		text += " from " + m.Root
	}
	if m.Meta.Size > 0 {
		text += fmt.Sprintf(" of %d bytes", m.Meta.Size)
	}
	return text
}

// describe fills in what the server says of itself.
func (c *Client) describe(ctx context.Context) error {
	var ollama struct{ Version string }
	var tags struct{ Models []struct{} }
	if c.get(ctx, "/api/version", &ollama) == nil && ollama.Version != "" && c.get(ctx, "/api/tags", &tags) == nil {
		return usererr.Errorf("%s is an Ollama server, whose OpenAI routes put every prompt in a template; "+
			"set OLLAMA_HOST to it, and use --model ollama:NAME", c.options.URL)
	}
	model, err := c.chooseModel(ctx)
	if err != nil {
		return err
	}
	c.options.Model = model.ID
	c.guard = remote.NewModelGuard(c.options.URL, model.String(), func(ctx context.Context) (string, error) {
		now, err := c.chooseModel(ctx)
		if err == nil && now.String() == model.String() {
			if how := c.prober().Recheck(ctx, c.info.Fingerprint); how != "" {
				return "other weights: " + how, nil
			}
		}
		return now.String(), err
	})
	c.info = infer.Info{
		Name: model.ID, Precision: "precision unknown",
		Runtime: "an OpenAI-style server", Device: c.options.URL, Context: model.Context,
		ChatTemplate: infer.UnknownTemplate("the server does not show it"),
	}
	// These tell two models of one name apart even where the fingerprint cannot.
	if model.Root != "" && model.Root != model.ID {
		c.info.Name += " = " + model.Root
	}
	if model.Meta.Size > 0 {
		c.info.Precision = fmt.Sprintf("%d bytes", model.Meta.Size)
	}
	for _, describe := range []func(context.Context) error{c.describeLlamaServer, c.describeVLLM} {
		if err := describe(ctx); err != nil || c.dialect != plain {
			return err
		}
	}
	return nil
}

func (c *Client) chooseModel(ctx context.Context) (servedModel, error) {
	var list struct{ Data []servedModel }
	if err := c.get(ctx, "/v1/models", &list); isRefusal(err) && c.options.Model != "" {
		return servedModel{ID: c.options.Model}, nil
	} else if err != nil {
		return servedModel{}, fmt.Errorf("listing the server's models: %w", err)
	}
	var names []string
	for _, model := range list.Data {
		if model.ID == c.options.Model || c.options.Model == "" && len(list.Data) == 1 {
			return model, nil
		}
		names = append(names, model.ID)
	}
	if len(names) == 0 {
		return servedModel{}, usererr.Errorf("%s lists no models", c.options.URL)
	}
	problem := "has several models"
	if c.options.Model != "" {
		problem = fmt.Sprintf("has no model %q", c.options.Model)
	}
	return servedModel{}, usererr.Errorf("%s %s; name one as %[1]s#NAME, from %[3]s",
		c.options.URL, problem, strings.Join(names, ", "))
}

// isRefusal tells a server that lacks something from one that cannot be reached
// or is overloaded, which must not pass for a less able one.
func isRefusal(err error) bool {
	return usererr.Is(err) || errors.As(err, new(*infer.Error))
}

// ignoreRefusal returns err, unless it only shows that the server lacks something.
func ignoreRefusal(err error) error {
	if isRefusal(err) {
		return nil
	}
	return err
}

// fallbackTemplate begins the ChatML that llama-server shows for a model without a template.
const fallbackTemplate = "{%- for message in messages -%}\n  {{- '<|im_start|>' + message.role + '\n' + message.content + '<|im_end|>\n' -}}\n{%- endfor -%}"

func (c *Client) describeLlamaServer(ctx context.Context) error {
	var props struct {
		Settings struct {
			Context int `json:"n_ctx"`
		} `json:"default_generation_settings"`
		Slots        int    `json:"total_slots"`
		ChatTemplate string `json:"chat_template"`
		Start        string `json:"bos_token"`
		End          string `json:"eos_token"`
		Build        string `json:"build_info"`
	}
	if err := c.get(ctx, "/props?model="+url.QueryEscape(c.options.Model), &props); err != nil || props.Slots == 0 {
		return ignoreRefusal(err)
	}
	c.dialect, c.options.Parallel = llamaServer, cmp.Or(c.options.Parallel, props.Slots)
	c.info.Runtime, c.info.Context = "llama-server "+props.Build, props.Settings.Context
	c.info.StartToken, c.info.EndToken = props.Start, props.End
	if strings.HasPrefix(props.ChatTemplate, fallbackTemplate) {
		c.info.ChatTemplate = infer.UnknownTemplate(
			"llama-server shows only the ChatML that it makes up for a model without one")
	} else if props.ChatTemplate != "" {
		c.info.ChatTemplate = props.ChatTemplate
	}
	return c.findBOS(ctx)
}

func (c *Client) describeVLLM(ctx context.Context) error {
	c.dialect = vLLM
	if _, _, err := c.tokenize(ctx, "Hello", false); err != nil {
		c.dialect = plain
		return ignoreRefusal(err)
	}
	var about struct{ Version string }
	if err := ignoreRefusal(c.get(ctx, "/version", &about)); err != nil {
		return err
	} else if about.Version != "" {
		c.info.Runtime = "vLLM " + about.Version
	}
	if err := c.findBOS(ctx); err != nil {
		return err
	}
	template, err := remote.LearnTemplate(func(messages []remote.Message) (string, error) {
		return c.render(ctx, messages)
	})
	if err != nil {
		template = infer.UnknownTemplate("it could not be learnt from the server: " + err.Error())
	}
	c.info.ChatTemplate = template
	return ctx.Err()
}

// findBOS tests whether the tokenizer puts a BOS token before plain text.
func (c *Client) findBOS(ctx context.Context) error {
	bare, _, err := c.tokenize(ctx, "Hello", false)
	if err != nil {
		return err
	}
	full, _, err := c.tokenize(ctx, "Hello", true)
	if err != nil {
		return err
	}
	added := slices.Index(full, bare[0])
	c.info.AddStart = added > 0
	if c.info.AddStart && c.dialect == vLLM {
		c.info.StartToken, err = c.spell(ctx, full[:added])
	}
	if err == nil && c.info.AddStart && c.info.StartToken == "" {
		err = usererr.Errorf("%s adds a BOS token that it does not name", c.options.URL)
	}
	return err
}
