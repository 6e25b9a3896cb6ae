package main

import "github.com/spf13/cobra"

// addUnchecked is on every command that gives scores.
func addUnchecked(cmd *cobra.Command, unchecked *bool) {
	cmd.Flags().BoolVar(unchecked, "unchecked", false, "treat every score as valid, to reproduce another tool's numbers")
}
