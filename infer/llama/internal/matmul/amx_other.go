//go:build amd64 && !linux

package matmul

func amxTiles() *tiles { return nil }
