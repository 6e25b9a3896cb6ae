package models

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/models/internal/convert"
	"github.com/fairprobe/fairprobe/models/internal/digest"
	"github.com/fairprobe/fairprobe/models/internal/gguf"
)

func isGGUF(name string) bool { return strings.EqualFold(filepath.Ext(name), ".gguf") }

// shardSuffix ends the names that llama.cpp gives, and needs, for shards.
var shardSuffix = regexp.MustCompile(`-\d{5}-of-(\d{5})\.gguf$`)

// shardsOf returns all the files of the model that one file belongs to.
func shardsOf(name string) []string {
	match := shardSuffix.FindStringSubmatch(name)
	if match == nil || match[1] == "00000" {
		return []string{name}
	}
	count, _ := strconv.Atoi(match[1])
	shards := make([]string, count)
	for i := range shards {
		shards[i] = fmt.Sprintf("%s-%05d-of-%05d.gguf", strings.TrimSuffix(name, match[0]), i+1, count)
	}
	return shards
}

func (r resolver) fromGGUF(ctx context.Context, file string) (Model, error) {
	// Links stay unresolved: llama.cpp finds the other shards by this name.
	file, err := filepath.Abs(file)
	if err != nil {
		return Model{}, err
	}
	shards := shardsOf(file)
	narrowest, err := checkShards(shards)
	if err != nil {
		return Model{}, err
	}
	if narrowest.Quantized() && (r.Exact || r.Quantize != "") {
		return Model{}, usererr.Errorf("%s is already quantised (%s), "+
			"so it can be neither exact nor quantised again: name its checkpoint or a 16-bit GGUF", file, narrowest)
	}
	sums := make([]string, len(shards))
	for i, shard := range shards {
		if sums[i], err = r.hash(ctx, shard); err != nil {
			return Model{}, err
		}
	}
	model := Model{Path: shards[0], SHA256: sums[0]}
	if len(sums) > 1 {
		model.SHA256 = digest.Text(sums...)
	}
	if r.Exact && narrowest != gguf.F32 {
		return r.retype(ctx, model, "F32")
	}
	return model, nil
}

// checkShards checks that the files are one whole model. It returns a
// quantised type of theirs if there is one, else a 16-bit one, else F32.
func checkShards(shards []string) (narrowest gguf.Type, err error) {
	var tensors, promised uint64
	for i, shard := range shards {
		h, err := gguf.ReadHeader(shard)
		if err != nil {
			return 0, err
		}
		number, count := h.Numbers["split.no"], max(h.Numbers["split.count"], 1)
		if number != uint64(i) || count != uint64(len(shards)) {
			return 0, usererr.Errorf("%s holds shard %d of %d, and must be named NAME-%05d-of-%05d.gguf",
				shard, number+1, count, number+1, count)
		}
		if kind := h.Texts["general.type"]; kind != "" && kind != "model" {
			return 0, usererr.Errorf("%s holds no model: its type is %q", shard, kind)
		}
		for _, t := range h.Tensors {
			if t.Type.Quantized() || narrowest == gguf.F32 && (t.Type == gguf.F16 || t.Type == gguf.BF16) {
				narrowest = t.Type
			}
		}
		tensors += uint64(len(h.Tensors))
		promised = max(promised, h.Numbers["split.tensors.count"])
	}
	if tensors == 0 || tensors < promised {
		return 0, usererr.Errorf("%s is not a whole model: it has %d tensors", shards[0], tensors)
	}
	return narrowest, nil
}

// chooseGGUF picks the one model among the files of a folder or repository.
// A tag is a quantisation, which ends the file's name, or the name itself.
func chooseGGUF(place string, names []string, tag string) (string, error) {
	var all []string
	for _, name := range names {
		if isGGUF(name) && !strings.Contains(strings.ToLower(path.Base(name)), "mmproj") { // a vision add-on
			all = append(all, shardsOf(name)[0])
		}
	}
	slices.Sort(all)
	all = slices.Compact(all)
	matches := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !hasTag(name, tag) })
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(all) == 0 && slices.Contains(names, convert.AdapterFiles[0]):
		return "", usererr.Errorf("%s holds an adapter: name it as --adapter, and its base model as --model", place)
	case len(all) == 0 && tag != "":
		return "", usererr.Errorf("%s has no GGUF files, so :%s names nothing; leave it out to convert the checkpoint",
			place, tag)
	case len(all) == 0:
		return "", usererr.Errorf("%s holds neither a checkpoint (config.json and safetensors) nor a GGUF file", place)
	case len(matches) == 0:
		return "", usererr.Errorf("%s has no GGUF file for %q; it has %s", place, tag, strings.Join(all, ", "))
	}
	return "", usererr.Errorf("%s has several models, so name one by its path, "+
		"or on the hub as owner/repo:Q4_K_M or owner/repo:FILE: %s", place, strings.Join(matches, ", "))
}

func hasTag(name, tag string) bool {
	stem := strings.ToLower(shardSuffix.ReplaceAllString(name, ".gguf"))
	rest, ends := strings.CutSuffix(stem, strings.ToLower(tag)+".gguf")
	return tag == "" || tag == name || ends && (rest == "" || strings.ContainsAny(rest[len(rest)-1:], "-._/"))
}
