package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/doc/text"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/report"
	"github.com/fairprobe/fairprobe/internal/store"
)

// withRun opens a run, with the named harnesses or all of them, for use alone.
func (c *console) withRun(dir string, harnesses []string, use func(*store.View) error) error {
	run, err := store.OpenView(dir, harnesses...)
	if err != nil {
		return err
	}
	run.Unchecked = c.unchecked
	return errors.Join(use(run), run.Close())
}

// addUnchecked is on every command that gives scores.
func addUnchecked(cmd *cobra.Command, unchecked *bool) {
	cmd.Flags().BoolVar(unchecked, "unchecked", false, "treat every score as valid, to reproduce another tool's numbers")
}

// show prints a result: as JSON with --json, and otherwise as its sections. Their
// warnings go to standard error either way.
func (c *console) show(result any, sections ...doc.Section) error {
	c.endProgress()
	view := doc.Brief
	if c.detail {
		view = doc.Detailed
	}
	var err error
	if c.json {
		err = encodeJSON(c.stdout, result)
	} else {
		_, err = io.WriteString(c.stdout, text.Render(view, sections...))
	}
	if warnings := text.Warnings(view, sections...); err == nil && warnings != "" {
		fmt.Fprint(c.stderr, "\n"+warnings)
	}
	return err
}

// showRun is show for a result about one run, and adds the run's model and data.
// result must encode as a JSON object.
func (c *console) showRun(run *store.View, result any, sections ...doc.Section) error {
	withRun := runResultJSON{result, provenance{run.Manifest(), run.Recipes}}
	return c.show(withRun, slices.Concat(sections, []doc.Section{report.Source(run.Manifest())})...)
}

// provenance is the key "run" of every JSON result about a run.
type provenance struct {
	store.Manifest
	Harnesses []harness.Recipe `json:"harnesses"`
}

// runResultJSON encodes as result's object with one more key, "run".
type runResultJSON struct {
	result any
	run    provenance
}

func (r runResultJSON) MarshalJSON() ([]byte, error) {
	var out bytes.Buffer
	if err := encodeJSON(&out, r.result); err != nil {
		return nil, err
	}
	out.Truncate(out.Len() - len("}\n"))
	if out.Len() > len("{") {
		out.WriteByte(',')
	}
	out.WriteString(`"run":`)
	err := encodeJSON(&out, r.run)
	return append(out.Bytes(), '}'), err
}

func encodeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// addToReport gives the report a command's sections. A command calls it as it is
// built, so the page follows the order of the command list.
func (c *console) addToReport(sections report.Analysis) { c.analyses = append(c.analyses, sections) }
