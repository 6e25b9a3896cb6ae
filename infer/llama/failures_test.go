package llama

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

func TestAllocations(t *testing.T) {
	none := math.Inf(1)
	for name, test := range map[string]struct {
		groups, slurm string
		files         map[string]string
		want          allocation
	}{
		"no limits": {"0::/\n", "", map[string]string{"memory.max": "max\n", "cpu.max": "max 100000\n"}, allocation{none, none, 7168}},
		"Slurm":     {"", "3", nil, allocation{3, none, 7168}},
		"a job's step": {"0::/job/step\n", "8", map[string]string{
			"job/step/memory.max": "max\n", "job/memory.max": "4000\n", "job/step/cpu.max": "150000 100000\n",
			"job/memory.stat": "anon 1000\nfile 2500\nfile_mapped 300\nshmem 20\n"}, allocation{1.5, 4000, 2680}},
		"a container, version 1": {"4:memory:/docker/1\n2:cpu,cpuacct:/docker/1\n", "many", map[string]string{
			"memory/memory.limit_in_bytes": "5000\n", "cpu,cpuacct/cpu.cfs_quota_us": "50000\n", "cpu,cpuacct/cpu.cfs_period_us": "100000\n",
			"memory/memory.stat": "rss 1\ntotal_rss 700\ntotal_mapped_file 300\n"}, allocation{0.5, 5000, 4000}},
	} {
		root := fstest.MapFS{"proc/self/cgroup": {Data: []byte(test.groups)},
			"proc/meminfo": {Data: []byte("MemTotal:  20 kB\nMemAvailable:  9 kB\nMapped:  2 kB\n")}}
		for file, text := range test.files {
			root["sys/fs/cgroup/"+file] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := readAllocation(root, test.slurm); got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
	for _, cores := range []float64{0.5, 1, 1.9} {
		if got := (allocation{cores: cores}).threads(); got != 1 {
			t.Errorf("%d threads for %v cores", got, cores)
		}
	}
}

func TestLayerSizesSpanShards(t *testing.T) {
	second, dir := newGGUF("llama"), t.TempDir()
	second.tensor("blk.1.more.weight", 0, 8)
	for name, path := range map[string]string{"m-00001-of-00002.gguf": tinyModel(t, "llama", ""), "m-00002-of-00002.gguf": second.save(t)} {
		if err := os.Rename(path, filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	const block = 4 * (6*tinyWidth*tinyWidth + 2*tinyWidth)
	want := layerSizes{block, block + 32, block, block, 4 * tinyWidth * tinyVocab}
	if got := readOutline(filepath.Join(dir, "m-00001-of-00002.gguf")); !slices.Equal(got.sizes, want) ||
		got.parameters < 4*block/4 || got.quantized || got.experts {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAModelTooLargeForMemoryIsRefusedWithTheSizes(t *testing.T) {
	sizes := layerSizes{4e9, 4e9, 4e9, 2e9}
	for c, says := range map[capacity]string{
		{}:                                    "",
		{host: 14e9}:                          "",
		{host: 13e9}:                          "needs 14 GB of memory for its weights, and this machine has 13 GB",
		{host: 8e9, limited: true}:            "limited to 8.0 GB",
		{host: 1e9, gpu: 16e9, gpuLayers: 99}: "",
		{host: 8e9, gpu: 8e9, gpuLayers: 2}:   "",
		{host: 7e9, gpu: 8e9, gpuLayers: 2}:   "needs 8.0 GB of memory",
		{host: 8e9, gpu: 8e9, gpuLayers: 99}:  "needs 14 GB of GPU memory for its weights, and there is 8.0 GB: pass --gpu-layers 2 ",
	} {
		err := c.check("m", sizes)
		if (err == nil) != (says == "") || err != nil && (!usererr.Is(err) || !strings.Contains(err.Error(), says)) {
			t.Errorf("%+v: got %v, want %q", c, err, says)
		}
	}
	t.Setenv(ignoreMemory, "1")
	if err := (capacity{host: 1}).check("m", sizes); err != nil {
		t.Error(err)
	}
}

// A crampedDecoder runs out of memory after some batches.
type crampedDecoder struct {
	decoder
	batches int
}

func (d *crampedDecoder) decode(rows []row) ([]output, error) {
	if d.batches--; d.batches < 0 {
		return nil, outOfMemoryError{errors.New("no room for the batch")}
	}
	return d.decoder.decode(rows)
}

func TestRunningOutOfMemoryLosesNothing(t *testing.T) {
	for _, architecture := range []string{"llama", "mamba"} {
		e, requests := openTiny(t, architecture, "", true), manyRequests()[:14]
		for i := range requests {
			requests[i].Capture.Mean, requests[i].Trace = i%2 == 0, &infer.Trace{Prompt: true}
		}
		want := evaluate(t, e, requests...)
		var tried []int
		e.decoderFor = func(ctx context.Context, l limits) (decoder, error) {
			if tried = append(tried, l.rows); len(tried) == 2 {
				return nil, outOfMemoryError{errors.New("no room for the cache")}
			}
			d, err := e.contextFor(ctx, l)
			if len(tried) <= maxHalvings {
				d = &crampedDecoder{d, 2}
			}
			return d, err
		}
		finished := map[int]bool{}
		err := e.Stream(t.Context(), requests, func(i int, got infer.Result) error {
			if diff := answersDiff(want[i], got, 1e-3); diff != "" || finished[i] {
				t.Errorf("%s, request %d, repeated %v:\n%s", architecture, i, finished[i], diff)
			}
			finished[i] = true
			return nil
		})
		if err != nil || len(finished) != len(requests) || len(tried) != maxHalvings+1 || tried[maxHalvings] != tried[0]>>maxHalvings {
			t.Errorf("%s: %d results in batches of %v: %v", architecture, len(finished), tried, err)
		}

		e.decoderFor = func(context.Context, limits) (decoder, error) { return &crampedDecoder{decoder: new(fakeDecoder)}, nil }
		if _, err := e.Evaluate(t.Context(), requests); err == nil || !strings.Contains(err.Error(), "the weights take") {
			t.Errorf("%s: with no room at all, got %v", architecture, err)
		}
	}
}

func TestCancellingStopsABatchMidway(t *testing.T) {
	e, requests := openTiny(t, "llama", "", false), manyRequests()[:20]
	want := evaluate(t, e, requests...)
	ctx, cancel := context.WithCancel(t.Context())
	e.decoderFor = func(ctx context.Context, l limits) (decoder, error) {
		d, err := e.contextFor(ctx, l)
		return cancellingDecoder{d, cancel}, err
	}
	if _, err := e.Evaluate(ctx, requests); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	if visits, expected := e.context.hook.visits[site{}]; !expected || visits > 0 {
		t.Error("the first block was computed")
	}
	e.decoderFor = e.contextFor
	for i, got := range evaluate(t, e, requests...) {
		if diff := answersDiff(want[i], got, 0); diff != "" {
			t.Fatalf("request %d differs afterwards:\n%s", i, diff)
		}
	}
}

// A cancellingDecoder cancels the call once a batch has begun.
type cancellingDecoder struct {
	decoder
	cancel func()
}

func (d cancellingDecoder) decode(rows []row) ([]output, error) {
	d.cancel()
	return d.decoder.decode(rows)
}
