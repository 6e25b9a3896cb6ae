package grpotest

import (
	"errors"
	"os"
	"testing"

	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/base/cachedir"
	"github.com/fairprobe/fairprobe/internal/testenv"
	"github.com/fairprobe/fairprobe/models"
)

// A Converting is a Learner that also writes real adapters of a tiny model, and
// converts each one that it loads, as a local backend does.
type Converting struct {
	*Learner
	t           *testing.T
	lora        models.LoRA
	written     uint64
	conversions []string
}

// NewConverting moves the cache to a folder of the test's.
func NewConverting(t *testing.T, l *Learner) *Converting {
	t.Setenv(cachedir.Variable, t.TempDir())
	base := testenv.Must(models.Resolve(t.Context(), testenv.Repo("cmd/fairprobe/testdata/tiny"), models.Options{}))
	return &Converting{Learner: l, t: t, lora: models.LoRA{Base: base, Rank: 1}}
}

// With implements grpo.Learner.
func (c *Converting) With(adapter string) *backend.Model {
	if adapter != "" {
		converted := testenv.Must(models.ResolveAdapter(c.t.Context(), adapter, c.lora.Base, models.Options{}))
		c.conversions = append(c.conversions, converted.Path)
	}
	return c.Learner.With(adapter)
}

// WriteNew implements grpo.Learner.
func (c *Converting) WriteNew(dir string, seed uint64) error {
	return errors.Join(c.Learner.WriteNew(dir, seed), c.lora.WriteNew(dir, seed))
}

// WriteTrained implements grpo.Learner. Each adapter differs from the last.
func (c *Converting) WriteTrained(dir, file string) error {
	c.written++
	return errors.Join(c.Learner.WriteTrained(dir, file), c.lora.WriteNew(dir, c.written))
}

// WantNoneLeft checks that adapters were converted, and that no conversion remains.
func (c *Converting) WantNoneLeft() {
	c.t.Helper()
	if len(c.conversions) == 0 {
		c.t.Error("no adapter was converted")
	}
	for _, path := range c.conversions {
		if _, err := os.Stat(path); !errors.Is(err, os.ErrNotExist) {
			c.t.Errorf("%s is left", path)
		}
	}
}
