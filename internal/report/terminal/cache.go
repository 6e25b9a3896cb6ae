package terminal

import (
	"io"

	"github.com/dustin/go-humanize"

	"github.com/fairprobe/fairprobe/internal/base/cachedir"
)

// Cache lists a cache's entries.
func Cache(w io.Writer, title string, entries []cachedir.Entry) error {
	g := grid{title: title, header: []string{"kind", "name", "size"}, labels: 2}
	var total uint64
	for _, e := range entries {
		total += uint64(e.Bytes)
		g.rows = append(g.rows, []string{e.Kind, e.Name, humanize.Bytes(uint64(e.Bytes))})
	}
	g.rows = append(g.rows, nil, []string{"total", "", humanize.Bytes(total)})
	var p page
	p.grid(g)
	_, err := io.WriteString(w, p.String())
	return err
}
