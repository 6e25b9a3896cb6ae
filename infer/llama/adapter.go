package llama

import (
	"errors"
	"fmt"
	"os"
	"strings"

	yzma "github.com/hybridgroup/yzma/pkg/llama"
	"github.com/ollama/ollama/fs/gguf"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// loadAdapter reads a LoRA, which llama.cpp frees with the model. Each context
// must then be given it.
func (m *model) loadAdapter(options Options) error {
	if options.Adapter == "" {
		return nil
	}
	if err := checkAdapter(options.Adapter, m.info.Architecture); err != nil {
		return usererr.Errorf("adapter %s: %w", options.Adapter, err)
	}
	m.adapter, _ = yzma.AdapterLoraInit(m.handle, options.Adapter)
	if m.adapter == 0 {
		reason := takeLoggedErrors()
		if outOfMemory.MatchString(reason) {
			return fmt.Errorf("adapter %s does not fit in the memory of %s: %s",
				options.Adapter, m.hardware.name, reason)
		}
		return usererr.Errorf("adapter %s is damaged, or was made for another model than %s: %s",
			options.Adapter, options.Model, reason)
	}
	if yzma.AdapterGetAloraNInvocationTokens(m.adapter) > 0 {
		return usererr.Errorf("adapter %s is an activated LoRA, which acts on only part of a prompt: "+
			"fairprobe applies an adapter to every token", options.Adapter)
	}
	m.info.Adapter = options.AdapterSHA256
	return nil
}

// checkAdapter also refuses what llama.cpp would load, and then apply only in part.
func checkAdapter(path, architecture string) error {
	if stat, err := os.Stat(path); err != nil {
		return err
	} else if stat.IsDir() {
		return errors.New("it is a folder, want a GGUF file")
	}
	header, err := gguf.ReadFileMetadata(path, 0)
	if err != nil {
		return fmt.Errorf("it is damaged, or not a GGUF file: %w", err)
	}
	switch {
	case header.Kind() != "adapter":
		return errors.New("it is not a LoRA adapter, and may be a whole model")
	case header.Architecture() != architecture:
		return fmt.Errorf("it is for the architecture %s, and the model's is %s", header.Architecture(), architecture)
	case header.NumTensors() == 0:
		return errors.New("it has no weights")
	}
	for _, t := range header.TensorInfos() {
		if !strings.HasSuffix(t.Name, ".lora_a") && !strings.HasSuffix(t.Name, ".lora_b") {
			return fmt.Errorf("llama.cpp cannot apply its tensor %s: merge the adapter into the model instead", t.Name)
		}
	}
	return nil
}
