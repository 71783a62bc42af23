package main

import (
	"os"
	"os/exec"
	"os/signal"
)

// replaceProcess returns only if the command cannot start. Otherwise this process exits with the command's code.
func replaceProcess(path string, arguments []string) error {
	command := exec.Command(path, arguments[1:]...)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // the console sends Ctrl-C to the command too
	if err := command.Run(); command.ProcessState == nil {
		return err
	}
	os.Exit(command.ProcessState.ExitCode())
	return nil
}
