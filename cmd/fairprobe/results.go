package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/report/terminal"
	"github.com/fairprobe/fairprobe/internal/results/scores"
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

// provenance is the key "run" of every JSON result about a run.
type provenance struct {
	store.Manifest
	Harnesses []harness.Recipe `json:"harnesses"`
}

// runResult prints a result, then the model and the data that it came from, and
// then its warnings. value must encode as a JSON object.
func (c *console) runResult(run *store.View, value any, warnings []scores.Warning, sections ...func(io.Writer) error) error {
	var object map[string]json.RawMessage
	if c.json {
		data, err := json.Marshal(value)
		if err != nil {
			return err
		}
		if err := json.Unmarshal(data, &object); err != nil {
			return err
		}
		if object["run"], err = json.Marshal(provenance{run.Manifest(), run.Recipes}); err != nil {
			return err
		}
	}
	err := c.result(object, func(w io.Writer) error {
		for _, section := range sections {
			if err := section(w); err != nil {
				return err
			}
			fmt.Fprintln(w)
		}
		return terminal.Heading(w, run.Manifest())
	})
	if err != nil || len(warnings) == 0 {
		return err
	}
	fmt.Fprintln(c.stderr)
	return terminal.Warnings(c.stderr, warnings)
}
