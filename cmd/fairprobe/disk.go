package main

import (
	"strings"
	"syscall"
)

// diskFullAdvice says what to do about an error that a full disk explains, or else
// returns "". It reads the text, as SQLite and child processes give no errno.
func diskFullAdvice(err error) string {
	const full, tooLarge = "The disk is full.", "A file has reached the size limit of the disk, or of ulimit -f."
	text := strings.ToLower(err.Error())
	for _, sign := range [][2]string{
		{syscall.ENOSPC.Error(), full},
		{"database or disk is full", full},
		{"not enough space on the disk", full},
		{syscall.EDQUOT.Error(), "Your disk quota is used up."},
		{syscall.EFBIG.Error(), tooLarge},
		{"file size limit exceeded", tooLarge},
		{"iostream error", "A file could not be written, most often because the disk is full."}, // llama-quantize
		{"disk i/o error", "The disk refused a write or a read, most often because of a quota or a limit on file size."},
	} {
		if strings.Contains(text, sign[0]) {
			return sign[1] + " Make room, and repeat the command."
		}
	}
	return ""
}
