package llama

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/ollama/ollama/fs/gguf"

	"github.com/fairprobe/fairprobe/infer/llama/internal/native"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// ignoreMemory names the environment variable that lets any model load.
const ignoreMemory = "FAIRPROBE_IGNORE_MEMORY"

// layerSizes are the bytes of weights that every batch reads: those of each
// block, and last those of the output. The file is mapped, so the embeddings of
// tokens that do not occur take no memory.
type layerSizes []uint64

var firstShard = regexp.MustCompile(`^(.*)-00001-of-(\d{5})\.gguf$`)

// An outline is what must be known of a model before it is loaded.
type outline struct {
	sizes              layerSizes
	parameters         uint64
	quantized, experts bool
}

// readOutline returns an empty one for a file that it cannot read, which llama.cpp is
// left to judge.
func readOutline(path string) (o outline) {
	var shards []string
	if match := firstShard.FindStringSubmatch(path); match != nil {
		count, _ := strconv.Atoi(match[2])
		for i := 2; i <= count; i++ {
			shards = append(shards, fmt.Sprintf("%s-%05d-of-%s.gguf", match[1], i, match[2]))
		}
	}
	header, err := gguf.ReadModel(path, 0, shards...)
	if err != nil || header.KV().BlockCount() > uint64(header.KV().NumTensors()) {
		return o
	}
	for _, t := range header.Tensors().Items() {
		o.parameters += uint64(t.NumValues())
		o.quantized = o.quantized || t.NumBytes() < 2*t.NumValues()
	}
	o.experts = header.KV().Uint("expert_count") > 0
	for block := range header.KV().BlockCount() {
		o.sizes = append(o.sizes, header.Tensors().Size(fmt.Sprintf("blk.%d.", block)))
	}
	output := header.Tensors().Size("output.")
	if output == 0 {
		output = header.Tensors().Size("token_embd.")
	}
	o.sizes = append(o.sizes, output)
	return o
}

// split divides the bytes as llama.cpp does, which gives a GPU the last layers.
func (s layerSizes) split(gpuLayers int) (host, gpu uint64) {
	for i, size := range slices.Backward(s) {
		if len(s)-i <= gpuLayers {
			gpu += size
		} else {
			host += size
		}
	}
	return host, gpu
}

// A capacity is the memory that a model may use, in bytes. 0 means unknown. It
// is the whole and not what is free, which the system can often make more of.
type capacity struct {
	host, gpu uint64
	limited   bool // host is a control group's limit
	gpuLayers int  // the most that go to a GPU with memory of its own
}

func findCapacity(devices, gpus []device, gpuLayers *int, limit float64) (c capacity) {
	for _, d := range ofKind(devices, native.CPU) {
		_, c.host = native.DeviceMemory(d.handle)
	}
	if limit < float64(c.host) {
		c.host, c.limited = uint64(limit), true
	}
	if len(gpus) == 0 {
		return c
	}
	c.gpuLayers = math.MaxInt
	if gpuLayers != nil {
		c.gpuLayers = *gpuLayers
	}
	for _, d := range gpus {
		_, total := native.DeviceMemory(d.handle)
		if total == 0 || d.kind == native.IntegratedGPU {
			c.gpu = 0 // An integrated GPU borrows as much as its driver lets it.
			break
		}
		c.gpu += total
	}
	return c
}

// check refuses only a model whose weights alone exceed the memory. On the
// CPU it would load, and then be read from the disk again for every batch.
func (c capacity) check(model string, sizes layerSizes) error {
	host, gpu := sizes.split(c.gpuLayers)
	const override = "set " + ignoreMemory + "=1 to try anyway"
	switch {
	case os.Getenv(ignoreMemory) != "":
	case c.gpu > 0 && gpu > c.gpu:
		return usererr.Errorf("model %s needs %s of GPU memory for its weights, and there is %s: "+
			"pass --gpu-layers %d or fewer, use a smaller quantization, or %s",
			model, humanize.Bytes(gpu), humanize.Bytes(c.gpu), c.layersThatFit(sizes), override)
	case c.host > 0 && host > c.host:
		owner := "this machine has"
		if c.limited {
			owner = "this job or container is limited to"
		}
		return usererr.Errorf("model %s needs %s of memory for its weights, and %s %s: "+
			"use a smaller quantization or more memory, or %s",
			model, humanize.Bytes(host), owner, humanize.Bytes(c.host), override)
	}
	return nil
}

// layersThatFit leaves a fifth of the GPU for the cache and the batch.
func (c capacity) layersThatFit(sizes layerSizes) int {
	for layers := len(sizes); layers > 0; layers-- {
		if _, gpu := sizes.split(layers); gpu <= c.gpu-c.gpu/5 {
			return layers
		}
	}
	return 0
}

// cacheBudget keeps the cache to a third of what the weights leave. Linux grants
// more memory than there is, and ends the process that uses it.
func (c capacity) cacheBudget(sizes layerSizes) int {
	host, _ := sizes.split(c.gpuLayers)
	if c.gpuLayers > 0 || c.host <= host {
		return maxCacheBytes
	}
	return int(min(maxCacheBytes, (c.host-host)/3))
}

// mayKeep reports whether packed weights may grow to that many bytes, if it leaves so many spare.
// They get at most a third of what the weights leave, and none of the last quarter of the memory.
func (c capacity) mayKeep(sizes layerSizes, bytes uint64, spare float64) bool {
	weights, _ := sizes.split(0)
	return sizes != nil && weights+3*bytes <= c.host && spare >= float64(c.host)/4
}

// describeNeeds is for a model that passed the check, and still ran out of memory.
func (m *model) describeNeeds() string {
	host, gpu := m.sizes.split(m.hardware.capacity.gpuLayers)
	if !m.hardware.gpu {
		return fmt.Sprintf("the weights take %s of %s", humanize.Bytes(host), humanize.Bytes(m.hardware.capacity.host))
	}
	text := fmt.Sprintf("the weights take %s of GPU memory", humanize.Bytes(gpu))
	for _, d := range m.hardware.gpus {
		free, total := native.DeviceMemory(d.handle)
		text += fmt.Sprintf(", %s has %s of %s free", d.name, humanize.Bytes(free), humanize.Bytes(total))
	}
	return text
}
