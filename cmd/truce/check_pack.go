package main

import (
	"encoding/json/v2"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/truce-iac/truce/internal/analyzer"
	"github.com/truce-iac/truce/internal/config"
	"github.com/truce-iac/truce/internal/policies"
)

// During `truce check`, this executable is also the policy pack. The Pulumi CLI starts it under checkPackName in a
// temporary directory, through which it takes its settings and returns its diagnostics. The event stream would carry
// only their text.
const (
	checkPackName     = "truce-check-pack"
	checkSettingsFile = "settings.json"
	checkResultFile   = "result.json"
)

type checkPackSettings struct {
	ConfigPath, Inventory string
	DefaultAccounts       map[string]string
}

type checkPackResult struct {
	StackName string
	Result    policies.Result
}

// installCheckPack installs the pack in directory, and returns the flags that precede previewArguments to load it.
func installCheckPack(directory string, cfg *config.Config, previewArguments []string) ([]string, error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, err
	}
	settings := checkPackSettings{cfg.Path, cfg.Inventory, cfg.DefaultAccounts}
	for _, path := range []*string{&settings.ConfigPath, &settings.Inventory} { // the pack has another working directory
		if *path != "" && !strings.Contains(*path, "://") {
			if *path, err = filepath.Abs(*path); err != nil {
				return nil, err
			}
		}
	}
	packPath, emptyConfigPath := filepath.Join(directory, checkPackName+filepath.Ext(executable)), filepath.Join(directory, "empty.json")
	arguments := []string{"--policy-pack", packPath}
	// The CLI pairs configuration files with packs by index, so either all packs have one or none does.
	if slices.ContainsFunc(previewArguments, func(argument string) bool { return strings.HasPrefix(argument, "--policy-pack-config") }) {
		arguments = append(arguments, "--policy-pack-config", emptyConfigPath)
	}
	return arguments, errors.Join(linkExecutable(executable, packPath),
		writeJSONFile(filepath.Join(directory, checkSettingsFile), settings), writeJSONFile(emptyConfigPath, struct{}{}))
}

// linkExecutable copies the file if it cannot create a symbolic link, which on Windows may need a privilege.
func linkExecutable(executable, path string) error {
	if os.Symlink(executable, path) == nil {
		return nil
	}
	content, err := os.ReadFile(executable)
	if err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o700) //nolint:gosec // an executable
}

func isCheckPack(executablePath string) bool {
	return strings.HasPrefix(filepath.Base(executablePath), checkPackName)
}

func serveCheckPack(executablePath string) error {
	directory := filepath.Dir(executablePath)
	var settings checkPackSettings
	if err := readJSONFile(filepath.Join(directory, checkSettingsFile), &settings); err != nil {
		return err
	}
	cfg := config.Default()
	if settings.ConfigPath != "" {
		var err error
		if cfg, err = config.Load(settings.ConfigPath, policies.ListNames()); err != nil {
			return err
		}
	}
	cfg.Inventory, cfg.DefaultAccounts = settings.Inventory, settings.DefaultAccounts
	return analyzer.Serve(analyzer.Options{Config: cfg, OnResult: func(stackName string, result policies.Result) error {
		return writeJSONFile(filepath.Join(directory, checkResultFile), checkPackResult{stackName, result})
	}})
}

// readCheckPackResult also reports whether there is a result. The engine asks for one only after every step has
// succeeded, so without one the preview is incomplete.
func readCheckPackResult(directory string) (result checkPackResult, exists bool, err error) {
	err = readJSONFile(filepath.Join(directory, checkResultFile), &result)
	if errors.Is(err, fs.ErrNotExist) {
		return result, false, nil
	}
	return result, err == nil, err
}

func writeJSONFile(path string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}

func readJSONFile(path string, value any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, value)
}
