//go:build unix

package main

import (
	"os"
	"syscall"
)

// replaceProcess returns only if it fails. The command gets this process, and with it the terminal and the signals.
func replaceProcess(path string, arguments []string) error {
	return syscall.Exec(path, arguments, os.Environ())
}
