//go:build !linux && !darwin

package runner

func freeDiskSpace(string) (bytes uint64, known bool) { return 0, false }
