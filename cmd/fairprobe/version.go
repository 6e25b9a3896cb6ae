package main

import (
	"fmt"
	"runtime"

	"github.com/fairprobe/fairprobe/internal/base/release"
)

func version() string {
	return fmt.Sprintf("%s (%s, %s/%s)", release.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
