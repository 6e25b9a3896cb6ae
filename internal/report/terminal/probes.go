package terminal

import (
	"io"

	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/doc/text"
	"github.com/fairprobe/fairprobe/internal/experiment/probing"
)

// ProbesInBrief prints r.Brief or, in detail, r.Doc.
func ProbesInBrief(w io.Writer, r *probing.Results, opts Options) error {
	if opts.Detail {
		return text.Write(w, doc.Detailed, r.Doc())
	}
	return text.Write(w, doc.Brief, r.Brief())
}
