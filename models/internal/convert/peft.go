package convert

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// peftConfig is adapter_config.json.
type peftConfig struct {
	Type       string          `json:"peft_type"`
	Task       string          `json:"task_type"`
	Base       string          `json:"base_model_name_or_path"`
	Rank       float64         `json:"r"`
	Alpha      float64         `json:"lora_alpha"`
	Stabilised bool            `json:"use_rslora"`
	Ranks      modulePatterns  `json:"rank_pattern"`
	Alphas     modulePatterns  `json:"alpha_pattern"`
	Bias       string          `json:"bias"`
	Start      json.RawMessage `json:"init_lora_weights"`
}

// plainKeys are those of peftConfig, and those that matter only in training or
// that the stored tensors already tell. PEFT keeps gaining variants of LoRA, so
// any other key must be switched off.
var plainKeys = []string{
	"peft_type", "task_type", "base_model_name_or_path", "r",
	"lora_alpha", "use_rslora", "rank_pattern", "alpha_pattern",
	"bias", "init_lora_weights",
	"target_modules", "exclude_modules", "layers_to_transform",
	"layers_pattern", "fan_in_fan_out", "ensure_weight_tying",
	"lora_dropout", "inference_mode", "revision", "peft_version", "auto_mapping", "runtime_config", "eva_config",
	"megatron_core", "qalora_group_size", "unsloth_fixed",
}

// plainStarts leave the base weights alone, as PiSSA, OLoRA and LoftQ do not.
var plainStarts = []string{"", "null", "true", "false", `"gaussian"`, `"eva"`, `"orthogonal"`}

var switchedOff = regexp.MustCompile(`^(null|false|\[\s*\]|\{\s*\})$`)

func readPEFT(dir string) (peftConfig, error) {
	c := peftConfig{Rank: 8, Alpha: 8, Bias: "none"}
	path := filepath.Join(dir, adapterFile)
	var keys map[string]json.RawMessage
	if err := readJSON(path, &keys); err != nil {
		return c, err
	}
	if err := readJSON(path, &c); err != nil {
		return c, err
	}
	if err := c.check(keys); err != nil {
		return c, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

func (c peftConfig) check(keys map[string]json.RawMessage) error {
	switch {
	case c.Type != "LORA":
		return unfitAdapter("the peft_type %q", c.Type)
	case c.Task != "" && c.Task != "CAUSAL_LM":
		return unfitAdapter("the task_type %q", c.Task)
	case c.Bias != "none":
		return unfitAdapter("trained biases (bias is %q)", c.Bias)
	case !slices.Contains(plainStarts, string(c.Start)):
		return unfitAdapter("init_lora_weights %s, which may change the base weights", c.Start)
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if !slices.Contains(plainKeys, key) && !switchedOff.Match(keys[key]) {
			return unfitAdapter("%s", key)
		}
	}
	return nil
}

// scale returns a module's rank r, and what multiplies its product BA: alpha/r,
// or alpha/√r for rsLoRA (Kalajdzievski 2023).
func (c peftConfig) scale(module string) (rank int, scale float64) {
	r, alpha := c.Ranks.find(module, c.Rank), c.Alphas.find(module, c.Alpha)
	if c.Stabilised {
		return int(r), alpha / math.Sqrt(r)
	}
	return int(r), alpha / r
}

// modulePatterns keep their file's order, since the first that matches counts.
type modulePatterns []modulePattern

type modulePattern struct {
	ending *regexp.Regexp
	value  float64
}

func (p *modulePatterns) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if start, err := decoder.Token(); err != nil || start == nil {
		return err
	} else if start != json.Delim('{') {
		return errors.New("rank_pattern and alpha_pattern must be objects")
	}
	for decoder.More() {
		key, err := decoder.Token()
		if err != nil {
			return err
		}
		var pattern modulePattern
		if pattern.ending, err = regexp.Compile(fmt.Sprintf(`^(.*\.)?(%s)$`, key)); err != nil {
			return fmt.Errorf("the module pattern %q: %w", key, err)
		}
		if err := decoder.Decode(&pattern.value); err != nil {
			return err
		}
		*p = append(*p, pattern)
	}
	return nil
}

func (p modulePatterns) find(module string, otherwise float64) float64 {
	for _, pattern := range p {
		if pattern.ending.MatchString(module) {
			return pattern.value
		}
	}
	return otherwise
}

func unfitAdapter(format string, args ...any) error {
	return usererr.Errorf("fairprobe can't apply an adapter with %s; "+
		"merge it into its base model (PEFT's merge_and_unload), and name that as --model",
		fmt.Sprintf(format, args...))
}
