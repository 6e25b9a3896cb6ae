//go:build !linux

package llama

// preloadOpenBLAS does nothing: only Linux lets one library stand in for another.
func preloadOpenBLAS(string) (setThreads func(int32)) { return nil }
