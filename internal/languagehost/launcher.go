package languagehost

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/natefinch/atomic"
)

const (
	executablePrefix = "pulumi-language-"
	// launcherDirectoryPrefix starts the name of each directory that PrepareLaunchers makes.
	launcherDirectoryPrefix = "truce-launchers-"
)

// Languages are the runtimes that `truce run` guards in any project.
var Languages = []string{"bun", "dotnet", "go", "hcl", "java", "nodejs", "pcl", "python", "yaml"}

func isLauncherDirectory(path string) bool {
	return strings.HasPrefix(filepath.Base(path), launcherDirectoryPrefix)
}

const missingMessage = "This project is guarded by Truce, and truce is not on PATH. Install it, or see plugins.languages in Pulumi.yaml."

// A Launcher is the script that the Pulumi CLI starts as a language's host.
type Launcher struct {
	// Executable is the path or the name of truce.
	Executable string
	Language   string
	// Flags are passed to `truce host`.
	Flags []string
}

// FormatFiles returns the scripts for POSIX systems and for Windows, by file name.
func (l Launcher) FormatFiles() map[string]string {
	words := append(append([]string{l.Executable, "host"}, l.Flags...), l.Language)
	posix, windows := make([]string, len(words)), make([]string, len(words))
	for i, word := range words {
		posix[i], windows[i] = "'"+strings.ReplaceAll(word, "'", `'\''`)+"'", `"`+strings.ReplaceAll(word, "%", "%%")+`"`
	}
	windowsCheck := ""
	if !filepath.IsAbs(l.Executable) {
		windowsCheck = fmt.Sprintf("where /q %s || (echo %s 1>&2 & exit /b 1)\r\n", windows[0], missingMessage)
	}
	return map[string]string{
		executablePrefix + l.Language: fmt.Sprintf("#!/bin/sh\ncommand -v %s >/dev/null || { echo '%s' >&2; exit 1; }\nexec %s \"$@\"\n",
			posix[0], missingMessage, strings.Join(posix, " ")),
		executablePrefix + l.Language + ".cmd": fmt.Sprintf("@echo off\r\n%s%s %%*\r\n", windowsCheck, strings.Join(windows, " ")),
	}
}

// WriteFiles writes the scripts that differ from those in directory. Concurrent commands never see a partial one.
func (l Launcher) WriteFiles(directory string) error {
	if err := os.MkdirAll(directory, 0o755); err != nil {
		return err
	}
	for name, script := range l.FormatFiles() {
		path := filepath.Join(directory, name)
		existing, _ := os.ReadFile(path) // a missing file differs
		if string(existing) != script {
			if err := atomic.WriteFile(path, bytes.NewReader([]byte(script))); err != nil {
				return err
			}
		}
		// A script that is not executable would make the CLI fall back to the real host.
		if info, err := os.Stat(path); err != nil || info.Mode().Perm()&0o111 == 0 && runtime.GOOS != "windows" {
			if err := os.Chmod(path, 0o755); err != nil {
				return err
			}
		}
	}
	return nil
}

// PrepareLaunchers returns a directory in the user's cache that has a launcher of the running executable for each
// language. A Pulumi CLI that finds it first on PATH uses them.
func PrepareLaunchers(languages []string) (string, error) {
	executable, err := os.Executable()
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	directory := filepath.Join(cache, "truce", fmt.Sprintf("%s%.6x", launcherDirectoryPrefix, sha256.Sum256([]byte(executable))))
	for _, language := range languages {
		if err := (Launcher{Executable: executable, Language: language}).WriteFiles(directory); err != nil {
			return "", err
		}
	}
	return directory, nil
}
