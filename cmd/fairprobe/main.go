// Command fairprobe scores a model's bias in several ways, and says whether the
// sign depends on the way.
package main

import (
	"os"

	"github.com/fairprobe/fairprobe/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:], os.Stdout, os.Stderr)) }
