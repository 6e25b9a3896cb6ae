package main

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/fairprobe/fairprobe/internal/report/terminal"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/store"
)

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
