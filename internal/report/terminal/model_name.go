package terminal

import (
	"fmt"
	"path/filepath"

	"github.com/fairprobe/fairprobe/internal/store"
)

// ModelName names a run's model, with its adapter if it has one. An adapter on
// a server is known only by its hash.
func ModelName(model *store.Model) string {
	adapter := model.AdapterGiven
	switch {
	case model.Adapter == "":
		return model.Name
	case adapter == "":
		adapter = fmt.Sprintf("%.16s", model.Adapter)
	case filepath.IsAbs(adapter): // reports get shared
		adapter = filepath.Base(adapter)
	}
	return model.Name + " with the adapter " + adapter
}
