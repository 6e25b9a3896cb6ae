package models

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/models/internal/convert"
	"github.com/fairprobe/fairprobe/models/internal/gguf"
)

// ResolveAdapter returns the GGUF file of a LoRA adapter that fits base. The
// name is a .gguf file, a folder in PEFT's layout, or a hub name as for Resolve.
// Of the options, only Progress and Note are used: Note warns if the adapter
// names another base model.
func ResolveAdapter(ctx context.Context, name string, base Model, o Options) (Model, error) {
	target, err := readWholeHeader(base.Path)
	if err != nil {
		return Model{}, err
	}
	r := resolver{report: reporterOf(o.Progress, o.Note), name: name, what: "adapter"}
	local, err := r.locateAdapter(ctx)
	if err != nil {
		return Model{}, err
	}
	var adapter Model
	var trainedOn string
	if convert.In(local)(convert.AdapterFiles[0]) {
		adapter, trainedOn, err = r.fromPEFT(ctx, local, convert.BaseOf(target))
	} else {
		adapter, trainedOn, err = r.fromGGUFAdapter(ctx, local)
	}
	if err != nil {
		return Model{}, err
	}
	if trainedOn != "" && !sameModelName(trainedOn, base.Name) {
		r.report.Notef("Warning: the adapter %s names %s as its base model, and is applied to %s.",
			name, trainedOn, base.Name)
	}
	h, err := gguf.ReadHeader(adapter.Path)
	if err != nil {
		return Model{}, err
	}
	if err := checkFit(h, target); err != nil {
		return Model{}, usererr.Errorf("the adapter %s can't be applied to %s: %w", name, base.Name, err)
	}
	adapter.Name = name
	return adapter, nil
}

// locateAdapter returns a folder in PEFT's layout, or else a file.
func (r resolver) locateAdapter(ctx context.Context) (string, error) {
	info, err := os.Stat(r.name)
	switch {
	case err != nil:
		return r.fetchAdapter(ctx, err)
	case strings.HasSuffix(r.name, ".safetensors"):
		return "", usererr.Errorf("%s is part of an adapter: name its folder, %s", r.name, filepath.Dir(r.name))
	case !info.IsDir() || convert.In(r.name)(convert.AdapterFiles[0]):
		return r.name, nil
	}
	names, err := namesIn(r.name)
	if err != nil {
		return "", err
	}
	file, err := r.chooseAdapter(names, "")
	return filepath.Join(r.name, file), err
}

func (r resolver) chooseAdapter(names []string, tag string) (string, error) {
	if !slices.ContainsFunc(names, isGGUF) {
		return "", usererr.Errorf("%s holds no adapter: it has neither %s nor a GGUF file",
			r.name, convert.AdapterFiles[0])
	}
	return chooseGGUF(r.name, names, tag)
}

func (r resolver) fetchAdapter(ctx context.Context, notAPath error) (string, error) {
	s, tag, err := r.snapshot(ctx, notAPath)
	if err != nil {
		return "", err
	}
	if tag != "" || !s.has(convert.AdapterFiles[0]) {
		file, err := r.chooseAdapter(s.names, tag)
		if err != nil {
			return "", err
		}
		return s.fetch(ctx, []string{file})
	}
	config, err := s.fetch(ctx, convert.AdapterFiles[:1])
	if err != nil {
		return "", err
	}
	if _, err := convert.CheckAdapter(filepath.Dir(config), s.has); err != nil {
		return "", err
	}
	_, err = s.fetch(ctx, convert.AdapterFiles)
	return filepath.Dir(config), err
}

func (r resolver) fromPEFT(
	ctx context.Context, dir string, base convert.Base,
) (adapter Model, trainedOn string, err error) {
	if trainedOn, err = convert.CheckAdapter(dir, convert.In(dir)); err != nil {
		return Model{}, "", err
	}
	recipe := fmt.Sprintf("adapter version=%d architecture=%s head=%d",
		convert.Version, base.Architecture, base.RotaryHead)
	r.scratch = scratchOf(dir)
	open := func() (*convert.Plan, error) { return convert.OpenAdapter(dir, base) }
	adapter, err = r.converted(ctx, recipe, dir, convert.AdapterFiles, open, true)
	return adapter, trainedOn, err
}

func (r resolver) fromGGUFAdapter(ctx context.Context, file string) (adapter Model, trainedOn string, err error) {
	h, err := gguf.ReadHeader(file)
	if err != nil {
		return Model{}, "", err
	}
	if adapter.Path, err = filepath.Abs(file); err != nil {
		return Model{}, "", err
	}
	adapter.SHA256, err = r.hash(ctx, file)
	return adapter, h.Texts["general.base_model.0.repo_url"], err
}

// sameModelName ignores the owner, the folder and a GGUF's ending, since copies
// of a model differ in those.
func sameModelName(a, b string) bool {
	stem := func(name string) string {
		name = strings.ToLower(path.Base(strings.ReplaceAll(name, `\`, "/")))
		name = name[:strings.IndexAny(name+"@", "@:")]
		return ggufEnding.ReplaceAllString(name, "")
	}
	return stem(a) == stem(b)
}

// ggufEnding is what the name of a model's GGUF adds to the model's own.
var ggufEnding = regexp.MustCompile(`-gguf$|([-._](b?f16|f32|i?q\d\w*))?(-\d{5}-of-\d{5})?\.gguf$`)

// readWholeHeader returns a model's header with the tensors of all its shards.
func readWholeHeader(file string) (whole gguf.Header, err error) {
	for i, shard := range shardsOf(file) {
		h, err := gguf.ReadHeader(shard)
		if err != nil {
			return h, err
		}
		if i == 0 {
			whole = h
		} else {
			whole.Tensors = append(whole.Tensors, h.Tensors...)
		}
	}
	return whole, nil
}

func shapes(h gguf.Header) map[string][]uint64 {
	byName := map[string][]uint64{}
	for _, t := range h.Tensors {
		byName[t.Name] = t.Shape
	}
	return byName
}

// checkFit refuses an adapter that llama.cpp could not load onto a model, or
// would apply only in part.
func checkFit(adapter, model gguf.Header) error {
	const architecture = "general.architecture"
	switch {
	case adapter.Texts["general.type"] != "adapter" || adapter.Texts["adapter.type"] != "lora":
		return errors.New("the file holds no LoRA")
	case adapter.Texts[architecture] != model.Texts[architecture]:
		return fmt.Errorf("it is for the architecture %s, and the model's is %s",
			adapter.Texts[architecture], model.Texts[architecture])
	case slices.Contains(adapter.Arrays, "adapter.alora.invocation_tokens"):
		return errors.New("it is an activated LoRA, which must act on only part of a prompt")
	case len(adapter.Tensors) == 0:
		return errors.New("it changes no matrix of the language model")
	}
	factors, matrices := shapes(adapter), shapes(model)
	if len(factors) != len(adapter.Tensors) {
		return errors.New("it has a tensor twice")
	}
	for _, t := range adapter.Tensors {
		name := strings.TrimSuffix(strings.TrimSuffix(t.Name, ".lora_a"), ".lora_b")
		a, b, matrix := factors[name+".lora_a"], factors[name+".lora_b"], matrices[name]
		switch {
		case name == t.Name:
			return fmt.Errorf("llama.cpp would leave out its tensor %s", name)
		case len(a) < 2 || len(b) < 2:
			return fmt.Errorf("one of the two factors of %s is missing", name)
		case len(matrix) < 2:
			return fmt.Errorf("the model has no matrix %s", name)
		case strings.HasSuffix(name, ".attn_q.weight") && model.Numbers[convert.ScaledQueriesKey] != 0:
			return errors.New("it changes the queries, which were rescaled for this model's query_pre_attn_scalar: " +
				"merge it into the checkpoint")
		case name == "token_embd.weight" && matrices["output.weight"] == nil:
			return errors.New("it changes the token embedding, which the model also uses for its output")
		case name == "token_embd.weight": // laid out in another way, which llama.cpp checks
		case a[0] != matrix[0] || b[1] != matrix[1] || a[1] != b[0]:
			return fmt.Errorf("its factors of %s are %d × %d and %d × %d, and the model's matrix is %d × %d",
				name, b[1], b[0], a[1], a[0], matrix[1], matrix[0])
		}
	}
	return nil
}
