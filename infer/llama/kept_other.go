//go:build !linux

package llama

// Weights are kept packed only where it is known how much memory is available.

func allocate(int) []byte { return nil }
func release([]byte)      {}
