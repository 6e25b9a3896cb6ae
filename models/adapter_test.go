package models_test

import (
	"os"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/base/hub/hubtest"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/testenv"
	"github.com/fairprobe/fairprobe/models"
	"github.com/fairprobe/fairprobe/models/internal/checkpointtest"
)

const (
	peftConfig = "adapter_config.json"
	peftBlock  = "base_model.model.model.layers.0."
	peftQuery  = peftBlock + "self_attn.q_proj"
)

// tinyAdapter fits checkpointtest.Llama.
func tinyAdapter() *checkpointtest.Checkpoint {
	c := seededCheckpoint(map[string][]int{peftQuery + ".lora_A.weight": {2, 32}, peftQuery + ".lora_B.weight": {32, 2}}, 1, 0)
	return c.Set(peftConfig, `"peft_type": "LORA", "r": 2, "base_model_name_or_path": "owner/Tiny"`)
}

func TestOneAdapterUnderEveryName(t *testing.T) {
	server, files := isolate(t), tinyAdapter().AdapterFiles()
	base := resolve(t, checkpointtest.Llama().Write(t), models.Options{})
	want, err := models.ResolveAdapter(t.Context(), checkpointtest.WriteFiles(t, files), base, models.Options{})
	if err != nil || want.SHA256 != hash(read(t, want.Path)) {
		t.Fatalf("got %+v, %v", want, err)
	}
	files["optimizer.pt"] = []byte("not needed")
	repo := hubtest.Repo{Files: files}
	server.Put("owner/lora", repo)
	server.Put("owner/lora-GGUF", hubtest.Repo{Files: map[string][]byte{"lora-F32.gguf": read(t, want.Path)}})
	for _, state := range []string{"online", "unreachable", "offline"} {
		switch state {
		case "unreachable":
			server.Close()
		case "offline":
			t.Setenv("HF_HUB_OFFLINE", "1")
		}
		for _, name := range []string{want.Path, "owner/lora", "owner/lora@" + repo.Commit(), "owner/lora-GGUF"} {
			if got, err := models.ResolveAdapter(t.Context(), name, base, models.Options{}); err != nil || got.SHA256 != want.SHA256 {
				t.Errorf("%s, %s: got %+v, %v", name, state, got, err)
			}
		}
	}
	if got := server.Downloads(); len(got) != 3 {
		t.Errorf("downloaded %q", got)
	}
	wantBadInput(t, "owner/lora", models.Options{}, "--adapter")
}

func TestAnotherBaseModelEarnsAWarning(t *testing.T) {
	isolate(t)
	base, dir := resolve(t, checkpointtest.Llama().Write(t), models.Options{}), checkpointtest.WriteFiles(t, tinyAdapter().AdapterFiles())
	for name, want := range map[string]bool{
		"owner/Tiny@step10": false, "copier/tiny-GGUF:Q8_0": false, "/models/Tiny/": false, "Tiny.Q4_K_M.gguf": false, "owner/Tiny-Instruct": true,
	} {
		var notes string
		base.Name = name
		_, err := models.ResolveAdapter(t.Context(), dir, base, models.Options{Note: func(note string) { notes += note }})
		if err != nil || strings.Contains(notes, "names owner/Tiny as its base") != want {
			t.Errorf("%s: the notes were %q: %v", name, notes, err)
		}
	}
}

func TestUnfitAdaptersAreRefusedByName(t *testing.T) {
	isolate(t)
	base := resolve(t, checkpointtest.Llama().Write(t), models.Options{})
	wantRefusal := func(name, want string) {
		t.Helper()
		if _, err := models.ResolveAdapter(t.Context(), name, base, models.Options{}); !usererr.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want bad input that says %q", err, want)
		}
	}
	for keys, want := range map[string]string{
		`"use_dora": true`:               "use_dora",
		`"modules_to_save": ["lm_head"]`: "modules_to_save",
		`"a_later_variant": {"x": 1}`:    "a_later_variant",
		`"init_lora_weights": "pissa"`:   "pissa",
		`"bias": "all"`:                  "biases",
		`"peft_type": "IA3"`:             "IA3",
		`"r": 4`:                         "rank 4",
		`"rank_pattern": {"(": 2}`:       "module pattern",
	} {
		wantRefusal(checkpointtest.WriteFiles(t, tinyAdapter().Set(peftConfig, keys).AdapterFiles()), want)
	}
	for want, edit := range map[string]func(*checkpointtest.Checkpoint){
		"module lm_head":            func(c *checkpointtest.Checkpoint) { c.Add("base_model.model.lm_head.lora_A.weight", 2, 32) },
		"lora_magnitude_vector":     func(c *checkpointtest.Checkpoint) { c.Add(peftQuery+".lora_magnitude_vector", 32) },
		"model's matrix is 32 × 32": func(c *checkpointtest.Checkpoint) { c.Add(peftQuery+".lora_A.weight", 2, 48) },
		"has 30 rows":               func(c *checkpointtest.Checkpoint) { c.Add(peftQuery+".lora_B.weight", 30, 2) },
		"ffn_up.weight is missing":  func(c *checkpointtest.Checkpoint) { c.Add(peftBlock+"mlp.up_proj.lora_A.weight", 2, 32) },
		"changes no matrix":         func(c *checkpointtest.Checkpoint) { clear(c.Tensors) },
	} {
		c := tinyAdapter()
		edit(c)
		wantRefusal(checkpointtest.WriteFiles(t, c.AdapterFiles()), want)
	}
	wantRefusal(tinyAdapter().Write(t), "no adapter_model.safetensors")
	wantRefusal(base.Path, "holds no LoRA")
	wantRefusal(t.TempDir(), "holds no adapter")
	wantRefusal("missing.gguf", `the adapter "missing.gguf" is not a file`)
}

func TestAnAdapterKeptOutOfTheCache(t *testing.T) {
	isolate(t)
	base, dir := resolve(t, checkpointtest.Llama().Write(t), models.Options{}), checkpointtest.WriteFiles(t, tinyAdapter().AdapterFiles())
	convert := func() models.Model {
		return testenv.Must(models.ResolveAdapter(t.Context(), dir, base, models.Options{}))
	}
	cached := convert()
	release := testenv.Must(models.KeepOutOfCache(dir))
	if own := convert(); !strings.HasPrefix(own.Path, dir) || own.SHA256 != cached.SHA256 {
		t.Errorf("got %+v, and from the cache %+v", own, cached)
	}
	release()
	if left := testenv.Must(os.ReadDir(dir)); len(left) != 2 {
		t.Errorf("the folder holds %v", left)
	}
	if hash(read(t, cached.Path)) != cached.SHA256 || convert().Path != cached.Path {
		t.Error("the cached copy, which others may use, is not as it was")
	}
}
