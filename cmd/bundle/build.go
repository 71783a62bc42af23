package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	modulePath     = "github.com/truce-iac/truce"
	packImportPath = modulePath + "/policypack"
)

// supportedPlatforms are those for which the Pulumi CLI is released.
var supportedPlatforms = []string{"darwin/amd64", "darwin/arm64", "linux/amd64", "linux/arm64", "windows/amd64", "windows/arm64"}

type platform struct{ os, architecture string }

func parsePlatforms(names []string) ([]platform, error) {
	if len(names) == 0 {
		return nil, errors.New("--platform: expected at least one platform")
	}
	var platforms []platform
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if !slices.Contains(supportedPlatforms, name) {
			return nil, fmt.Errorf("--platform %q: expected one of %s", name, strings.Join(supportedPlatforms, ", "))
		}
		osName, architecture, _ := strings.Cut(name, "/")
		platforms = append(platforms, platform{osName, architecture})
	}
	return platforms, nil
}

// getExecutablePath returns the path, relative to the pack, at which launcher.js expects the executable.
func (p platform) getExecutablePath() string {
	path := filepath.Join("bin", p.os+"-"+p.architecture, "truce-policy")
	if p.os == "windows" {
		path += ".exe"
	}
	return path
}

// crossCompile builds a static, stripped executable.
func crossCompile(target platform, packVersion, outputPath string) error {
	linkerFlags := "-s -w -X " + modulePath + "/internal/version.release=" + packVersion
	_, err := runGo(target, "build", "-trimpath", "-buildvcs=false", "-ldflags", linkerFlags, "-o", outputPath, packImportPath)
	return err
}

var licenseFilePattern = regexp.MustCompile(`(?i)^(licen[cs]e|notice|copying|patents)`)

// copyLicenses copies the license files of every module that is linked into the target's executable.
func copyLicenses(target platform, outputDirectory string) error {
	const format = "{{with .Module}}{{.Path}} {{.Dir}}{{else}}go {{context.GOROOT}}{{end}}"
	listing, err := runGo(target, "list", "-deps", "-f", format, packImportPath)
	if err != nil {
		return err
	}
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(listing))) {
		moduleName, moduleDirectory, _ := strings.Cut(strings.TrimSpace(line), " ")
		files, err := os.ReadDir(moduleDirectory)
		if err != nil {
			return err
		}
		for _, file := range files {
			if name := file.Name(); !file.IsDir() && licenseFilePattern.MatchString(name) {
				if err := copyFile(filepath.Join(moduleDirectory, name), filepath.Join(outputDirectory, moduleName, name)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// runGo runs the go command for a target and returns its standard output. GOWORK=off selects the versions in go.mod.
func runGo(target platform, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("go", args...)
	cmd.Env = append(cmd.Environ(), "GOOS="+target.os, "GOARCH="+target.architecture, "CGO_ENABLED=0", "GOWORK=off")
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s for %s/%s (run bundle in a checkout of Truce): %w\n%s", args[0], target.os, target.architecture, err, &stderr)
	}
	return string(stdout), nil
}
